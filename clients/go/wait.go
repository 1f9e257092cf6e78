package vstate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// Blocking calls are sent a second at a time, which is less than the default read timeout.
const slice = time.Second

// nextSlice is in milliseconds, and never 0, which to the server means for ever.
func nextSlice(deadline time.Time) int64 {
	return max(1, min(time.Until(deadline), slice).Milliseconds())
}

// Change is what ended a wait.
type Change[T any] struct {
	Key, Status string
	Entry       *Entry[T] // nil if there is no key
}

// Wait is WaitChange, but it gives the entry, and a RefusedError if there is none.
func (s *Store[T]) Wait(ctx context.Context, key string, witness any, timeout time.Duration, conditions ...Clause) (*Entry[T], error) {
	change, err := s.WaitChange(ctx, key, witness, timeout, conditions...)
	if change == nil {
		return nil, err
	}
	if change.Entry == nil {
		return nil, &RefusedError{Key: key, Status: change.Status}
	}
	return change.Entry, nil
}

// WaitChange blocks while the witness and all the conditions hold, and gives nil on timeout.
func (s *Store[T]) WaitChange(ctx context.Context, key string, witness any, timeout time.Duration, conditions ...Clause) (*Change[T], error) {
	changes, err := s.WaitAny(ctx, map[string]any{key: witness}, timeout, conditions...)
	if len(changes) == 0 {
		return nil, err
	}
	return &changes[0], nil
}

// WaitAny blocks while every key's witness and the conditions hold. It gives the changes sorted by
// key, or none on timeout.
func (s *Store[T]) WaitAny(ctx context.Context, witnesses map[string]any, timeout time.Duration, conditions ...Clause) ([]Change[T], error) {
	keys := slices.Sorted(maps.Keys(witnesses))
	if len(keys) == 0 {
		return nil, errors.New("there is no key to wait on")
	}
	args := []any{"VSTATE.MWAIT", len(keys)}
	if len(keys) == 1 {
		args = []any{"VSTATE.WAIT"}
	}
	keyAt := int8(len(args))
	for _, key := range keys {
		args = append(args, key)
	}
	for _, key := range keys {
		args = append(args, checkedWitness(witnesses[key]))
	}
	timeoutAt := len(args)
	args, err := s.encode(keys[0], append(args, nil, "GET"), conditions)
	if _, apart := shardOf(s.client, keys...); err != nil || apart != nil {
		return nil, errors.Join(err, apart)
	}
	spare, release, err := borrow(s.waiters, keys[0])
	if err != nil {
		return nil, err
	}
	defer release()
	for deadline := time.Now().Add(timeout); err == nil; {
		args[timeoutAt] = nextSlice(deadline)
		var reply any
		reply, err = call(ctx, spare, s.begin(keys[0]), keyAt, args...)
		if rows, ok := reply.([]any); ok && len(keys) == 1 {
			return s.changes([]any{append([]any{keys[0]}, rows...)})
		} else if ok {
			return s.changes(rows)
		}
		if time.Now().After(deadline) {
			break
		}
	}
	return nil, err
}

func (s *Store[T]) changes(rows []any) (changes []Change[T], err error) {
	for _, row := range rows {
		key, o := row.([]any)[0].(string), parse(row.([]any)[1:])
		entry, err := s.decode(key, o)
		if err != nil {
			return nil, err
		}
		changes = append(changes, Change[T]{key, o.status, entry})
	}
	return changes, nil
}
