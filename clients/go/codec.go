package vstate

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Entry is a value with the version at which it was read or written.
type Entry[T any] struct {
	Version int64
	Value   T
}

// Picked holds the members that were found, by their sources.
type Picked = Entry[map[string]json.RawMessage]

// VersionTime tells when a version was stamped, to the millisecond. It is the zero time for an
// entry without a frame.
func VersionTime(version int64) time.Time {
	if version <= 0 {
		return time.Time{}
	}
	return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(version>>22) * time.Millisecond)
}

type outcome struct {
	status   string
	reported string // a version, a count or a record's id; empty if there is no key
	fetched  any
}

func parse(reply any) outcome {
	parts := reply.([]any)
	o := outcome{status: parts[0].(string)}
	o.reported, _ = parts[1].(string)
	if len(parts) > 2 {
		o.fetched = parts[2]
	}
	return o
}

// parseFound takes the reply to VSTATE.GET, which has no status, and may be nil.
func parseFound(reply any) outcome {
	if parts, ok := reply.([]any); ok {
		return outcome{"OK", parts[0].(string), parts[1]}
	}
	return outcome{status: "MISSING"}
}

func parseTxn(reply any) []outcome {
	steps := reply.([]any)[1:]
	outcomes := make([]outcome, len(steps))
	for i, step := range steps {
		outcomes[i] = parse(step)
	}
	return outcomes
}

func (o outcome) ok() bool { return o.status == "OK" }

// appliedBefore tells that a named receipt is from an earlier call of the same update.
func (o outcome) appliedBefore() bool { return o.status == "APPLIED" }

func allOK(outcomes []outcome) bool {
	return !slices.ContainsFunc(outcomes, func(o outcome) bool { return !o.ok() })
}

func (o outcome) number() int64 {
	number, _ := strconv.ParseInt(o.reported, 10, 64)
	return number
}

// picked gives nil if there is no key.
func (o outcome) picked(clauses []Clause) *Picked {
	if o.reported == "" {
		return nil
	}
	return &Picked{o.number(), o.members(clauses)}
}

func (o outcome) members(clauses []Clause) map[string]json.RawMessage {
	found := map[string]json.RawMessage{}
	texts, _ := o.fetched.([]any)
	for _, clause := range clauses {
		if source := pickedSource(clause); source != "" && len(texts) > 0 {
			if text, ok := texts[0].(string); ok {
				found[source] = json.RawMessage(text)
			}
			texts = texts[1:]
		}
	}
	return found
}

// pickedSource gives what Pick was called with, or "" for any other clause.
func pickedSource(clause Clause) string {
	if len(clause) == 0 || clause[0] != "PICK" && clause[0] != "WAS" {
		return ""
	}
	words := make([]string, len(clause))
	for i, word := range clause {
		words[i], _ = word.(string)
	}
	return strings.TrimPrefix(strings.Join(words, " "), "PICK ")
}

var brokenFrame = regexp.MustCompile(`^(\{"@v":\d|$)`)

// checkFrame knows that the server gives a malformed entry as version 0, with its broken frame.
func checkFrame(key string, o outcome) error {
	if payload, found := o.fetched.(string); found && o.number() <= 0 && brokenFrame.MatchString(payload) {
		return &RefusedError{Key: key, Status: "MALFORMED", Current: o.picked(nil)}
	}
	return nil
}

// json gives the payload. The server drops a byte-order mark only from what is written through it.
func (o outcome) json() []byte {
	payload, _ := o.fetched.(string)
	return []byte(strings.TrimPrefix(payload, "\ufeff"))
}

// decode gives nil if there is no key. It fails if T can't hold a member as it is stored.
func (s *Store[T]) decode(key string, o outcome) (*Entry[T], error) {
	payload := o.json()
	entry, err := s.decodeAsFits(key, o, payload)
	if entry == nil {
		return nil, err
	}
	if err := checkExact(s, key, payload, &entry.Value); err != nil {
		return nil, err
	}
	return entry, nil
}

// checkExact fails if the value, which was decoded from the text, has altered one of its members.
func checkExact[V, T any](s *Store[T], name string, text []byte, value *V) error {
	if !shapeOf(reflect.TypeFor[V]()).mayAlter(text) {
		return nil
	}
	recoded, err := s.marshalFor(name, *value)
	if err != nil {
		return err
	}
	if members := altered(text, recoded); len(members) > 0 {
		return members[0].inexact(name)
	}
	return nil
}

func (s *Store[T]) decodeAsFits(key string, o outcome, payload []byte) (*Entry[T], error) {
	if err := checkFrame(key, o); o.fetched == nil || err != nil {
		return nil, err
	}
	entry := &Entry[T]{Version: o.number()}
	if err := s.Unmarshal(payload, &entry.Value); err != nil {
		return nil, fmt.Errorf("can't decode %q: %w", key, err)
	}
	return entry, nil
}

func (s *Store[T]) marshalFor(key string, value any) ([]byte, error) {
	text, err := s.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("can't encode for %q: %w", key, err)
	}
	return text, nil
}

// encode appends the clauses to words, a For first, makes JSON text of the values in both, and
// gives the error of an argument that was found wanting.
func (s *Store[T]) encode(key string, words []any, clauses []Clause) (_ []any, err error) {
	start := len(words)
	for _, clause := range clauses {
		if isFor(clause) {
			words = slices.Insert(words, start, clause...)
		} else {
			words = append(words, clause...)
		}
	}
	for i, word := range words {
		switch word := word.(type) {
		case badArgument:
			return words, fmt.Errorf("can't use %q: %w", key, word)
		case asJSON:
			if words[i], err = s.marshalFor(key, word.value); err != nil && word.member != "" {
				return words, fmt.Errorf("at %s: %w", word.member, err)
			} else if err != nil {
				return words, err
			}
		}
	}
	return words, nil
}
