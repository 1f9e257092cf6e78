package vstate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Each number of up to this many digits survives the type.
const float32Digits, float64Digits = 6, 15

// A shape says how a type could alter a number.
type shape struct {
	digits  int  // that its narrowest float keeps, or 0 if it has none
	untyped bool // it has an `any`
}

var shapes sync.Map

func shapeOf(t reflect.Type) shape {
	known, ok := shapes.Load(t)
	if !ok {
		var found shape
		found.add(t, map[reflect.Type]bool{})
		known, _ = shapes.LoadOrStore(t, found)
	}
	return known.(shape)
}

func (s *shape) add(t reflect.Type, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Float32:
		s.digits = float32Digits
	case reflect.Float64, reflect.Interface:
		if s.untyped = s.untyped || t.Kind() == reflect.Interface; s.digits == 0 {
			s.digits = float64Digits
		}
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		s.add(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			s.add(field.Type, seen)
		}
	}
}

// mayAlter is the quick test that spares most payloads the comparison in altered.
func (s shape) mayAlter(payload []byte) bool {
	return s.digits > 0 && hasLongNumber(payload, s.digits) || !wellFormed(payload)
}

// hasLongNumber looks for more than so many digits, or for an exponent that may be out of range.
func hasLongNumber(payload []byte, most int) bool {
	digits := 0
	for i := 0; i < len(payload); i++ {
		switch b := payload[i]; {
		case b-'0' <= 9:
			if digits++; digits > most {
				return true
			}
		case b == '"':
			for i++; i < len(payload) && payload[i] != '"'; i++ {
				if payload[i] == '\\' {
					i++
				}
			}
		case b|' ' == 'e' && digits > 0:
			digits = most - 1
		case b != '.' && b != '-' && b != '+':
			digits = 0
		}
	}
	return false
}

var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]|\\.`)

// wellFormed is false for bytes that are no UTF-8 and for half a surrogate pair, which would both
// be read as U+FFFD.
func wellFormed(text []byte) bool {
	mayHaveHalf := bytes.Contains(text, []byte(`\ud`)) || bytes.Contains(text, []byte(`\uD`))
	isHalf := func(escape []byte) bool { return len(escape) == len(`\ud8`) }
	return utf8.Valid(text) && !(mayHaveHalf && slices.ContainsFunc(escapes.FindAll(text, -1), isHalf))
}

// A decimal is a number's value, however it is spelled: 0.digits times 10 to the exponent.
type decimal struct {
	negative bool
	digits   string
	exponent int
}

func decimalOf(number string) decimal {
	mantissa, power, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(number, "-")), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(power)
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return decimal{}
	}
	return decimal{number[0] == '-', strings.TrimRight(digits, "0"), exponent + len(digits) - len(fraction)}
}

// sameNumber also accepts a float64 that was printed with more digits than it needs, as C does.
func sameNumber(stored, read string) bool {
	exact := decimalOf(stored)
	if exact == decimalOf(read) {
		return true
	}
	f, _ := strconv.ParseFloat(read, 64)
	digits := len(exact.digits)
	return digits <= 17 && exact.exponent < digits && exact == decimalOf(strconv.FormatFloat(f, 'e', digits-1, 64))
}

// A leaf is the text of a member that is no object and no array.
type leaf struct {
	at, text string
	inArray  bool
}

func (l leaf) isNumber() bool { return l.text != "" && (l.text[0] == '-' || l.text[0]-'0' <= 9) }

// leaves gives them in their order, and by their pointers in lower case, which is how json matches
// names.
func leaves(payload []byte) (all []leaf, byPointer map[string]leaf) {
	decoder, byPointer := json.NewDecoder(bytes.NewReader(payload)), map[string]leaf{}
	decoder.UseNumber()
	var walk func(at string, inArray bool) bool
	walk = func(at string, inArray bool) bool {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if _, nested := token.(json.Delim); err == nil && !nested {
			found := leaf{at, string(bytes.TrimLeft(payload[start:decoder.InputOffset()], ",: \t\r\n")), inArray}
			all, byPointer[strings.ToLower(at)] = append(all, found), found
			return true
		}
		for i := 0; err == nil && decoder.More(); i++ {
			var name any = i
			if token == json.Delim('{') {
				name, err = decoder.Token()
			}
			if !walk(at+Pointer(name), inArray || token == json.Delim('[')) {
				return false
			}
		}
		if err == nil {
			_, err = decoder.Token()
		}
		return err == nil
	}
	walk("", false)
	return all, byPointer
}

func texts(all []leaf) map[string]bool {
	found := make(map[string]bool, len(all))
	for _, l := range all {
		found[l.text] = true
	}
	return found
}

// altered gives the stored members that came out as something else when they were decoded and
// encoded again, each as it came out.
func altered(stored, recoded []byte) (found []leaf) {
	if bytes.Equal(stored, recoded) {
		return nil
	}
	before, _ := leaves(stored)
	after, byPointer := leaves(recoded)
	anywhere := texts(after)
	for _, was := range before {
		is, known := byPointer[strings.ToLower(was.at)]
		// A set may have put its elements in another order.
		if !known || is.text == was.text || was.inArray && anywhere[was.text] {
			continue
		}
		if was.isNumber() && is.isNumber() && !sameNumber(was.text, is.text) || !wellFormed([]byte(was.text)) {
			found = append(found, is)
		}
	}
	return found
}

// firstTouched gives the first of the altered members that a change has given another value, which
// it may have made from the altered one. Elements that have only moved or gone don't count.
func firstTouched(altered []leaf, base, payload []byte) (leaf, bool) {
	if len(altered) == 0 {
		return leaf{}, false
	}
	before, _ := leaves(base)
	after, byPointer := leaves(payload)
	anywhere := texts(after)
	for _, was := range altered {
		is, known := byPointer[strings.ToLower(was.at)]
		if known && is.text != was.text && !(was.inArray && (anywhere[was.text] || len(after) < len(before))) {
			return was, true
		}
	}
	return leaf{}, false
}

func (l leaf) inexact(key string) error {
	return fmt.Errorf("can't decode %q exactly: its type would alter %s; use int64, json.Number or json.RawMessage there", key, l.at)
}
