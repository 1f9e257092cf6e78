// Package vstate keeps JSON state on vstate, through go-redis. Copy this folder into your project.
package vstate

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// Blocking calls are sent a second at a time, which is less than the default read timeout.
const slice = time.Second

// Entry is a value with the version at which it was read or written.
type Entry[T any] struct {
	Version int64
	Value   T
}

// Store holds values that encoding/json makes into objects. Cancelling a context ends an
// operation: at once in a pause, and within a second in a wait.
type Store[T any] struct {
	Retry      Retry
	ReceiptTTL time.Duration
	Feed       string // a stream that logs this store's writes, if not empty
	FeedLength int

	client, waiters redis.UniversalClient
	receipt         string
}

// New takes a second client for Wait and Follow, so that they can't use up the first one's pool.
// Give it a PoolSize of as many as may wait at once.
func New[T any](client, waiters redis.UniversalClient) *Store[T] {
	retry := Retry{30, 10 * time.Second, 5 * time.Millisecond, 250 * time.Millisecond}
	return &Store[T]{
		Retry: retry, ReceiptTTL: 10 * time.Minute, FeedLength: 100_000, client: client, waiters: waiters,
	}
}

// Once gives the store for one Create, Update or Edit that must not apply twice, as it could when
// go-redis resends after a lost reply. The receipt is a key in the entry's cluster slot. Calling
// again with the same receipt changes nothing, and succeeds.
func (s *Store[T]) Once(receipt string) *Store[T] {
	once := *s
	once.receipt = receipt
	return &once
}

// Get gives nil if there is no key.
func (s *Store[T]) Get(ctx context.Context, key string) (*Entry[T], error) {
	reply, err := call(ctx, s.client, s.begin(key), "VSTATE.GET", key)
	if reply == nil || err != nil {
		return nil, err
	}
	return decode[T](key, parse(append([]any{"OK"}, reply.([]any)...)))
}

// Pick reads some members. It gives nil if there is no key.
func (s *Store[T]) Pick(ctx context.Context, key, pointer string, more ...string) (*Picked, error) {
	picks := []Clause{Pick(pointer)}
	for _, pointer := range more {
		picks = append(picks, Pick(pointer))
	}
	args := append(Clause{"VSTATE.GET", key}, slices.Concat(picks...)...)
	reply, err := call(ctx, s.client, s.begin(key), args...)
	if reply == nil || err != nil {
		return nil, err
	}
	o := parse(append([]any{"OK"}, reply.([]any)...))
	return picked(picks, o.version, o.fetched), nil
}

// Put writes whatever the key holds. A ttl of 0 is none.
func (s *Store[T]) Put(ctx context.Context, key string, value T, ttl time.Duration) (*Entry[T], error) {
	return s.putIf(ctx, key, "ANY", value, ttl)
}

// Create gives nil if the key exists. A ttl of 0 is none.
func (s *Store[T]) Create(ctx context.Context, key string, value T, ttl time.Duration) (*Entry[T], error) {
	return s.putIf(ctx, key, "ABSENT", value, ttl)
}

func (s *Store[T]) putIf(ctx context.Context, key, witness string, value T, ttl time.Duration) (*Entry[T], error) {
	op, args := s.begin(key), []any{witness, asJSON{value}}
	if ttl != 0 {
		args = append(args, "PX", ttl.Milliseconds())
	}
	o, err := s.write(ctx, op, "CAS", args...)
	if o.applied {
		return s.read(ctx, op)
	}
	if o.status != "OK" {
		return nil, err
	}
	return &Entry[T]{o.version, value}, nil
}

// Remove deletes the entry, if there is one.
func (s *Store[T]) Remove(ctx context.Context, key string) error {
	_, err := s.write(ctx, s.begin(key), "DEL", "ANY")
	return err
}

// Update stores what change makes of the current value, calling it again whenever another writer
// was first. An error from change ends it.
func (s *Store[T]) Update(ctx context.Context, key string, change func(T) (T, error)) (*Entry[T], error) {
	op := s.begin(key)
	state, err := s.send(ctx, op, "VSTATE.CHECK", key, noVersion, "GET")
	for err == nil {
		var current *Entry[T]
		if current, err = decode[T](key, state); err != nil {
			break
		}
		// change must not see this operation's own result, so each read is followed by a look at
		// the receipt.
		if s.receipt != "" {
			if receipt, err := s.send(ctx, op, "VSTATE.CHECK", s.receipt, "ABSENT"); err != nil {
				return nil, err
			} else if receipt.status != "OK" {
				return s.read(ctx, op)
			}
		}
		var changed T
		if changed, err = change(current.Value); err != nil {
			break
		}
		state, err = s.write(ctx, op, "CAS", current.Version, asJSON{changed}, "KEEPTTL", "GET")
		switch {
		case state.applied:
			return s.read(ctx, op)
		case state.status == "OK":
			return &Entry[T]{state.version, changed}, nil
		case state.status == "STALE":
			state, err = s.catchUp(ctx, op, state)
		}
	}
	return nil, err
}

// catchUp backs off. The entry may move during a pause. If it doesn't, no payload is sent.
func (s *Store[T]) catchUp(ctx context.Context, op *attempts, known outcome) (outcome, error) {
	if paused, err := op.backOff(ctx); !paused {
		return known, err
	}
	latest, err := s.send(ctx, op, "VSTATE.CHECK", op.key, known.version, "GET")
	if latest.status == "OK" {
		return known, nil
	}
	return latest, err
}

// Edit changes members, and gives what it picks. An If that doesn't hold is a RefusedError, with
// the status UNMET.
func (s *Store[T]) Edit(ctx context.Context, key string, clauses ...Clause) (*Picked, error) {
	o, err := s.write(ctx, s.begin(key), "EDIT", append(Clause{"PRESENT"}, slices.Concat(clauses...)...)...)
	if err != nil {
		return nil, err
	}
	if o.status == "OK" || o.applied && o.status == "UNMET" {
		return picked(clauses, o.version, o.fetched), nil
	}
	return nil, &RefusedError{key, o.status}
}

// Renew sets a new TTL, and keeps the version. It is false unless the key is still at that version.
func (s *Store[T]) Renew(ctx context.Context, key string, version int64, ttl time.Duration) (bool, error) {
	o, err := s.send(ctx, s.begin(key), "VSTATE.RENEW", key, version, "PX", ttl.Milliseconds())
	return o.status == "OK", err
}

// Wait blocks while the witness and all the conditions hold, and gives nil on timeout. The witness
// is a version, "ABSENT", "PRESENT" or "ANY".
func (s *Store[T]) Wait(ctx context.Context, key string, witness any, timeout time.Duration, conditions ...Clause) (*Entry[T], error) {
	for deadline := time.Now().Add(timeout); ; {
		// To the server, 0 would mean for ever.
		ms := max(1, min(time.Until(deadline), slice).Milliseconds())
		args := append(Clause{"VSTATE.WAIT", key, witness, ms, "GET"}, slices.Concat(conditions...)...)
		reply, err := call(ctx, s.waiters, s.begin(key), args...)
		if reply != nil {
			return decode[T](key, parse(reply))
		}
		if err != nil || time.Now().After(deadline) {
			return nil, err
		}
	}
}

// Follow yields the records after the one with this id, or all for "0", and then each new one. It
// ends after yielding an error.
func (s *Store[T]) Follow(ctx context.Context, feed, after string) iter.Seq2[redis.XMessage, error] {
	return func(yield func(redis.XMessage, error) bool) {
		for {
			records, err := s.waiters.XRangeN(ctx, feed, "("+after, "+", 100).Result()
			if err == nil && len(records) == 0 {
				err = s.waiters.XRead(ctx, &redis.XReadArgs{Streams: []string{feed, after}, Count: 1, Block: slice}).Err()
			}
			if err != nil && !errors.Is(err, redis.Nil) {
				yield(redis.XMessage{}, err)
				return
			}
			for _, record := range records {
				after = record.ID
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}
