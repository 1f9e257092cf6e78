package vstate

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
)

var errMirrorClosed = errors.New("the mirror is closed")

// Mirror is a local copy of the entries under a prefix, which any goroutine can read. Once it has
// ended, its reads give the reason. Its readers share the maps, slices and pointers in its values,
// and must not change them.
type Mirror[T any] struct {
	store    Store[T]
	prefix   string
	listener func([]MirrorChange[T], *Mirror[T]) error
	pace     pace

	life  context.Context // its cause is why the mirror has ended
	end   context.CancelCauseFunc
	ready chan struct{} // is closed after the first listing
	done  chan struct{} // is closed as the mirror's goroutine ends

	awaited atomic.Bool // someone would be given a failure

	// Only the mirror's own goroutine writes these, so it reads them without the lock.
	lock     sync.RWMutex
	held     map[string]mirrored[T]
	errors   map[string]error
	caughtUp bool
}

// mirrored keeps the payload for later changes, also if that can't be decoded.
type mirrored[T any] struct {
	raw
	entry *Entry[T]
}

// MirrorChange is what a transaction has done to a key, or what a listing found to differ.
type MirrorChange[T any] struct {
	Key   string
	Op    string    // "create", "update" or "delete", compared with what the mirror had
	Entry *Entry[T] // the new entry, or for a delete the last one; nil if there is an Err
	Cause string    // of a delete: "expired", "evicted" or "removed", or "" if a listing found it gone
	Err   error     // why the entry can't be decoded
}

// Mirror copies the entries under a prefix that the server's vstate.feeds records. It returns once
// it has caught up, and keeps the copy current until ctx ends or the mirror is closed.
//
// The listener may be nil. It is called on the mirror's goroutine, once the mirror has the changes:
// for each listing, for each transaction, and with no changes when CaughtUp turns false. An error
// from it ends the mirror.
func (s *Store[T]) Mirror(ctx context.Context, prefix string, listener func(changes []MirrorChange[T], mirror *Mirror[T]) error) (*Mirror[T], error) {
	if err := s.checkMirrorable(); err != nil {
		return nil, err
	}
	m := &Mirror[T]{
		store: *s, prefix: prefix, listener: listener, pace: pace{large: map[string]int{}},
		ready: make(chan struct{}), done: make(chan struct{}),
		held: map[string]mirrored[T]{}, errors: map[string]error{},
	}
	m.life, m.end = context.WithCancelCause(ctx)
	go func() {
		defer close(m.done)
		m.end(m.keepCurrent())
		if err := context.Cause(m.life); err != errMirrorClosed && ctx.Err() == nil && m.hasListed() && !m.awaited.Load() {
			slog.Error("vstate: a mirror has ended", "prefix", prefix, "error", err)
		}
	}()
	select {
	case <-m.ready:
	case <-m.done:
		if err := m.Wait(); err != nil && !m.hasListed() {
			return nil, err
		}
	}
	return m, nil
}

func (m *Mirror[T]) hasListed() bool {
	select {
	case <-m.ready:
		return true
	default:
		return false
	}
}

// Get gives nil if there is no key. As the store's Get does, it fails if the entry can't be decoded.
func (m *Mirror[T]) Get(key string) (*Entry[T], error) {
	m.lock.RLock()
	defer m.lock.RUnlock()
	if err := context.Cause(m.life); err != nil {
		return nil, err
	}
	return copyOf(m.held[key].entry), m.errors[key]
}

func copyOf[T any](entry *Entry[T]) *Entry[T] {
	if entry == nil {
		return nil
	}
	return new(*entry)
}

// Entries gives a new map of those that could be decoded, as they are at one instant.
func (m *Mirror[T]) Entries() (map[string]Entry[T], error) {
	return readMirror(m, func() map[string]Entry[T] {
		entries := make(map[string]Entry[T], len(m.held))
		for key, held := range m.held {
			if held.entry != nil {
				entries[key] = *held.entry
			}
		}
		return entries
	})
}

// Len counts what Entries would give.
func (m *Mirror[T]) Len() (int, error) {
	return readMirror(m, func() int { return len(m.held) - len(m.errors) })
}

// Errors gives, for each key whose entry can't be decoded, the reason.
func (m *Mirror[T]) Errors() (map[string]error, error) {
	return readMirror(m, func() map[string]error { return maps.Clone(m.errors) })
}

// CaughtUp is false from when the mirror notices a reset, a gap or a lost connection until it has
// listed again, and after its end. While it lists, it keeps its last exact state.
func (m *Mirror[T]) CaughtUp() bool {
	caughtUp, _ := readMirror(m, func() bool { return m.caughtUp })
	return caughtUp
}

func readMirror[T, R any](m *Mirror[T], read func() R) (result R, err error) {
	m.lock.RLock()
	defer m.lock.RUnlock()
	if err = context.Cause(m.life); err == nil {
		result = read()
	}
	return result, err
}

// Close ends the mirror without waiting, and gives nil. The listener may call it.
func (m *Mirror[T]) Close() error {
	m.end(errMirrorClosed)
	return nil
}

// Wait blocks until the mirror has ended, with its goroutine and its connection, so the listener
// must not call it. It gives the reason, or nil after Close.
func (m *Mirror[T]) Wait() error {
	m.awaited.Store(true)
	<-m.done
	if err := context.Cause(m.life); err != errMirrorClosed {
		return err
	}
	return nil
}
