package vstate

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// A part is a key, and its step of a transaction.
type part struct {
	key   string
	words []any
}

var singleCommands = []any{"CAS", "CHECK", "DEL", "EDIT", "PATCH", "RENEW"}

func (s *Store[T]) begin(key string) *attempts {
	return &attempts{Retry: s.Retry, key: key, start: time.Now()}
}

// call routes by the argument at keyAt, since a cluster client knows no module's keys. It gives
// nil for a nil reply.
func call(ctx context.Context, client redis.UniversalClient, op *attempts, keyAt int8, args ...any) (any, error) {
	for {
		cmd := redis.NewCmd(ctx, args...)
		cmd.SetFirstKeyPos(keyAt)
		err := client.Process(ctx, cmd)
		if errors.Is(err, redis.Nil) {
			return nil, nil
		}
		// The cluster client retries TRYAGAIN a few times, and its last reply may be a redirect.
		is := func(code string) bool { return redis.HasErrorPrefix(err, code) }
		if err == nil || !is("TRYAGAIN") && !is("ASK ") && !is("MOVED ") {
			return cmd.Val(), err
		}
		if _, err := op.backOff(ctx); err != nil {
			return nil, err
		}
	}
}

// send gives an outcome for each part. A single step goes as its own command: that is cheaper, and
// a DEL needs no free memory.
func (s *Store[T]) send(ctx context.Context, op *attempts, parts ...part) ([]outcome, error) {
	if only := parts[0]; len(parts) == 1 && slices.Contains(singleCommands, only.words[0]) {
		args := append([]any{"VSTATE." + only.words[0].(string), only.key}, only.words[1:]...)
		reply, err := call(ctx, s.client, op, 1, args...)
		if err != nil {
			return nil, err
		}
		return []outcome{parse(reply)}, nil
	}
	args := append(make([]any, 0, 16), "VSTATE.TXN", len(parts))
	for _, part := range parts {
		args = append(args, part.key)
	}
	for _, part := range parts {
		args = append(args, part.words...)
	}
	reply, err := call(ctx, s.client, op, 2, args...)
	if err != nil {
		return nil, err
	}
	outcomes := make([]outcome, len(parts))
	for i := range outcomes {
		outcomes[i] = parse(reply.([]any)[i+1])
	}
	return outcomes, nil
}

// receiptFor gives the receipt that the caller named, or else the store's own if a resend needs a
// guard, or nil.
func (s *Store[T]) receiptFor(key string, guard bool) *part {
	switch {
	case s.receipt != "":
		return &part{s.receipt, []any{"ONCE", s.ReceiptTTL.Milliseconds()}}
	case guard && s.ResendTTL != 0:
		return &part{beside(key, rand.Text()), []any{"ONCE", s.ResendTTL.Milliseconds()}}
	}
	return nil
}

// write adds the feed and the receipt. It is a ReceiptError if another command has left that.
func (s *Store[T]) write(ctx context.Context, op *attempts, receipt *part, parts []part) ([]outcome, error) {
	if s.Feed != "" {
		parts = append(parts, part{s.Feed, s.Log.words(s.FeedLength)})
	}
	if receipt != nil {
		parts = append(parts, *receipt)
	}
	outcomes, err := s.send(ctx, op, parts...)
	if err == nil && receipt != nil && !outcomes[len(parts)-1].ok() {
		return nil, &ReceiptError{receipt.key}
	}
	return outcomes, err
}
