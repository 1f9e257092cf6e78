// Package vstate keeps JSON state on the vstate module for Redis and Valkey, through go-redis.
//
// A witness is a version, "ABSENT", "PRESENT" or "ANY".
package vstate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// Store holds values that Marshal makes into JSON objects. A write that go-redis resends after a
// lost reply applies once. Cancelling a context ends an operation: at once in a pause, and within a
// second in a wait.
type Store[T any] struct {
	Retry      Retry
	Confirm    Confirm       // how many replicas must have a write; none by default
	ReceiptTTL time.Duration // the life of a receipt that is given to Once
	ResendTTL  time.Duration // the life of the store's own receipts; 0 makes none
	Feed       string        // a stream that logs this store's writes, if not empty
	FeedBytes  int64         // about how many bytes it keeps; 0 is no such bound
	FeedLength int           // about how many records it keeps; 0 is no such bound, and KeepAll none at all
	Log        Log           // what a record holds

	Marshal   func(value any) ([]byte, error) // for payloads and operands
	Unmarshal func(payload []byte, value any) error

	client, waiters redis.UniversalClient
	sessions        *sessions
	receipt         *string
}

// New makes a store, which is meant to be kept and shared. A copy of it can have other settings.
//
// Calls that block get connections of their own, which are opened with the client's options, or
// with those of waiters if that is given.
func New[T any](client redis.UniversalClient, waiters ...redis.UniversalClient) *Store[T] {
	_, cluster := client.(clusterClient)
	s := &Store[T]{
		Retry:      Retry{30, 10 * time.Second, 5 * time.Millisecond, 250 * time.Millisecond},
		ReceiptTTL: 10 * time.Minute,
		ResendTTL:  90 * time.Second,
		FeedBytes:  defaultFeedBytes,
		Log:        Log{New: true},
		Marshal:    marshal,
		Unmarshal:  unmarshal,
		client:     client,
		waiters:    client,
		sessions:   &sessions{idle: map[place][]*session{}, bySlot: cluster},
	}
	if len(waiters) > 0 && waiters[0] != nil {
		s.waiters = waiters[0]
	}
	return s
}

// Once gives the store for one write that is safe to repeat. The receipt is a key in the entry's
// cluster slot, and can't be empty. If a different command has used it, the write gives a
// ReceiptError.
func (s *Store[T]) Once(receipt string) *Store[T] {
	once := *s
	once.receipt = &receipt
	return &once
}

// named gives the step for the receipt that was given to Once, or nil.
func (s *Store[T]) named(more ...any) (*part, error) {
	if s.receipt == nil {
		return nil, nil
	} else if *s.receipt == "" {
		return nil, errors.New("the name of a receipt can't be empty")
	}
	words, err := s.encode(*s.receipt, append([]any{"ONCE", checkedMillis("ReceiptTTL", s.ReceiptTTL)}, more...), nil)
	return &part{*s.receipt, words}, err
}

// apply commits a transaction whose only step is this one.
func apply[T, R any](ctx context.Context, t *Txn[T], step *Step[R]) (result R, err error) {
	if err = t.store.Commit(ctx, t); err != nil && !unconfirmed(err) {
		return result, err
	}
	result, unreadable := step.Result()
	return result, cmp.Or(unreadable, err)
}

// Put replaces whatever the key holds, and its TTL. A ttl of 0 is none.
func (s *Store[T]) Put(ctx context.Context, key string, value T, ttl time.Duration) (*Entry[T], error) {
	t := s.Txn()
	return apply(ctx, t, t.Put(key, value, ttl))
}

// Create gives nil if the key exists. A ttl of 0 is none.
func (s *Store[T]) Create(ctx context.Context, key string, value T, ttl time.Duration) (*Entry[T], error) {
	t := s.Txn()
	entry, err := apply(ctx, t, t.Create(key, value, ttl))
	if _, exists := errors.AsType[*RefusedError](err); exists {
		return nil, nil
	}
	return entry, err
}

// PutIf writes if the witness and the conditions hold, or else gives a RefusedError.
func (s *Store[T]) PutIf(ctx context.Context, key string, witness any, value T, clauses ...Clause) (*Entry[T], error) {
	t := s.Txn()
	return apply(ctx, t, t.PutIf(key, witness, value, clauses...))
}

// Remove deletes the entry, if there is one.
func (s *Store[T]) Remove(ctx context.Context, key string) error {
	t := s.Txn()
	t.Remove(key)
	return s.Commit(ctx, t)
}

// RemoveIf deletes and gives what Was picks, or else gives a RefusedError.
func (s *Store[T]) RemoveIf(ctx context.Context, key string, witness any, clauses ...Clause) (map[string]json.RawMessage, error) {
	t := s.Txn()
	return apply(ctx, t, t.RemoveIf(key, witness, clauses...))
}

// Edit changes members, and gives what it picks. An If that doesn't hold is a RefusedError, with
// the status UNMET.
func (s *Store[T]) Edit(ctx context.Context, key string, clauses ...Clause) (*Picked, error) {
	return s.EditIf(ctx, key, "PRESENT", clauses...)
}

// EditIf is Edit with another witness than "PRESENT".
func (s *Store[T]) EditIf(ctx context.Context, key string, witness any, clauses ...Clause) (*Picked, error) {
	t := s.Txn()
	return apply(ctx, t, t.EditIf(key, witness, clauses...))
}

// Renew sets a new TTL, or none for 0, and keeps the version. It is false unless the key is still
// at that version.
func (s *Store[T]) Renew(ctx context.Context, key string, version int64, ttl time.Duration) (bool, error) {
	unnamed := *s
	unnamed.receipt = nil
	t := unnamed.Txn()
	renewed, err := apply(ctx, t, t.Renew(key, version, ttl))
	if _, refused := errors.AsType[*RefusedError](err); refused {
		return false, nil
	}
	return renewed != nil, err
}
