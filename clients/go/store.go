// Package vstate keeps JSON state on the vstate module for Redis and Valkey, through go-redis.
//
// A witness is a version, "ABSENT", "PRESENT" or "ANY".
package vstate

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// KeepAll is the length of a stream that is never trimmed.
const KeepAll = -1

// Store holds values that Marshal makes into JSON objects. A write that go-redis resends after a
// lost reply applies once. Cancelling a context ends an operation: at once in a pause, and within a
// second in a wait.
type Store[T any] struct {
	Retry      Retry
	ReceiptTTL time.Duration // the life of a receipt that is given to Once
	ResendTTL  time.Duration // the life of the store's own receipts; 0 makes none
	Feed       string        // a stream that logs this store's writes, if not empty
	FeedLength int           // about how many records it keeps, or KeepAll
	Log        Log           // what a record holds

	Marshal   func(value any) ([]byte, error) // for payloads and operands
	Unmarshal func(payload []byte, value any) error

	client, waiters redis.UniversalClient
	receipt         string
}

// New takes a second client for waits and Follow, so that they can't use up the first one's pool.
// Give it a PoolSize of as many as may wait at once.
func New[T any](client, waiters redis.UniversalClient) *Store[T] {
	return &Store[T]{
		Retry:      Retry{30, 10 * time.Second, 5 * time.Millisecond, 250 * time.Millisecond},
		ReceiptTTL: 10 * time.Minute,
		ResendTTL:  90 * time.Second,
		FeedLength: 100_000,
		Log:        Log{New: true},
		Marshal:    json.Marshal,
		Unmarshal:  json.Unmarshal,
		client:     client,
		waiters:    waiters,
	}
}

// Once gives the store for one write that is safe to repeat. The receipt is a key in the entry's
// cluster slot. If a different command has used it, the write gives a ReceiptError.
func (s *Store[T]) Once(receipt string) *Store[T] {
	once := *s
	once.receipt = receipt
	return &once
}

// apply commits a transaction whose only step is this one.
func apply[T, R any](ctx context.Context, t *Txn[T], step *Step[R], guard bool) (result R, err error) {
	if err := t.store.commit(ctx, t.plan, guard); err != nil {
		return result, err
	}
	return step.Result()
}

// Put replaces whatever the key holds, and its TTL. A ttl of 0 is none.
func (s *Store[T]) Put(ctx context.Context, key string, value T, ttl time.Duration) (*Entry[T], error) {
	t := s.Txn()
	return apply(ctx, t, t.Put(key, value, ttl), s.Feed != "")
}

// Create gives nil if the key exists. A ttl of 0 is none.
func (s *Store[T]) Create(ctx context.Context, key string, value T, ttl time.Duration) (*Entry[T], error) {
	t := s.Txn()
	entry, err := apply(ctx, t, t.Create(key, value, ttl), true)
	if _, exists := errors.AsType[*RefusedError](err); exists {
		return nil, nil
	}
	return entry, err
}

// PutIf writes if the witness and the conditions hold, or else gives a RefusedError.
func (s *Store[T]) PutIf(ctx context.Context, key string, witness any, value T, clauses ...Clause) (*Entry[T], error) {
	t := s.Txn()
	return apply(ctx, t, t.PutIf(key, witness, value, clauses...), true)
}

// Remove deletes the entry, if there is one.
func (s *Store[T]) Remove(ctx context.Context, key string) error {
	t := s.Txn()
	t.Remove(key)
	return s.commit(ctx, t.plan, false)
}

// RemoveIf deletes and gives what Was picks, or else gives a RefusedError.
func (s *Store[T]) RemoveIf(ctx context.Context, key string, witness any, clauses ...Clause) (map[string]json.RawMessage, error) {
	t := s.Txn()
	step := t.RemoveIf(key, witness, clauses...)
	members, err := apply(ctx, t, step, true)
	if redis.IsOOMError(err) {
		// There is no room for a receipt, and a removal is how room is made.
		return apply(ctx, t, step, false)
	}
	return members, err
}

// Edit changes members, and gives what it picks. An If that doesn't hold is a RefusedError, with
// the status UNMET.
func (s *Store[T]) Edit(ctx context.Context, key string, clauses ...Clause) (*Picked, error) {
	return s.EditIf(ctx, key, "PRESENT", clauses...)
}

// EditIf is Edit with another witness than "PRESENT".
func (s *Store[T]) EditIf(ctx context.Context, key string, witness any, clauses ...Clause) (*Picked, error) {
	t := s.Txn()
	return apply(ctx, t, t.EditIf(key, witness, clauses...), true)
}

// Renew sets a new TTL, or none for 0, and keeps the version. It is false unless the key is still
// at that version.
func (s *Store[T]) Renew(ctx context.Context, key string, version int64, ttl time.Duration) (bool, error) {
	outcomes, err := s.send(ctx, s.begin(key), s.Txn().Renew(key, version, ttl).part)
	return err == nil && outcomes[0].ok(), err
}
