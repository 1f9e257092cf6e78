package vstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var choice = regexp.MustCompile(`(?s)^(FIRST (?:\d+ )?|OPTIONAL |)((?:\$|` + invalid + `).*)$`)

// For chooses the records of an edit, at which targets and picks that begin with "@" start. The
// path may be from First or Optional. If it matches nothing, the value or is appended to its array
// and is the record.
func For(path string, or ...any) Clause {
	found := choice.FindStringSubmatch(path)
	if found == nil {
		return Clause{"FOR", badArgument("For takes a path that begins with $, or First or Optional of one")}
	} else if len(or) > 1 {
		return Clause{"FOR", badArgument("For takes one value after its path at most")}
	}
	clause := Clause{"FOR"}
	for word := range strings.FieldsSeq(found[1]) {
		clause = append(clause, word)
	}
	if clause = append(clause, checkedSource(found[2])); len(or) == 0 {
		return clause
	}
	return withOperands(append(clause, "OR"), found[2], or...)
}

func isFor(clause Clause) bool { return len(clause) > 0 && clause[0] == "FOR" }

// Chosen is each record that For chooses, as it was before the edits, as the value of an Append.
type Chosen struct{}

// MarshalJSON keeps Chosen from being taken for an empty object anywhere else.
func (Chosen) MarshalJSON() ([]byte, error) {
	return nil, errors.New("vstate.Chosen can only be the whole value of an Append")
}

// Records decodes each record that "@" or a path has picked, as the store does a payload:
// Records[Task](store, picked.Value["@"]).
func Records[R, T any](store *Store[T], picked json.RawMessage) ([]R, error) {
	var texts []json.RawMessage
	if err := json.Unmarshal(picked, &texts); err != nil {
		return nil, fmt.Errorf(`records come from a pick of "@" or of a path, and this is none: %w`, err)
	}
	records := make([]R, len(texts))
	for i, text := range texts {
		if err := store.Unmarshal(text, &records[i]); err != nil {
			return nil, fmt.Errorf("can't decode record %d: %w", i, err)
		}
		if err := checkExact(store, fmt.Sprint("record ", i), text, &records[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}
