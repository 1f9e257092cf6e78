package vstate

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// A failed Path or Pointer gives this and its reason, which no clause accepts.
const invalid = "invalid: "

var (
	placeOrLiteral = regexp.MustCompile(`(?s)\{\}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)
	nameEscaper    = strings.NewReplacer("~", "~0", "/", "~1")
)

// Path puts each value in the place of a {} in the template, as a literal that can't change what
// the path means: Path("$.tasks[?@.id=={}].state", id). A value is a string, a finite number, a
// bool or nil. With any other, or with too many or too few, the call that is given the path fails.
func Path(template string, values ...any) string {
	var failure error
	places := 0
	path := placeOrLiteral.ReplaceAllStringFunc(template, func(found string) string {
		if found != "{}" {
			return found
		}
		if places++; places > len(values) || failure != nil {
			return found
		}
		found, failure = literal(values[places-1])
		return found
	})
	if places != len(values) {
		failure = fmt.Errorf("it has %d {} outside quotes, for %d values", places, len(values))
	}
	if failure != nil {
		return fmt.Sprintf("%sthe path %s: %v", invalid, template, failure)
	}
	return path
}

func literal(value any) (string, error) {
	text, err := marshal(value)
	if err == nil && (text[0] == '{' || text[0] == '[') {
		err = fmt.Errorf("a %T is no string, number, bool or nil", value)
	}
	if err != nil || text[0] != '"' {
		return string(text), err
	}
	var plain string
	err = json.Unmarshal(text, &plain)
	return quote(plain), err
}

// Pointer makes a JSON Pointer of one or more names and indexes: Pointer("holders", name). With
// anything but strings and integers from 0, the call that is given the pointer fails.
func Pointer(names ...any) string {
	var pointer strings.Builder
	for _, name := range names {
		switch value := reflect.ValueOf(name); {
		case value.Kind() == reflect.String:
			pointer.WriteString("/" + nameEscaper.Replace(value.String()))
		case value.CanInt() && value.Int() >= 0:
			pointer.WriteString("/" + strconv.FormatInt(value.Int(), 10))
		case value.CanUint():
			pointer.WriteString("/" + strconv.FormatUint(value.Uint(), 10))
		default:
			return fmt.Sprintf("%sa pointer takes strings and integers from 0, and not this %T", invalid, name)
		}
	}
	if len(names) == 0 {
		return invalid + "a pointer needs a name"
	}
	return pointer.String()
}

// quote makes JSON text with no more escapes than it needs, as every package does.
func quote(text string) string {
	quoted := append(make([]byte, 0, len(text)+2), '"')
	for _, b := range []byte(text) {
		if short := strings.IndexByte("\"\\\b\f\n\r\t", b); short >= 0 {
			quoted = append(quoted, '\\', `"\bfnrt`[short])
		} else if b < ' ' {
			quoted = fmt.Appendf(quoted, `\u%04x`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}
