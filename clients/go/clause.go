package vstate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Clause is a condition, an edit, a pick or an option of a write. Its source or target is a JSON
// Pointer or a JSONPath, to which First, Count, Optional and Was can add a keyword. Put a caller's
// values into them with Pointer and Path.
type Clause []any

// If is a condition, such as If("/status", "EQ", "queued") or If("/worker", "ABSENT").
func If(source, test string, operand ...any) Clause {
	return withOperands(append(on("IF", source), checkedTest(test, len(operand))), source, operand...)
}

// Not turns a condition round.
func Not(condition Clause) Clause { return slices.Insert(slices.Clone(condition), 1, "NOT") }

// Put sets a member.
func Put(target string, value any) Clause { return withOperands(on("PUT", target), target, value) }

// Default sets a member that isn't there.
func Default(target string, value any) Clause {
	return withOperands(on("DEFAULT", target), target, value)
}

// Min sets a member, unless it is at or below the value.
func Min(target string, value any) Clause { return withOperands(on("MIN", target), target, value) }

// Max sets a member, unless it is at or above the value.
func Max(target string, value any) Clause { return withOperands(on("MAX", target), target, value) }

// Incr adds to a number.
func Incr(target string, number any) Clause { return withOperands(on("INCR", target), target, number) }

// Append adds an element to an array.
func Append(target string, value any) Clause {
	if _, copies := value.(Chosen); copies {
		return append(on("APPEND", target), "@")
	}
	return withOperands(on("APPEND", target), target, value)
}

// Remove removes a member.
func Remove(target string) Clause { return on("REMOVE", target) }

// Pick asks for a member as it is after the write, or with Was before it.
func Pick(source string) Clause {
	if earlier, ok := strings.CutPrefix(source, "WAS "); ok {
		return on("WAS", earlier)
	}
	return on("PICK", source)
}

// TTL gives the entry a new TTL.
func TTL(ttl time.Duration) Clause { return Clause{"PX", checkedMillis("a TTL", ttl)} }

// IfNew makes the TTL apply only if the write creates the key.
func IfNew() Clause { return Clause{"IFNEW"} }

// IfChanged leaves out a write that would change no byte, so that the version stays.
func IfChanged() Clause { return Clause{"IFCHANGED"} }

// First is only the first value that the path selects. In For, First(path, n) is the first n records.
func First(path string, n ...int) string {
	switch {
	case len(n) > 1 || len(n) == 1 && n[0] < 1:
		return fmt.Sprintf("%sthe number of records must be one integer of at least 1, and is %v", invalid, n)
	case len(n) == 0 || n[0] == 1 || strings.HasPrefix(path, invalid):
		return "FIRST " + path
	}
	return fmt.Sprintf("FIRST %d %s", n[0], path)
}

// Count is the number of the path's matches, to pick or to test.
func Count(path string) string { return "COUNT " + path }

// Optional is a target or a For that may select nothing, without the edit being refused.
func Optional(path string) string { return "OPTIONAL " + path }

// Was is a source in the payload before the write.
func Was(source string) string { return "WAS " + source }

// Now is the server's Unix time in milliseconds plus an offset, as the whole operand of a clause.
type Now time.Duration

// MarshalJSON keeps Now from being taken for a number inside another value.
func (Now) MarshalJSON() ([]byte, error) {
	return nil, errors.New("vstate.Now must be a whole operand, and not a part of one")
}

// on splits off the keywords. A pointer begins with "/" and a path with "$" or "@", so neither
// has one.
func on(name, source string) Clause {
	clause := append(make(Clause, 0, 4), name)
	for {
		keyword, rest, _ := strings.Cut(source, " ")
		if clause[len(clause)-1] == "FIRST" && keyword != "" && keyword[0]-'0' <= 9 {
			return append(clause, badArgument("only For takes First with a number of records"))
		} else if keyword != "FIRST" && keyword != "COUNT" && keyword != "OPTIONAL" {
			return append(clause, checkedSource(source))
		}
		clause, source = append(clause, keyword), rest
	}
}

func withOperands(clause Clause, member string, operands ...any) Clause {
	for _, value := range operands {
		if offset, ok := value.(Now); ok {
			clause = append(clause, fmt.Sprintf("NOW%+d", time.Duration(offset).Milliseconds()))
		} else {
			clause = append(clause, asJSON{value, member})
		}
	}
	return clause
}

// asJSON is an argument that a store encodes with its Marshal.
type asJSON struct {
	value  any
	member string // that it is for, if it is an operand
}
