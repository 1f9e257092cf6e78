package vstate

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/redis/go-redis/v9"
)

const (
	oldest, beginning = "0", "0-0"
	page              = 100
	unknown           = -1
)

// Position gives the id to follow from, for a snapshot that is taken after this call.
func (s *Store[T]) Position(ctx context.Context, feed string) (string, error) {
	last, _, err := extent(ctx, s.client, feed)
	return last, err
}

// Follow yields the records after the one with this id, and then each new one. "0" starts at the
// oldest, and "$" at the end as it is during this call. It ends after yielding an error: a GapError if records are gone.
func (s *Store[T]) Follow(ctx context.Context, feed, after string) iter.Seq2[redis.XMessage, error] {
	lost := int64(unknown)
	var failure error
	if after == "$" {
		after, lost, failure = extent(ctx, s.client, feed)
	} else if after == beginning {
		lost = 0
	}
	return func(yield func(redis.XMessage, error) bool) {
		spare, release, err := borrow(s.waiters, feed)
		if err == nil {
			defer release()
		}
		if err := cmp.Or(failure, err); err != nil {
			yield(redis.XMessage{}, err)
			return
		}
		f := follower{spare, feed, after, lost}
		for {
			records, err := f.nextPage(ctx)
			if err != nil {
				yield(redis.XMessage{}, err)
				return
			}
			for _, record := range records {
				// Ranging over the sequence again goes on from here.
				after, lost = record.ID, unknown
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

// extent gives the id that the feed gave last, and how many records it has lost.
func extent(ctx context.Context, client redis.UniversalClient, feed string) (string, int64, error) {
	info, err := client.XInfoStream(ctx, feed).Result()
	if redis.HasErrorPrefix(err, "no such key") {
		return beginning, 0, nil
	} else if err != nil {
		return "", 0, err
	}
	return info.LastGeneratedID, info.EntriesAdded - info.Length, nil
}

// A feed is trimmed from its oldest end, so a follower misses nothing while the last record that
// it read is still there. Without such a record, the number of lost ones must stay as it is.
type follower struct {
	client      redis.UniversalClient
	feed, after string
	lost        int64
}

// nextPage gives no record if it had to wait.
func (f *follower) nextPage(ctx context.Context) (records []redis.XMessage, err error) {
	if err := f.findStart(ctx); err != nil {
		return nil, err
	}
	if records, err = f.client.XRangeN(ctx, f.feed, f.after, "+", page).Result(); err != nil {
		return nil, err
	}
	if len(records) > 0 && records[0].ID == f.after {
		records, f.lost = records[1:], unknown
	} else if err := f.ruleOutGap(ctx); err != nil {
		return nil, err
	}
	if len(records) > 0 {
		f.after, f.lost = records[len(records)-1].ID, unknown
		return records, nil
	}
	// XREAD only waits: it doesn't tell of a gap.
	err = f.client.XRead(ctx, &redis.XReadArgs{Streams: []string{f.feed, f.after}, Count: 1, Block: slice}).Err()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return nil, err
}

// findStart makes an id of a time, for which it takes the last record before it.
func (f *follower) findStart(ctx context.Context) (err error) {
	if f.after != oldest && !strings.Contains(f.after, "-") {
		var earlier []redis.XMessage
		earlier, err = f.client.XRevRangeN(ctx, f.feed, f.after+"-0", "-", 1).Result()
		if f.after, f.lost = beginning, 0; len(earlier) > 0 {
			f.after, f.lost = earlier[0].ID, unknown
		}
	}
	return err
}

func (f *follower) ruleOutGap(ctx context.Context) error {
	last, lost, err := extent(ctx, f.client, f.feed)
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
