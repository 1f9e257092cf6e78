package vstate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Update stores what change makes of the current value, calling it again whenever another writer
// was first. An error from change ends it. It keeps the TTL, and all that change leaves alone: also
// members that T lacks, and digits that T would round.
func (s *Store[T]) Update(ctx context.Context, key string, change func(T) (T, error)) (*Entry[T], error) {
	return s.UpdateWith(ctx, key, change)
}

// UpdateWith is Update with the clauses TTL, IfNew or IfChanged.
func (s *Store[T]) UpdateWith(ctx context.Context, key string, change func(T) (T, error), clauses ...Clause) (*Entry[T], error) {
	u := update[T]{Store: s, op: s.begin(key), keys: []string{key}, clauses: keepingTTL(clauses), single: true}
	entries, err := u.run(ctx, func(values map[string]*T) (map[string]*T, error) {
		changed, err := change(*values[key])
		return map[string]*T{key: &changed}, err
	})
	return entries[key], err
}

// UpdateMany is UpdateWith in one transaction. Nil stands for no key, so change can create and
// remove. A key that it leaves out isn't written, but must not have changed either.
func (s *Store[T]) UpdateMany(
	ctx context.Context, keys []string, change func(map[string]*T) (map[string]*T, error), clauses ...Clause,
) (map[string]*Entry[T], error) {
	if len(keys) == 0 {
		return nil, errors.New("an update needs a list of keys")
	}
	u := update[T]{Store: s, op: s.begin(keys[0]), clauses: keepingTTL(clauses)}
	for _, key := range keys {
		if !slices.Contains(u.keys, key) {
			u.keys = append(u.keys, key)
		}
	}
	return u.run(ctx, change)
}

type update[T any] struct {
	*Store[T]
	op      *attempts
	keys    []string
	clauses []Clause
	single  bool      // its key must exist
	once    *part     // the step for its named receipt, or nil
	held    []outcome // what is known of each key
	applied bool      // the named receipt is from an earlier call of this update
}

func (u *update[T]) run(ctx context.Context, change func(map[string]*T) (map[string]*T, error)) (map[string]*Entry[T], error) {
	log, err := u.logStep()
	if err == nil {
		err = u.read(ctx)
	}
	for err == nil {
		var changes map[string]*T
		parts, receipt := u.checks(), u.once
		if u.applied && u.Confirm == (Confirm{}) {
			return u.entries(nil, nil, nil)
		} else if u.applied {
			// The earlier call may have ended unconfirmed, so a look is sent as a write is.
			receipt = u.look()
		} else if changes, err = u.ask(change, parts); err != nil {
			break
		}
		outcomes, failure := u.write(ctx, u.op, parts, log, receipt)
		if outcomes == nil {
			return nil, failure
		} else if !u.applied && allOK(outcomes) {
			return u.entries(changes, outcomes, failure)
		}
		if err = u.learn(outcomes); err == nil && u.applied {
			return u.entries(nil, nil, failure)
		} else if err == nil {
			err = u.catchUp(ctx)
		}
	}
	return nil, err
}

// ask calls change, and turns the checks of the keys that it changes into writes.
func (u *update[T]) ask(change func(map[string]*T) (map[string]*T, error), parts []part) (map[string]*T, error) {
	values, stored, bases := make(map[string]*T, len(u.keys)), make([][]byte, len(u.keys)), make([][]byte, len(u.keys))
	for i, key := range u.keys {
		stored[i] = u.held[i].json()
		entry, err := u.decodeAsFits(key, u.held[i], stored[i])
		if values[key] = nil; entry != nil {
			// Now, since change may alter the value in place.
			bases[i], err = u.marshalFor(key, entry.Value)
			values[key] = &entry.Value
		}
		if err != nil {
			return nil, err
		}
	}
	changes, err := change(values)
	if err != nil {
		return nil, err
	}
	for key := range changes {
		if !slices.Contains(u.keys, key) {
			return nil, fmt.Errorf("the change names keys that weren't read: %q", key)
		}
	}
	for i, key := range u.keys {
		if value, changed := changes[key]; changed && value == nil {
			parts[i].words[0] = "DEL"
		} else if changed {
			if parts[i].words, err = u.swap(key, parts[i].words[1], *value, stored[i], bases[i]); err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// swap has the server apply only the difference between base and the value, if the stored payload
// has anything that base lacks.
func (u *update[T]) swap(key string, witness any, value T, stored, base []byte) ([]any, error) {
	payload, err := u.marshalFor(key, value)
	if err != nil {
		return nil, err
	}
	words := []any{"CAS", witness, payload, "GET"}
	if !bytes.Equal(base, stored) && startOfObject.Match(stored) {
		words = append(words, "BASE", base)
		if shapeOf(reflect.TypeFor[T]()).mayAlter(stored) {
			if member, touched := firstTouched(altered(stored, base), base, payload); touched {
				return nil, member.inexact(key)
			}
		}
	}
	return u.encode(key, words, u.clauses)
}

func (u *update[T]) checks() []part {
	parts := make([]part, len(u.keys))
	for i, key := range u.keys {
		parts[i] = part{key, []any{"CHECK", cmp.Or(u.held[i].reported, "ABSENT"), "GET"}}
	}
	return parts
}

// entries gives the changes as they were stored, and what is held of the other keys. It passes on
// the UnconfirmedError that the write may have given.
func (u *update[T]) entries(changes map[string]*T, outcomes []outcome, unconfirmed error) (entries map[string]*Entry[T], err error) {
	entries = make(map[string]*Entry[T], len(u.keys))
	for i, key := range u.keys {
		switch value, changed := changes[key]; {
		case !changed:
			entries[key], err = u.decodeAsFits(key, u.held[i], u.held[i].json())
		case value == nil:
			entries[key] = nil
		case outcomes[i].fetched != nil:
			entries[key], err = u.decodeAsFits(key, outcomes[i], outcomes[i].json())
		default:
			entries[key] = &Entry[T]{outcomes[i].number(), *value}
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, unconfirmed
}

// fingerprint says what counts as the same operation, since an update sends other bytes each time.
func (u *update[T]) fingerprint() string {
	words := []string{quote("update")}
	for _, key := range u.keys {
		words = append(words, quote(key))
	}
	return "[" + strings.Join(words, ",") + "]"
}

// look asks whose the named receipt is, and leaves none.
func (u *update[T]) look() *part { return &part{u.once.key, []any{"ONCE", 0, "AS", u.fingerprint()}} }

func (u *update[T]) read(ctx context.Context) (err error) {
	if u.receipt != nil {
		u.once, err = u.named("AS", u.fingerprint())
	}
	if _, apart := shardOf(u.client, u.keys...); err != nil || apart != nil {
		return errors.Join(err, apart)
	}
	u.held = make([]outcome, len(u.keys))
	switch {
	case u.once != nil:
		// Each key is taken to be missing, and the refusal brings those that aren't.
		return u.refresh(ctx)
	case u.single:
		var reply any
		reply, err = call(ctx, u.client, u.op, 1, "VSTATE.GET", u.keys[0])
		u.held[0] = parseFound(reply)
	default:
		u.held, err = u.mget(ctx, u.op, u.keys)
	}
	return cmp.Or(err, u.checkHeld())
}

// catchUp backs off. An entry may move during a pause.
func (u *update[T]) catchUp(ctx context.Context) error {
	if paused, err := u.op.backOff(ctx); !paused {
		return err
	}
	return u.refresh(ctx)
}

// refresh fetches the entries that differ from those that are held. change must not see this
// operation's own result, so it looks at the receipt at the same instant.
func (u *update[T]) refresh(ctx context.Context) error {
	parts := u.checks()
	if u.once != nil {
		parts = append(parts, *u.look())
	}
	if err := u.checkShards(parts); err != nil {
		return err
	}
	outcomes, err := send(ctx, u.client, u.op, parts...)
	if err != nil {
		return err
	} else if u.once != nil && outcomes[len(u.keys)].status == "EXISTS" {
		return &ReceiptError{u.once.key}
	}
	return u.learn(outcomes)
}

func (u *update[T]) learn(outcomes []outcome) error {
	u.applied = slices.ContainsFunc(outcomes, outcome.appliedBefore)
	for i := range u.keys {
		if !outcomes[i].ok() {
			u.held[i] = outcomes[i]
		}
	}
	return u.checkHeld()
}

func (u *update[T]) checkHeld() error {
	for i, o := range u.held {
		if o.reported == "" && u.single {
			return &RefusedError{Key: u.keys[i], Status: "MISSING"}
		} else if err := checkFrame(u.keys[i], o); err != nil {
			return err
		}
	}
	return nil
}
