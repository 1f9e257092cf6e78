package vstate

import (
	"context"
	"errors"
	"slices"
	"strings"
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

// hasCode tells whether the server has answered with one of these errors.
func hasCode(err error, codes ...string) bool {
	reply, ok := errors.AsType[redis.Error](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(reply.Error(), code) })
}

// The cluster client retries TRYAGAIN a few times, and its last reply may be a redirect.
func slotIsMoving(err error) bool { return hasCode(err, "TRYAGAIN ", "ASK ", "MOVED ") }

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
		if err == nil || !slotIsMoving(err) {
			return cmd.Val(), err
		}
		if _, err := op.backOff(ctx); err != nil {
			return nil, err
		}
	}
}

// send gives an outcome for each part. A single step goes as its own command: that is cheaper, and
// a DEL needs no free memory.
func send(ctx context.Context, client redis.UniversalClient, op *attempts, parts ...part) ([]outcome, error) {
	if only := parts[0]; len(parts) == 1 && slices.Contains(singleCommands, only.words[0]) {
		args := append([]any{"VSTATE." + only.words[0].(string), only.key}, only.words[1:]...)
		reply, err := call(ctx, client, op, 1, args...)
		if err != nil {
			return nil, err
		}
		return []outcome{parse(reply)}, nil
	}
	reply, err := call(ctx, client, op, 2, txnArguments(parts)...)
	if err != nil {
		return nil, err
	}
	return parseTxn(reply), nil
}

func txnArguments(parts []part) []any {
	args := append(make([]any, 0, 20), "VSTATE.TXN", len(parts))
	for _, part := range parts {
		args = append(args, part.key)
	}
	for _, part := range parts {
		args = append(args, part.words...)
	}
	return args
}

// write sends the steps, and after them the feed's and the named receipt's, if there are those. It
// is a ReceiptError if another command has left that receipt. An UnconfirmedError comes with the
// outcomes.
func (s *Store[T]) write(ctx context.Context, op *attempts, parts []part, log, receipt *part) (outcomes []outcome, err error) {
	needsNoMemory := len(parts) == 1 && (parts[0].words[0] == "DEL" || parts[0].words[0] == "RENEW")
	for _, last := range []*part{log, receipt} {
		if last != nil {
			parts, needsNoMemory = append(parts, *last), false
		}
	}
	if err := errors.Join(s.checkSettings(), s.checkShards(parts)); err != nil {
		return nil, err
	}
	if s.ResendTTL == 0 {
		outcomes, err = send(ctx, s.client, op, parts...)
	} else if outcomes, err = s.guarded(ctx, op, parts); outcomes == nil && needsNoMemory && hasCode(err, "OOM ") {
		// There is no room for a receipt, and a removal is how room is made.
		full := err
		if outcomes, err = send(ctx, s.client, op, parts...); err == nil && outcomes[0].ok() && s.Confirm != (Confirm{}) {
			err = &UnconfirmedError{op.key, full}
		}
	}
	if outcomes != nil && receipt != nil && outcomes[len(parts)-1].status == "EXISTS" {
		return nil, &ReceiptError{receipt.key}
	}
	return outcomes, err
}

func (s *Store[T]) checkShards(parts []part) error {
	if _, ring := s.client.(ringClient); !ring {
		return nil
	}
	keys := make([]string, len(parts))
	for i, part := range parts {
		keys[i] = part.key
	}
	_, err := shardOf(s.client, keys...)
	return err
}
