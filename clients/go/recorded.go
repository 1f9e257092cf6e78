package vstate

import (
	"errors"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

var (
	errReset  = errors.New("the feed was reset")
	errMisfit = errors.New("a record's changes don't fit the entry that the mirror has")
)

// A raw entry is what VSTATE.GET gives. The zero value is no entry.
type raw struct{ version, payload string }

func (r raw) exists() bool { return r.version != "" }

// A record is what a rule of vstate.feeds has the server write about one change.
type record struct {
	key, op, version, previous, cause string
	text                              string // the field new, or changes
	spliced                           bool   // it is changes
	last                              bool   // of its transaction
}

// parseRecord is false for a record of another shape.
func parseRecord(message redis.XMessage) (r record, ok bool) {
	field := func(name string) string {
		text, _ := message.Values[name].(string)
		return text
	}
	has := func(name string) bool { return message.Values[name] != nil }
	r = record{
		key: field("key"), op: field("op"), version: field("version"), previous: field("previous"),
		cause: field("cause"), text: field("new"), last: field("more") == "0",
	}
	if !has("new") && has("changes") {
		r.text, r.spliced = field("changes"), true
	}
	switch r.op {
	case "reset":
		return r, len(message.Values) == 1
	case "create", "update":
		ok = r.version != "" && (r.spliced || has("new"))
	case "delete":
		ok = has("cause")
	}
	return r, ok && has("key") && has("more")
}

// applyTo gives the entry after the change. It is false if the record's changes are for another.
func (r record) applyTo(held raw) (raw, bool) {
	switch {
	case r.op == "delete":
		return raw{}, true
	case !r.spliced:
		return raw{r.version, r.text}, true
	case !held.exists() || held.version != r.previous:
		return raw{}, false
	}
	payload, fits := splice(held.payload, r.text)
	return raw{r.version, payload}, fits
}

// splice applies any number of `offset,count,length:text;`, whose offsets are in bytes, and rise.
func splice(base, changes string) (payload string, fits bool) {
	number := func(end string) int {
		digits, rest, found := strings.Cut(changes, end)
		n, err := strconv.ParseUint(digits, 10, strconv.IntSize-1)
		changes, fits = rest, fits && found && err == nil
		return int(n)
	}
	var result strings.Builder
	result.Grow(len(base) + len(changes))
	copied := 0
	for fits = true; changes != ""; {
		offset, count, length := number(","), number(","), number(":")
		if !fits || offset < copied || count > len(base)-offset || length >= len(changes) || changes[length] != ';' {
			return "", false
		}
		result.WriteString(base[copied:offset])
		result.WriteString(changes[:length])
		copied, changes = offset+count, changes[length+1:]
	}
	result.WriteString(base[copied:])
	return result.String(), true
}
