package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"vstate"
)

// A mirrorError is a failure of Mirror or Wait, of whatever kind.
type mirrorError struct {
	error
	dead bool
}

func (e *mirrorError) ending() object {
	if e.dead {
		return object{"error": e.Error(), "dead": true}
	}
	return object{"error": e.Error()}
}

// Unlike an account, it can't have text for its balance.
type strictAccount struct {
	ID      int64 `json:"id"`
	Balance int64 `json:"balance"`
}

type mirrorCall[T any] struct {
	*call
	show     func(T) any
	mirror   atomic.Pointer[vstate.Mirror[T]]
	verdicts chan error // for a listener that holds
	sending  sync.Mutex
}

func mirror[T any](ctx context.Context, base *call, store *vstate.Store[T], show func(T) any) error {
	c := &mirrorCall[T]{call: base, show: show, verdicts: make(chan error, 1000)}
	var listener func([]vstate.MirrorChange[T], *vstate.Mirror[T]) error
	if c.request.Listen {
		listener = c.listen
	}
	go c.obey()
	m, err := store.Mirror(ctx, c.request.Key, listener)
	if err == nil {
		c.mirror.Store(m)
		c.send(object{"ready": true})
		err = m.Wait()
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &mirrorError{err, m != nil && c.state()["dead"] != nil}
}

func (c *mirrorCall[T]) send(line object) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.out.Encode(line)
}

func (c *mirrorCall[T]) obey() {
	defer close(c.verdicts)
	for {
		var line struct{ Ask, Go, Throw, Close bool }
		switch _ = c.in.Decode(&line); {
		case line.Ask:
			c.send(c.state())
		case line.Go:
			c.verdicts <- nil
		case line.Throw:
			c.verdicts <- errors.New("the listener threw")
		case line.Close:
			_ = c.mirror.Load().Close()
			return
		default:
			c.cancel()
			return
		}
	}
}

func (c *mirrorCall[T]) listen(changes []vstate.MirrorChange[T], m *vstate.Mirror[T]) error {
	c.mirror.Store(m)
	shown, _ := each(changes, nil, func(change vstate.MirrorChange[T]) any {
		all := object{"key": change.Key, "op": change.Op, "version": nil, "value": nil, "cause": nil, "error": nil}
		if change.Entry != nil {
			maps.Copy(all, c.showEntry(*change.Entry))
		}
		if change.Cause != "" {
			all["cause"] = change.Cause
		}
		if change.Err != nil {
			all["error"] = change.Err.Error()
		}
		return all
	})
	size, _ := m.Len()
	c.send(object{"changes": shown, "caughtUp": m.CaughtUp(), "size": size})
	if c.request.Hold {
		return <-c.verdicts
	}
	return nil
}

func (c *mirrorCall[T]) showEntry(entry vstate.Entry[T]) object {
	return object{"version": strconv.FormatInt(entry.Version, 10), "value": c.show(entry.Value)}
}

func (c *mirrorCall[T]) state() object {
	m := c.mirror.Load()
	caughtUp := m.CaughtUp()
	entries, err := m.Entries()
	if err != nil {
		return object{"dead": err.Error()}
	}
	shown := object{}
	for key, entry := range entries {
		shown[key] = c.showEntry(entry)
	}
	failures, _ := m.Errors()
	return object{"entries": shown, "errors": append([]string{}, slices.Sorted(maps.Keys(failures))...), "caughtUp": caughtUp}
}
