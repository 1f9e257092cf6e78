package vstate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// Confirm says how many replicas must have a write, and within what time, or else it gives an
// UnconfirmedError. The zero value asks for none.
type Confirm struct {
	Replicas int
	Timeout  time.Duration
}

// As many as go-redis makes by default.
const resends = 3

func unconfirmed(err error) bool {
	_, is := errors.AsType[*UnconfirmedError](err)
	return is
}

// sendConfirmed keeps one connection, since WAIT covers only what that has written. It has to
// resend by itself, as go-redis can't on such a connection.
func (s *Store[T]) sendConfirmed(ctx context.Context, op *attempts, session *session, parts []part) ([]outcome, error) {
	spare, release, err := borrow(s.waiters, parts[0].key)
	if err != nil {
		return nil, err
	}
	defer release()
	for lost := 0; ; {
		outcomes, err := s.sendAndAwait(ctx, spare, op, session, parts)
		_, answered := errors.AsType[redis.Error](err)
		switch {
		case outcomes != nil || ctx.Err() != nil:
			return outcomes, err
		case slotIsMoving(err):
		case answered && !hasCode(err, "READONLY ") || lost == resends:
			return nil, err
		default:
			lost++
		}
		if cluster, ok := spare.(*redis.ClusterClient); ok && !hasCode(err, "TRYAGAIN ") {
			cluster.ReloadState(ctx)
		}
		if _, gaveUp := op.backOff(ctx); gaveUp != nil && lost > 0 {
			// Giving up would say that nothing was written.
			return nil, err
		} else if gaveUp != nil {
			return nil, gaveUp
		}
	}
}

func (s *Store[T]) sendAndAwait(
	ctx context.Context, spare redis.UniversalClient, op *attempts, session *session, parts []part,
) ([]outcome, error) {
	conn, err := connectionTo(ctx, spare, parts[0].key)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	reply, err := conn.Do(ctx, txnArguments(parts)...).Result()
	if err != nil {
		return nil, err
	}
	outcomes, err := session.hear(parseTxn(reply), nil)
	if err == nil && (allOK(outcomes) || slices.ContainsFunc(outcomes, outcome.appliedBefore)) {
		err = s.Confirm.await(ctx, conn, op.key)
	}
	return outcomes, err
}

// await also covers the first send of a replay, since a replay writes to its session.
func (c Confirm) await(ctx context.Context, conn *redis.Conn, key string) (err error) {
	deadline := time.Now().Add(c.Timeout)
	for err == nil {
		var have int
		if have, err = conn.Do(ctx, "WAIT", c.Replicas, nextSlice(deadline)).Int(); have >= c.Replicas {
			return nil
		} else if time.Now().After(deadline) {
			break
		} else if err == nil {
			err = ctx.Err()
		}
	}
	return &UnconfirmedError{key, err}
}
