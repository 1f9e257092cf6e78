package vstate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// noVersion matches nothing, so a CHECK with it reads. Unlike GET that tells a malformed entry,
// and gives a legacy entry's digest, which moves when an old client writes.
const noVersion = -1

// RefusedError has the status MISSING, MALFORMED or UNMET, so a retry can't help.
type RefusedError struct{ Key, Status string }

func (e *RefusedError) Error() string { return fmt.Sprintf("can't use %q: it is %s", e.Key, e.Status) }

type outcome struct {
	status  string
	version int64
	fetched any
	applied bool // an earlier call has left the receipt
}

func parse(reply any) outcome {
	parts := append(reply.([]any), nil)
	version, _ := parts[1].(string)
	number, _ := strconv.ParseInt(version, 10, 64)
	return outcome{status: parts[0].(string), version: number, fetched: parts[2]}
}

func decode[T any](key string, o outcome) (*Entry[T], error) {
	payload, found := o.fetched.(string)
	if !found || o.status == "MALFORMED" {
		return nil, &RefusedError{key, o.status}
	}
	entry := &Entry[T]{Version: o.version}
	if err := json.Unmarshal([]byte(payload), &entry.Value); err != nil {
		return nil, fmt.Errorf("can't decode %q: %w", key, err)
	}
	return entry, nil
}

func (s *Store[T]) begin(key string) *attempts {
	return &attempts{Retry: s.Retry, key: key, start: time.Now()}
}

// call gives nil for a nil reply.
func call(ctx context.Context, client redis.UniversalClient, op *attempts, args ...any) (any, error) {
	for {
		cmd := redis.NewCmd(ctx, args...)
		// A cluster client would take a transaction's number of keys for its key.
		if args[0] == "VSTATE.TXN" {
			cmd.SetFirstKeyPos(2)
		}
		err := client.Process(ctx, cmd)
		if errors.Is(err, redis.Nil) {
			return nil, nil
		}
		// The cluster client retries TRYAGAIN a few times, and its last reply may be a redirect.
		is := func(code string) bool { return redis.HasErrorPrefix(err, code) }
		if !is("TRYAGAIN") && !is("ASK ") && !is("MOVED ") {
			return cmd.Val(), err
		}
		if _, err := op.backOff(ctx); err != nil {
			return nil, err
		}
	}
}

// send runs a command that replies with an outcome.
func (s *Store[T]) send(ctx context.Context, op *attempts, args ...any) (outcome, error) {
	reply, err := call(ctx, s.client, op, args...)
	if err != nil {
		return outcome{}, err
	}
	return parse(reply), nil
}

func (s *Store[T]) read(ctx context.Context, op *attempts) (*Entry[T], error) {
	o, err := s.send(ctx, op, "VSTATE.CHECK", op.key, noVersion, "GET")
	if err != nil {
		return nil, err
	}
	return decode[T](op.key, o)
}

// write runs one step, in a transaction if there is a feed or a receipt.
func (s *Store[T]) write(ctx context.Context, op *attempts, name string, args ...any) (outcome, error) {
	keys, steps := []any{op.key}, append([]any{name}, args...)
	if s.Feed != "" {
		keys, steps = append(keys, s.Feed), append(steps, "LOG", "MAXLEN", "~", s.FeedLength, "NEW")
	}
	if s.receipt != "" {
		keys, steps = append(keys, s.receipt), append(steps, "ONCE", s.ReceiptTTL.Milliseconds())
	}
	if len(keys) == 1 {
		return s.send(ctx, op, append([]any{"VSTATE." + name, op.key}, args...)...)
	}
	reply, err := call(ctx, s.client, op, slices.Concat([]any{"VSTATE.TXN", len(keys)}, keys, steps)...)
	if err != nil {
		return outcome{}, err
	}
	outcomes := reply.([]any)[1:]
	o := parse(outcomes[0])
	o.applied = s.receipt != "" && parse(outcomes[len(outcomes)-1]).status == "EXISTS"
	return o, nil
}
