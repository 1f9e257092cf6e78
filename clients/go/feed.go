package vstate

import (
	"cmp"
	"context"
	"iter"

	"github.com/redis/go-redis/v9"
)

// Position gives the id to follow from, for a snapshot that is taken after this call.
func (s *Store[T]) Position(ctx context.Context, feed string) (string, error) {
	end, err := endOf(ctx, s.client, feed)
	return end.after, err
}

// Follow yields the records after the one with this id, and then each new one. "0" starts at the
// oldest, and "$" at the end as it is during this call. It ends after yielding an error: a GapError if records are gone.
func (s *Store[T]) Follow(ctx context.Context, feed, after string) iter.Seq2[redis.XMessage, error] {
	at := cursor{after: after, lost: unknown}
	var failure error
	if after == "$" {
		at, failure = endOf(ctx, s.client, feed)
	} else if after == beginning {
		at.lost = 0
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
		f := follower{client: spare, feed: feed, cursor: at}
		for wait := false; ; wait = true {
			records, err := f.nextPage(ctx, wait)
			if err != nil {
				yield(redis.XMessage{}, err)
				return
			}
			for _, record := range records {
				// Ranging over the sequence again goes on from here.
				at = cursorAt(record)
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}
