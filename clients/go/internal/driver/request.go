package main

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"vstate"
)

type object = map[string]any

// request is a call, or a step of one.
type request struct {
	Op, Key, Shared, Witness, After, Text, To, Template string
	Cluster, Sentinel, Hold, Step, Listen, Typed        bool
	Port, Attempts, FeedLength, Length                  int
	Once                                                *string
	Feed                                                json.RawMessage
	Confirm                                             struct {
		Replicas  int
		TimeoutMs int64
	}
	ClientTimeoutMs                     int64
	FeedBytes, ResendMs                 *int64
	WindowMs, PauseMs, TTLMs, TimeoutMs int64
	Value, Edit, Options                object
	Keys, Witnesses, Pick, Into         []string
	When, Values, Names                 []any
	Fields                              map[string]string
	Log                                 *vstate.Log
	Steps                               []request
}

// feed tells null, which is none, from absent.
func (r request) feed(absent string) (feed string) {
	if r.Feed == nil {
		return absent
	}
	_ = json.Unmarshal(r.Feed, &feed)
	return feed
}

func ms(count int64) time.Duration { return time.Duration(count) * time.Millisecond }

func number(value any) int64 {
	parsed, _ := value.(json.Number).Int64()
	return parsed
}

func witness(text string) any {
	if version, err := strconv.ParseInt(text, 10, 64); err == nil {
		return version
	}
	return text
}

func source(text string) string {
	helpers := map[string]func(string) string{
		"FIRST": func(path string) string { return vstate.First(path) },
		"COUNT": vstate.Count, "OPTIONAL": vstate.Optional, "WAS": vstate.Was,
	}
	if word, rest, _ := strings.Cut(text, " "); helpers[word] != nil {
		return helpers[word](source(rest))
	}
	return text
}

func operand(value any) any {
	if marked, ok := value.(object); ok && marked["$chosen"] != nil {
		return vstate.Chosen{}
	}
	if now, ok := value.(object); ok && now["$now"] != nil {
		return vstate.Now(ms(number(now["$now"])))
	}
	return value
}

func condition(words []any) vstate.Clause {
	if words[0] == "NOT" {
		return vstate.Not(condition(words[1:]))
	}
	var operands []any
	for _, value := range words[2:] {
		operands = append(operands, operand(value))
	}
	return vstate.If(source(words[0].(string)), words[1].(string), operands...)
}

func choice(edit object) vstate.Clause {
	path := source(edit["for"].(string))
	if n, ok := edit["first"]; ok {
		most, err := strconv.Atoi(n.(json.Number).String())
		if err != nil {
			panic(err)
		}
		path = vstate.First(path, most)
	}
	if or, ok := edit["or"]; ok {
		return vstate.For(path, operand(or))
	}
	return vstate.For(path)
}

// clauses takes the parts of an edit, and the options of a write.
func clauses(all ...object) (made []vstate.Clause) {
	edits := map[string]func(string, any) vstate.Clause{
		"put": vstate.Put, "incr": vstate.Incr, "append": vstate.Append,
		"default": vstate.Default, "min": vstate.Min, "max": vstate.Max,
	}
	each := map[string]func(any) vstate.Clause{
		"when":      func(words any) vstate.Clause { return condition(words.([]any)) },
		"remove":    func(at any) vstate.Clause { return vstate.Remove(source(at.(string))) },
		"pick":      func(at any) vstate.Clause { return vstate.Pick(source(at.(string))) },
		"ttlMs":     func(ttl any) vstate.Clause { return vstate.TTL(ms(number(ttl))) },
		"ifNew":     func(any) vstate.Clause { return vstate.IfNew() },
		"ifChanged": func(any) vstate.Clause { return vstate.IfChanged() },
	}
	for _, given := range all {
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if name == "for" {
				made = append(made, choice(given))
			}
			if given["for"] != nil && slices.Contains([]string{"for", "first", "or"}, name) {
				continue
			}
			switch part := given[name].(type) {
			case object:
				for _, at := range slices.Sorted(maps.Keys(part)) {
					if edit := edits[name]; edit != nil {
						made = append(made, edit(source(at), operand(part[at])))
					} else {
						made = append(made, vstate.Clause{name, at})
					}
				}
			case []any:
				if name == "ttlMs" {
					panic("a list is no time.Duration")
				}
				for _, item := range part {
					made = append(made, each[name](item))
				}
			default:
				made = append(made, each[name](part))
			}
		}
	}
	return made
}

// addTo gives a function for the step's result.
func (r request) addTo(t *vstate.Txn[object]) func() (any, error) {
	key, held, options := r.Key, witness(r.Witness), clauses(r.Edit, r.Options)
	switch r.Op {
	case "put":
		return later(t.Put(key, r.Value, ms(r.TTLMs)), shown)
	case "create":
		return later(t.Create(key, r.Value, ms(r.TTLMs)), shown)
	case "putIf":
		return later(t.PutIf(key, held, r.Value, options...), shown)
	case "edit":
		return later(t.Edit(key, options...), shown)
	case "patch":
		return later(t.Patch(key, held, r.Value, options...), shown)
	case "check":
		return later(t.Check(key, held, options...), shown)
	case "renew":
		return later(t.Renew(key, held, ms(r.TTLMs)), shown)
	case "removeIf":
		return later(t.RemoveIf(key, held, options...), plain)
	case "count":
		return later(t.Count(key, r.Text, r.Into...), plain)
	case "emit":
		return later(t.Emit(key, r.Fields, r.Length), plain)
	case "index":
		t.Index(key, r.Text)
		return func() (any, error) { return nil, nil }
	}
	return func() (any, error) { return nil, errors.New("no step " + r.Op) }
}

func later[R any](step *vstate.Step[R], show func(R, error) (any, error)) func() (any, error) {
	return func() (any, error) { return show(step.Result()) }
}

func plain[R any](result R, err error) (any, error) { return result, err }

func show[T any](entry *vstate.Entry[T]) any {
	if entry == nil {
		return nil
	}
	return object{"version": strconv.FormatInt(entry.Version, 10), "value": entry.Value}
}

func shown[T any](entry *vstate.Entry[T], err error) (any, error) { return show(entry), err }
