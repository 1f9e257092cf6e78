package vstate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// Txn holds steps on different keys, which a store's Commit carries out all or not at all. Steps
// are named after the store's operations.
type Txn[T any] struct {
	store *Store[T]
	*plan
}

// AnyTxn is a *Txn of any type of value.
type AnyTxn interface{ shared() *plan }

type plan struct {
	steps   []*step
	receipt *part // from a store that Once has made
	log     *part // of the stores whose steps write, once there is such a step
	writes  bool
	err     error // from making a step
}

// name takes the receipt of a store that has a part in the transaction.
func (p *plan) name(receipt *part, err error) {
	if receipt != nil && p.receipt != nil && receipt.key != p.receipt.key {
		err = fmt.Errorf("a transaction can't have both the receipts %q and %q", p.receipt.key, receipt.key)
	}
	p.receipt, p.err = cmp.Or(p.receipt, receipt), cmp.Or(p.err, err)
}

// logTo takes the feed of a store that adds a write. One LOG records all of a transaction's writes.
func (p *plan) logTo(log *part, err error) {
	if p.writes && !reflect.DeepEqual(log, p.log) {
		err = errors.New("a transaction can't have writes of stores with different feeds, or different settings for one")
	}
	p.log, p.writes, p.err = log, true, cmp.Or(p.err, err)
}

func (p *plan) shared() *plan { return p }

type step struct {
	part
	clauses []Clause
	outcome outcome
}

// Step has its result once its transaction is committed.
type Step[R any] struct {
	step
	read func(outcome) (R, error)
}

// Result fails if the transaction hasn't been committed, or a payload can't be decoded.
func (s *Step[R]) Result() (result R, err error) {
	if !s.outcome.ok() {
		return result, errors.New("the transaction hasn't been committed")
	}
	return s.read(s.outcome)
}

// Picked gives the members that the step's picks found, by their sources.
func (s *Step[R]) Picked() map[string]json.RawMessage { return s.outcome.members(s.clauses) }

// Txn gives an empty transaction, to add steps to and then Commit. If this store is from Once, the
// transaction has its receipt, whichever store commits it.
func (s *Store[T]) Txn() *Txn[T] { return s.Join(&plan{}) }

// Join gives the same transaction, for steps whose values are of this store's type. All the stores
// that add writes must have the same feed, or none.
func (s *Store[T]) Join(txn AnyTxn) *Txn[T] {
	txn.shared().name(s.named())
	return &Txn[T]{s, txn.shared()}
}

// Commit carries out all the steps, or gives a RefusedError for the first that doesn't hold.
func (s *Store[T]) Commit(ctx context.Context, txn AnyTxn) error {
	p := *txn.shared()
	if p.name(s.named()); p.err != nil || len(p.steps) == 0 {
		return p.err
	}
	parts := make([]part, len(p.steps), len(p.steps)+2)
	for i, step := range p.steps {
		parts[i] = step.part
	}
	outcomes, err := s.write(ctx, s.begin(parts[0].key), parts, p.log, p.receipt)
	if outcomes == nil {
		return err
	}
	for i, step := range p.steps {
		if o := outcomes[i]; !o.ok() {
			return &RefusedError{step.key, o.status, o.picked(step.clauses), i}
		}
	}
	for i, step := range p.steps {
		step.outcome = outcomes[i]
	}
	return err
}

var loggedSteps = []any{"CAS", "DEL", "EDIT", "PATCH"}

func add[T, R any](t *Txn[T], key string, words []any, clauses []Clause, read func(outcome) (R, error)) *Step[R] {
	if slices.Contains(loggedSteps, words[0]) {
		t.logTo(t.store.logStep())
	}
	words, err := t.store.encode(key, words, clauses)
	added := &Step[R]{step{part: part{key, words}, clauses: clauses}, read}
	t.steps, t.err = append(t.steps, &added.step), errors.Join(t.err, err)
	return added
}

func (t *Txn[T]) picking(key string, clauses []Clause, words ...any) *Step[*Picked] {
	return add(t, key, words, clauses, func(o outcome) (*Picked, error) { return o.picked(clauses), nil })
}

func (t *Txn[T]) swap(key string, witness any, value T, clauses []Clause) *Step[*Entry[T]] {
	return add(t, key, []any{"CAS", checkedWitness(witness), asJSON{value: value}}, clauses, func(o outcome) (*Entry[T], error) {
		// A payload comes back only if a count has changed it.
		if _, numbered := o.fetched.(string); numbered {
			return t.store.decode(key, o)
		}
		return &Entry[T]{o.number(), value}, nil
	})
}

func expiry(ttl time.Duration) []Clause {
	if ttl == 0 {
		return nil
	}
	return []Clause{TTL(ttl)}
}

// keepingTTL is for a CAS, which would otherwise clear it.
func keepingTTL(clauses []Clause) []Clause {
	if slices.ContainsFunc(clauses, func(c Clause) bool { return len(c) > 0 && c[0] == "PX" }) {
		return clauses
	}
	return append(slices.Clip(clauses), Clause{"KEEPTTL"})
}

// Put writes whatever the key holds. A ttl of 0 is none.
func (t *Txn[T]) Put(key string, value T, ttl time.Duration) *Step[*Entry[T]] {
	return t.swap(key, "ANY", value, expiry(ttl))
}

// Create is refused if the key exists. A ttl of 0 is none.
func (t *Txn[T]) Create(key string, value T, ttl time.Duration) *Step[*Entry[T]] {
	return t.swap(key, "ABSENT", value, expiry(ttl))
}

// PutIf writes if the witness and the conditions hold.
func (t *Txn[T]) PutIf(key string, witness any, value T, clauses ...Clause) *Step[*Entry[T]] {
	return t.swap(key, witness, value, keepingTTL(clauses))
}

// Edit changes members of an entry that exists.
func (t *Txn[T]) Edit(key string, clauses ...Clause) *Step[*Picked] {
	return t.EditIf(key, "PRESENT", clauses...)
}

// EditIf changes members if the witness holds.
func (t *Txn[T]) EditIf(key string, witness any, clauses ...Clause) *Step[*Picked] {
	return t.picking(key, clauses, "EDIT", checkedWitness(witness))
}

// Patch applies a JSON Merge Patch.
func (t *Txn[T]) Patch(key string, witness, patch any, clauses ...Clause) *Step[*Picked] {
	return t.picking(key, clauses, "PATCH", checkedWitness(witness), asJSON{value: patch})
}

// Check writes nothing, but the witness and the conditions must hold.
func (t *Txn[T]) Check(key string, witness any, clauses ...Clause) *Step[*Picked] {
	return t.picking(key, clauses, "CHECK", checkedWitness(witness))
}

// Renew sets a new TTL, or none for 0, and keeps the version.
func (t *Txn[T]) Renew(key string, witness any, ttl time.Duration) *Step[*Picked] {
	if ttl == 0 {
		return t.picking(key, nil, "RENEW", checkedWitness(witness), "PERSIST")
	}
	return t.picking(key, expiry(ttl), "RENEW", checkedWitness(witness))
}

// Remove deletes the entry, if there is one.
func (t *Txn[T]) Remove(key string) { t.RemoveIf(key, "ANY") }

// RemoveIf deletes if the witness and the conditions hold. The result is what Was picks.
func (t *Txn[T]) RemoveIf(key string, witness any, clauses ...Clause) *Step[map[string]json.RawMessage] {
	read := func(o outcome) (map[string]json.RawMessage, error) { return o.members(clauses), nil }
	return add(t, key, []any{"DEL", checkedWitness(witness)}, clauses, read)
}

// Index stores a plain string, which expires with the entry of the first step.
func (t *Txn[T]) Index(key, value string) { t.picking(key, nil, "INDEX", value) }

// Count adds 1 to a field of a hash, and puts the count at pointers in the first step's value.
func (t *Txn[T]) Count(key, field string, into ...string) *Step[int64] {
	words := []any{"COUNT", field}
	for _, pointer := range into {
		words = append(words, "INTO", pointer)
	}
	if len(into) > 0 && len(t.steps) > 0 {
		numbered := t.steps[0]
		picks := slices.ContainsFunc(numbered.clauses, func(c Clause) bool { return pickedSource(c) != "" })
		if !picks && !slices.Contains(numbered.words, "GET") {
			numbered.words = append(numbered.words, "GET")
		}
	}
	return add(t, key, words, nil, func(o outcome) (int64, error) { return o.number(), nil })
}

// Emit adds a record to a stream that keeps about length of them, or all of them for 0 or
// KeepAll. The result is its id.
func (t *Txn[T]) Emit(stream string, fields map[string]string, length int) *Step[string] {
	read := func(o outcome) (string, error) { return o.reported, nil }
	return add(t, stream, recordWords("EMIT", length, 0, fields), nil, read)
}
