package vstate

import "encoding/json"

// A Clause is a condition, an edit or a pick, on the member that a JSON Pointer names.
type Clause []any

// If is a condition, such as If("/status", "EQ", "queued") or If("/worker", "ABSENT").
func If(pointer, test string, operand ...any) Clause {
	clause := Clause{"IF", pointer, test}
	for _, value := range operand {
		clause = append(clause, asJSON{value})
	}
	return clause
}

// Put sets a member.
func Put(pointer string, value any) Clause { return Clause{"PUT", pointer, asJSON{value}} }

// Incr adds to a number.
func Incr(pointer string, number any) Clause { return Clause{"INCR", pointer, asJSON{number}} }

// Append adds an element to an array.
func Append(pointer string, value any) Clause { return Clause{"APPEND", pointer, asJSON{value}} }

// Remove removes a member.
func Remove(pointer string) Clause { return Clause{"REMOVE", pointer} }

// Pick asks for a member as it is after the edit.
func Pick(pointer string) Clause { return Clause{"PICK", pointer} }

// Picked holds the members that were found, by their pointers.
type Picked = Entry[map[string]json.RawMessage]

func picked(clauses []Clause, version int64, fetched any) *Picked {
	found := map[string]json.RawMessage{}
	texts, _ := fetched.([]any)
	for _, clause := range clauses {
		if clause[0] == "PICK" && len(texts) > 0 {
			if text, ok := texts[0].(string); ok {
				found[clause[1].(string)] = json.RawMessage(text)
			}
			texts = texts[1:]
		}
	}
	return &Picked{version, found}
}

// asJSON is an argument that go-redis sends as JSON text.
type asJSON struct{ value any }

func (a asJSON) MarshalBinary() ([]byte, error) { return json.Marshal(a.value) }
