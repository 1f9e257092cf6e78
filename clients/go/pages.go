package vstate

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A cursor is a place in a feed. Its mark tells the record there from another that gets the same id
// after a failover.
type cursor struct {
	after string
	mark  [3]any
}

func cursorAt(record redis.XMessage) cursor {
	return cursor{record.ID, [3]any{record.Values["key"], record.Values["op"], record.Values["version"]}}
}

func compareIDs(a, b string) int {
	numbers := func(id string) (ms, sequence uint64) {
		first, second, _ := strings.Cut(id, "-")
		ms, _ = strconv.ParseUint(first, 10, 64)
		sequence, _ = strconv.ParseUint(second, 10, 64)
		return ms, sequence
	}
	aMs, aSequence := numbers(a)
	bMs, bSequence := numbers(b)
	return cmp.Or(cmp.Compare(aMs, bMs), cmp.Compare(aSequence, bSequence))
}

// pages reads a mirror's feed. That is trimmed from its oldest end, so nothing is missed while the
// last record that was read is still there.
type pages struct {
	conn *redis.Conn
	feed string
	cursor
	pace *pace
}

func (p *pages) end(ctx context.Context) (cursor, error) {
	info, err := p.conn.XInfoStream(ctx, p.feed).Result()
	if redis.HasErrorPrefix(err, "no such key") {
		return cursor{after: beginning}, nil
	} else if err != nil {
		return cursor{}, err
	}
	return cursor{info.LastGeneratedID, cursorAt(info.LastEntry).mark}, nil
}

// nextPage waits a slice of time for a record, if it may.
func (p *pages) nextPage(ctx context.Context, wait bool) ([]redis.XMessage, error) {
	records, anchor, err := p.read(ctx, wait)
	if err == nil {
		err = p.ruleOutGap(ctx, anchor, len(records) == 0)
	}
	if err != nil {
		return nil, err
	}
	largest := 0
	for _, record := range records {
		bytes := 0
		for _, value := range record.Values {
			text, _ := value.(string)
			bytes += len(text)
		}
		largest, p.cursor = max(largest, bytes), cursorAt(record)
	}
	p.pace.learn(len(records), largest)
	return records, nil
}

// read asks for the record at the cursor after the later ones, since XREAD doesn't tell of a gap.
func (p *pages) read(ctx context.Context, wait bool) (records, anchor []redis.XMessage, err error) {
	args := &redis.XReadArgs{Streams: []string{p.feed, p.after}, Count: int64(p.pace.count()), Block: -1}
	if wait {
		args.Block = slice
	}
	pipe := p.conn.Pipeline()
	later, check := pipe.XRead(ctx, args), pipe.XRangeN(ctx, p.feed, p.after, p.after, 1)
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return nil, nil, err
	}
	for _, stream := range later.Val() {
		records = stream.Messages
	}
	return records, check.Val(), check.Err()
}

func (p *pages) ruleOutGap(ctx context.Context, anchor []redis.XMessage, idle bool) error {
	if len(anchor) > 0 && cursorAt(anchor[0]) == p.cursor {
		return nil
	}
	if len(anchor) == 0 && idle {
		if end, err := p.end(ctx); err != nil || end.after == p.after {
			return err
		}
	}
	return &GapError{p.feed, p.after}
}
