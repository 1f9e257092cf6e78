package vstate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// keepCurrent makes one round after another, and gives the error that ends the mirror.
func (m *Mirror[T]) keepCurrent() error {
	ctx, first := m.life, m.store.begin(m.prefix)
	for failures := 0; ; failures++ {
		err := m.round(ctx)
		if ctx.Err() != nil || !passes(err) {
			return fmt.Errorf("can't mirror %q: %w", m.prefix, err)
		}
		if cluster, ok := m.store.waiters.(clusterClient); ok {
			cluster.ReloadState(ctx)
		}
		if !m.hasListed() {
			if _, spent := first.backOff(ctx); spent != nil {
				return fmt.Errorf("%w: %w", spent, err)
			}
			continue
		}
		if m.caughtUp {
			failures = 0
			m.publish(draft{}, false)
		}
		if err := sleep(ctx, m.store.Retry.pause(failures)); err != nil {
			return err
		}
	}
}

// passes tells whether another round may do better.
func passes(err error) bool {
	if _, answered := errors.AsType[redis.Error](err); answered {
		return slotIsMoving(err) || hasCode(err,
			"LOADING ", "CLUSTERDOWN ", "UNBLOCKED ", "READONLY ", "MASTERDOWN ", "BUSY ", "OOM ", "ERR max number of clients")
	}
	return !errors.Is(err, errNotRecorded) && !errors.Is(err, redis.ErrClosed)
}

// round lists the entries and follows their feed, until it can't be sure of them any more.
func (m *Mirror[T]) round(ctx context.Context) error {
	source, err := openSource(ctx, m.store.waiters, m.prefix, &m.pace)
	if err != nil {
		return err
	}
	defer source.close()
	listing, page, err := source.snapshot(ctx)
	if err != nil {
		return err
	}
	m.publish(m.differences(listing), true)
	if ctx.Err() == nil && !m.hasListed() {
		close(m.ready)
	}
	var open []record
	for {
		if open, err = m.apply(open, page); err != nil {
			return err
		}
		if page, err = source.await(ctx, m.store.client); err != nil {
			return err
		}
	}
}

// apply publishes the transactions that end in this page. It takes and gives the records of one
// that hasn't ended. With no listener to see each of them, only their net change is decoded.
func (m *Mirror[T]) apply(open []record, page []redis.XMessage) ([]record, error) {
	var d draft
	for _, message := range page {
		r, ok := parseRecord(message)
		if !ok {
			continue
		} else if r.op == "reset" {
			return nil, errReset
		}
		if strings.HasPrefix(r.key, m.prefix) {
			open = append(open, r)
		}
		if !r.last {
			continue
		}
		if err := errors.Join(m.life.Err(), m.stage(&d, open)); err != nil {
			return nil, err
		}
		if open = nil; m.listener != nil {
			m.publish(d, true)
			d = draft{}
		}
	}
	m.publish(d, true)
	return open, nil
}
