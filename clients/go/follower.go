package vstate

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const (
	oldest, beginning = "0", "0-0"
	unknown           = -1

	firstPage, longestPage, pageBytes = 8, 1000, 4 << 20
)

// A pageSize is how many records or entries to ask for, so that a reply has about pageBytes at most.
type pageSize int

func (p pageSize) count() int { return cmp.Or(int(p), firstPage) }

// learn takes what the last page had. Only a full one lets the next grow.
func (p *pageSize) learn(items, bytes int) {
	if items > 0 {
		fitting := pageBytes / max(1, bytes/items)
		*p = pageSize(max(1, min(fitting, longestPage, max(p.count(), 4*items))))
	}
}

// A feed is trimmed from its oldest end, so a follower misses nothing while its anchor, the last
// record that it read, is still there. Without one, the number of lost records must stay as it is.
type cursor struct {
	after  string
	anchor *[3]any // nil if the record wasn't seen
	lost   int64
}

// cursorAt keeps enough of the record to tell it from another that gets its id after a failover.
func cursorAt(record redis.XMessage) cursor {
	return cursor{record.ID, &[3]any{record.Values["key"], record.Values["op"], record.Values["version"]}, unknown}
}

// extent gives the id that the feed gave last, how many records it has lost, and its last record.
func extent(ctx context.Context, client redis.Cmdable, feed string) (string, int64, redis.XMessage, error) {
	info, err := client.XInfoStream(ctx, feed).Result()
	if redis.HasErrorPrefix(err, "no such key") {
		return beginning, 0, redis.XMessage{}, nil
	} else if err != nil {
		return "", 0, redis.XMessage{}, err
	}
	return info.LastGeneratedID, info.EntriesAdded - info.Length, info.LastEntry, nil
}

func endOf(ctx context.Context, client redis.Cmdable, feed string) (cursor, error) {
	last, lost, record, err := extent(ctx, client, feed)
	if err == nil && record.ID == last {
		return cursorAt(record), nil
	}
	return cursor{after: last, lost: lost}, err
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

// A follower reads a feed in pages, and notices a gap.
type follower struct {
	client redis.Cmdable
	feed   string
	cursor
	page pageSize
}

// nextPage waits a slice of time for a record, if it may. The first call must not: until a cursor
// without an anchor has been checked, it doesn't know how many records were lost before it.
func (f *follower) nextPage(ctx context.Context, wait bool) ([]redis.XMessage, error) {
	if err := f.findStart(ctx); err != nil {
		return nil, err
	}
	records, anchor, err := f.read(ctx, wait)
	if err == nil {
		err = f.ruleOutGap(ctx, anchor)
	}
	if err != nil || len(records) == 0 {
		return nil, err
	}
	bytes := 0
	for _, record := range records {
		for name, value := range record.Values {
			text, _ := value.(string)
			bytes += len(name) + len(text)
		}
	}
	f.page.learn(len(records), bytes)
	f.cursor = cursorAt(records[len(records)-1])
	return records, nil
}

// read asks for the anchor after the records, since XREAD doesn't tell of a gap.
func (f *follower) read(ctx context.Context, wait bool) (records, anchor []redis.XMessage, err error) {
	args := &redis.XReadArgs{Streams: []string{f.feed, f.after}, Count: int64(f.page.count()), Block: -1}
	if wait {
		args.Block = slice
	}
	var page *redis.XStreamSliceCmd
	var check *redis.XMessageSliceCmd
	ask := func(client redis.Cmdable) error {
		if page = client.XRead(ctx, args); unlessNil(page.Err()) != nil {
			return page.Err()
		}
		check = client.XRangeN(ctx, f.feed, f.after, f.after, 1)
		return nil
	}
	// A pipeline saves a round trip, but a cluster client may retry its commands out of order.
	if conn, ok := f.client.(*redis.Conn); ok {
		_, err = conn.Pipelined(ctx, func(pipe redis.Pipeliner) error { return ask(pipe) })
	} else {
		err = ask(f.client)
	}
	if err := unlessNil(err); err != nil {
		return nil, nil, err
	}
	for _, stream := range page.Val() {
		records = stream.Messages
	}
	return records, check.Val(), check.Err()
}

func unlessNil(err error) error {
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}

// findStart makes an id of a time, for which it takes the last record before it.
func (f *follower) findStart(ctx context.Context) (err error) {
	if f.after != oldest && !strings.Contains(f.after, "-") {
		var earlier []redis.XMessage
		earlier, err = f.client.XRevRangeN(ctx, f.feed, f.after+"-0", "-", 1).Result()
		if f.cursor = (cursor{after: beginning}); len(earlier) > 0 {
			f.cursor = cursorAt(earlier[0])
		}
	}
	return err
}

func (f *follower) ruleOutGap(ctx context.Context, anchor []redis.XMessage) error {
	if len(anchor) > 0 && anchor[0].ID == f.after {
		found := cursorAt(anchor[0])
		if f.anchor != nil && *f.anchor != *found.anchor {
			return &GapError{f.feed, f.after}
		}
		f.cursor = found
		return nil
	}
	last, lost, _, err := extent(ctx, f.client, f.feed)
	if err != nil {
		return err
	}
	if last == f.after || f.lost == unknown && f.after == oldest {
		f.lost = lost
	}
	if lost != f.lost {
		return &GapError{f.feed, f.after}
	}
	return nil
}
