package vstate

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

var errOvertaken = errors.New("has lost records before the mirror read them: if that goes on, give it a larger size in its rule in vstate.feeds")

// A cursor is a place in a feed. Its mark tells the record there from another that gets the same id
// after a failover.
type cursor struct {
	after string
	mark  [3]any
}

func cursorAt(record redis.XMessage) cursor {
	return cursor{record.ID, [3]any{record.Values["key"], record.Values["op"], record.Values["version"]}}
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

// nextPage reads up to an id. Without one, it waits a slice of time for a record.
func (p *pages) nextPage(ctx context.Context, until string) ([]redis.XMessage, error) {
	records, anchor, err := p.read(ctx, until)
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

// read asks for the record at the cursor after the later ones, since only that tells of a gap.
func (p *pages) read(ctx context.Context, until string) (records, anchor []redis.XMessage, err error) {
	pipe, count := p.conn.Pipeline(), int64(p.pace.count())
	var later redis.Cmder
	if until == "" {
		later = pipe.XRead(ctx, &redis.XReadArgs{Streams: []string{p.feed, p.after}, Count: count, Block: slice})
	} else {
		later = pipe.XRangeN(ctx, p.feed, "("+p.after, until, count)
	}
	check := pipe.XRangeN(ctx, p.feed, p.after, p.after, 1)
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return nil, nil, err
	}
	if ranged, ok := later.(*redis.XMessageSliceCmd); ok {
		records = ranged.Val()
	} else if streams := later.(*redis.XStreamSliceCmd).Val(); len(streams) > 0 {
		records = streams[0].Messages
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
	return p.overtaken()
}

func (p *pages) overtaken() error { return fmt.Errorf("the stream %q %w", p.feed, errOvertaken) }
