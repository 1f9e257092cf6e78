package vstate

import (
	"encoding/json"
	"fmt"
	"regexp"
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

func (o outcome) ok() bool { return o.status == "OK" }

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

// decode gives nil if there is no key.
func (s *Store[T]) decode(key string, o outcome) (*Entry[T], error) {
	payload, found := o.fetched.(string)
	if err := checkFrame(key, o); !found || err != nil {
		return nil, err
	}
	entry := &Entry[T]{Version: o.number()}
	// The server drops a byte-order mark only from what is written through it.
	if err := s.Unmarshal([]byte(strings.TrimPrefix(payload, "\ufeff")), &entry.Value); err != nil {
		return nil, fmt.Errorf("can't decode %q: %w", key, err)
	}
	return entry, nil
}

// encode appends the clauses to words, and makes JSON text of the values in both.
func (s *Store[T]) encode(key string, words []any, clauses []Clause) ([]any, error) {
	for _, clause := range clauses {
		words = append(words, clause...)
	}
	for i, word := range words {
		if operand, ok := word.(asJSON); ok {
			text, err := s.Marshal(operand.value)
			if err != nil {
				return nil, fmt.Errorf("can't encode for %q: %w", key, err)
			}
			words[i] = text
		}
	}
	return words, nil
}
