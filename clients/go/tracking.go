package vstate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Each listing scans the database, so a mirror that is overtaken again and again pauses for longer.
var whenOvertaken = Retry{FirstPause: 10 * time.Millisecond, LongestPause: 5 * time.Second}

const warnAt = 8

// keepCurrent makes one round after another, and gives the error that ends the mirror.
func (m *Mirror[T]) keepCurrent() error {
	ctx, first := m.life, m.store.begin(m.prefix)
	for failures, overtaken := 0, 0; ; failures++ {
		var caughtUpAt time.Time
		err := m.round(ctx, &caughtUpAt)
		if m.caughtUp {
			if failures = 0; time.Since(caughtUpAt) > whenOvertaken.LongestPause {
				overtaken = 0
			}
			m.publish(draft{}, false)
		}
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
		pause := m.store.Retry.pause(failures)
		if errors.Is(err, errOvertaken) {
			pause = whenOvertaken.pause(overtaken)
			if overtaken++; overtaken == warnAt {
				slog.Warn("vstate: a mirror can't keep up", "prefix", m.prefix, "error", err)
			}
		}
		if err := sleep(ctx, pause); err != nil {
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
func (m *Mirror[T]) round(ctx context.Context, caughtUpAt *time.Time) error {
	source, err := openSource(ctx, m.store.waiters, m.prefix, &m.pace)
	if err != nil {
		return err
	}
	defer source.close()
	listing, err := source.snapshot(ctx)
	if err != nil {
		return err
	}
	m.publish(m.differences(listing), true)
	if *caughtUpAt = time.Now(); ctx.Err() == nil && !m.hasListed() {
		close(m.ready)
	}
	var open []record
	for {
		page, err := source.await(ctx, m.store.client)
		if err == nil {
			open, err = m.apply(open, page)
		}
		if err != nil {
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
