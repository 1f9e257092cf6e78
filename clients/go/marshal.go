package vstate

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The search for a member ends at this depth, since a value may contain itself.
const deepest, tooDeep = 1000, "is too deep"

// marshal is json.Marshal, but it fails where that would alter a value, and names the member.
func marshal(value any) ([]byte, error) {
	if value == nil {
		return []byte("null"), nil
	}
	// Only through a pointer does json find the methods of such fields as a big.Int.
	addressable := reflect.New(reflect.TypeOf(value))
	addressable.Elem().Set(reflect.ValueOf(value))
	text, err := json.Marshal(addressable.Interface())
	if err != nil || bytes.Contains(text, []byte(`\ufffd`)) || bytes.Contains(text, []byte("{}")) {
		if at, why := unwritable(addressable.Elem(), 0); why != "" && why != tooDeep {
			return nil, fmt.Errorf("%s %s", cmp.Or(at, "the value"), why)
		}
	}
	return text, err
}

// unwritable gives the pointer to the first member that JSON can't hold, and the reason.
func unwritable(v reflect.Value, depth int) (at, why string) {
	if depth > deepest {
		return "", tooDeep
	} else if !v.IsValid() || implements[json.Marshaler](v) || implements[encoding.TextMarshaler](v) {
		return "", ""
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return unwritable(v.Elem(), depth+1)
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return "", "isn't valid UTF-8: use []byte"
		}
	case reflect.Float32, reflect.Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return "", fmt.Sprintf("is %v, which JSON lacks", v.Float())
		}
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128:
		return "", fmt.Sprintf("is a %s, which JSON lacks", v.Type())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if at, why := unwritable(v.Index(i), depth+1); why != "" {
				return Pointer(i) + at, why
			}
		}
	case reflect.Map:
		for key, member := range v.Seq2() {
			if at, why = unwritable(key, depth+1); why == "" {
				at, why = unwritable(member, depth+1)
			}
			if why != "" {
				return Pointer(strings.ToValidUTF8(fmt.Sprint(key), "?")) + at, why
			}
		}
	case reflect.Struct:
		return unwritableField(v, depth)
	}
	return "", ""
}

func unwritableField(v reflect.Value, depth int) (at, why string) {
	exported := false
	for field, member := range v.Fields() {
		tag := field.Tag.Get("json")
		if exported = exported || field.IsExported() || field.Anonymous; tag == "-" || !field.IsExported() && !field.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(tag, ",")
		if at, why := unwritable(member, depth+1); why == "" {
			continue
		} else if !field.Anonymous || name != "" {
			return Pointer(cmp.Or(name, field.Name)) + at, why
		} else if at != "" {
			return at, why
		}
	}
	if !exported && !v.IsZero() {
		return "", fmt.Sprintf("is a %s, which has no exported field and would be stored as {}", v.Type())
	}
	return "", ""
}

func implements[I any](v reflect.Value) bool {
	t := v.Type()
	if v.CanAddr() && v.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	return t.Implements(reflect.TypeFor[I]())
}

// unmarshal is json.Unmarshal, but in an `any` a number that a float64 would round is a json.Number.
func unmarshal(payload []byte, value any) error {
	target := reflect.ValueOf(value)
	if !target.IsValid() || !shapeOf(target.Type()).untyped || !hasLongNumber(payload, float64Digits) || !json.Valid(payload) {
		return json.Unmarshal(payload, value)
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	if err := decoder.Decode(value); err != nil {
		return err
	}
	restoreFloats(target)
	return nil
}

// restoreFloats makes a float64 of each json.Number in an `any` that loses nothing by it.
func restoreFloats(v reflect.Value) {
	if v.IsValid() && implements[json.Unmarshaler](v) {
		return
	}
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if held := v.Elem(); !v.CanSet() || !held.IsValid() || held.Type() != reflect.TypeFor[json.Number]() {
			restoreFloats(held)
		} else if f, err := strconv.ParseFloat(held.String(), 64); err == nil && v.Kind() == reflect.Interface &&
			v.NumMethod() == 0 && decimalOf(held.String()) == decimalOf(strconv.FormatFloat(f, 'e', -1, 64)) {
			v.Set(reflect.ValueOf(f))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			restoreFloats(v.Index(i))
		}
	case reflect.Struct:
		for field, member := range v.Fields() {
			if field.Tag.Get("json") != "-" && (field.IsExported() || field.Anonymous && member.Kind() == reflect.Struct) {
				restoreFloats(member)
			}
		}
	case reflect.Map:
		for key, member := range v.Seq2() {
			settable := reflect.New(member.Type()).Elem()
			settable.Set(member)
			restoreFloats(settable)
			v.SetMapIndex(key, settable)
		}
	}
}
