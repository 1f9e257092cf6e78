package vstate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A negative witness makes the server report a legacy entry's digest in place of its version 0.
const askForDigest = -1

// Update stores what change makes of the current value, calling it again whenever another writer
// was first. An error from change ends it. It keeps the TTL.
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
	held    []outcome // what is known of each key
}

func (u *update[T]) run(ctx context.Context, change func(map[string]*T) (map[string]*T, error)) (map[string]*Entry[T], error) {
	receipt := u.receiptFor(u.keys[0], true)
	for err := u.read(ctx); ; {
		if err != nil {
			return nil, err
		}
		// change must not see this operation's own result, so each read is followed by a look at
		// the receipt.
		if applied, err := u.wasApplied(ctx); err != nil {
			return nil, err
		} else if applied {
			return u.current(ctx)
		}
		changes, parts, failure := u.ask(change)
		if failure != nil {
			return nil, failure
		}
		outcomes, failure := u.write(ctx, u.op, receipt, parts)
		switch taken, ok := failure.(*ReceiptError); {
		case ok && taken.Receipt == u.receipt:
			// The next look tells whose it is.
		case ok:
			return u.current(ctx)
		case failure != nil:
			return nil, failure
		case slices.ContainsFunc(outcomes, func(o outcome) bool { return !o.ok() }):
			err = u.catchUp(ctx, outcomes)
		default:
			return u.entries(changes, outcomes)
		}
	}
}

// ask calls change, and makes the steps.
func (u *update[T]) ask(change func(map[string]*T) (map[string]*T, error)) (map[string]*T, []part, error) {
	entries, err := u.entries(nil, nil)
	if err != nil {
		return nil, nil, err
	}
	values := make(map[string]*T, len(entries))
	for key, entry := range entries {
		if values[key] = nil; entry != nil {
			values[key] = &entry.Value
		}
	}
	changes, err := change(values)
	if err != nil {
		return nil, nil, err
	}
	for key := range changes {
		if _, read := entries[key]; !read {
			return nil, nil, fmt.Errorf("the change names keys that weren't read: %q", key)
		}
	}
	parts := u.checks()
	for i, key := range u.keys {
		words := parts[i].words
		if value, changed := changes[key]; changed && value == nil {
			words[0] = "DEL"
		} else if changed {
			parts[i].words, err = u.encode(key, []any{"CAS", words[1], asJSON{value}, "GET"}, u.clauses)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if u.receipt != "" {
		parts = append(parts, part{u.marker(), []any{"RENEW", "ANY", "PX", u.ReceiptTTL.Milliseconds()}})
	}
	return changes, parts, nil
}

func (u *update[T]) checks() []part {
	parts := make([]part, len(u.keys))
	for i, key := range u.keys {
		parts[i] = part{key, []any{"CHECK", "ABSENT", "GET"}}
		if version := u.held[i].reported; version != "" {
			parts[i].words[1] = version
		}
	}
	return parts
}

// entries gives the changes with their outcomes' versions, and what is held of the other keys.
func (u *update[T]) entries(changes map[string]*T, outcomes []outcome) (entries map[string]*Entry[T], err error) {
	entries = make(map[string]*Entry[T], len(u.keys))
	for i, key := range u.keys {
		if value, changed := changes[key]; !changed {
			entries[key], err = u.decode(key, u.held[i])
		} else if entries[key] = nil; value != nil {
			entries[key] = &Entry[T]{outcomes[i].number(), *value}
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (u *update[T]) current(ctx context.Context) (map[string]*Entry[T], error) {
	if err := u.read(ctx); err != nil {
		return nil, err
	}
	return u.entries(nil, nil)
}

func (u *update[T]) read(ctx context.Context) (err error) {
	if u.single {
		var reply any
		reply, err = call(ctx, u.client, u.op, 1, "VSTATE.GET", u.keys[0])
		u.held = []outcome{parseFound(reply)}
	} else {
		u.held, err = u.mget(ctx, u.op, u.keys)
	}
	for i := 0; err == nil && i < len(u.keys); i++ {
		err = u.hold(ctx, i, u.held[i])
	}
	return err
}

// catchUp backs off. An entry may move during a pause. If it doesn't, no payload is sent.
func (u *update[T]) catchUp(ctx context.Context, refused []outcome) error {
	if err := u.learn(ctx, refused); err != nil {
		return err
	}
	if paused, err := u.op.backOff(ctx); !paused {
		return err
	}
	latest, err := u.send(ctx, u.op, u.checks()...)
	if err != nil {
		return err
	}
	return u.learn(ctx, latest)
}

func (u *update[T]) learn(ctx context.Context, outcomes []outcome) (err error) {
	for i := 0; err == nil && i < len(u.keys); i++ {
		if !outcomes[i].ok() {
			err = u.hold(ctx, i, outcomes[i])
		}
	}
	return err
}

func (u *update[T]) hold(ctx context.Context, i int, o outcome) error {
	key := u.keys[i]
	if o.reported == "0" {
		// Version 0 stays when an old client writes, whereas the digest moves.
		outcomes, err := u.send(ctx, u.op, part{key, []any{"CHECK", askForDigest, "GET"}})
		if err != nil {
			return err
		}
		o = outcomes[0]
	}
	if u.held[i] = o; o.reported == "" && u.single {
		return &RefusedError{Key: key, Status: "MISSING"}
	}
	return checkFrame(key, o)
}

func (u *update[T]) marker() string {
	digest := sha256.Sum256([]byte(strings.Join(u.keys, "\x00")))
	return beside(u.receipt, hex.EncodeToString(digest[:12]))
}

// wasApplied looks at the receipt that was given to Once. An update sends other bytes each time, so
// the server can't tell that a receipt is its own. Therefore it creates a marker that is named
// after its keys, and renews that in its transaction. Only the receipt of an update of these keys
// then holds the marker's version.
func (u *update[T]) wasApplied(ctx context.Context) (bool, error) {
	if u.receipt == "" {
		return false, nil
	}
	outcomes, err := u.send(ctx, u.op,
		part{u.receipt, []any{"CHECK", "ABSENT", "GET"}},
		part{u.marker(), []any{"CAS", "ABSENT", "{}", "PX", u.ReceiptTTL.Milliseconds()}})
	if err != nil || outcomes[0].ok() {
		return false, err
	}
	receipt, _ := outcomes[0].fetched.(string)
	if version := outcomes[1].reported; version == "" || !strings.Contains(receipt, version) {
		return false, &ReceiptError{u.receipt}
	}
	return true, nil
}
