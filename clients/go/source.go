package vstate

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	receiptMark = "@vstate-receipt:"
	replayEvery = 10 * time.Millisecond
)

var (
	errNotRecorded = errors.New("the server doesn't record this prefix: it needs a rule in the config vstate.feeds")
	errOtherFeed   = errors.New("the prefix has another feed now")
	errNoStream    = errors.New("the server hadn't begun the feed")
	errOtherServer = errors.New("the client has gone on to another server")
)

// A source is one connection to the primary of a recorded prefix. It never reconnects, so a listing
// and the records after it are from one server.
type source struct {
	pages
	prefix  string
	checked time.Time // when the server last named the feed
	close   func()
}

func (s *Store[T]) checkMirrorable() error {
	if _, ring := s.waiters.(ringClient); ring {
		return errors.New("a Ring can't be mirrored, since it moves keys between its shards: use a store on one shard's client")
	} else if optionsOf(s.waiters) == nil {
		return errors.New("a mirror needs a client whose options it can copy: pass New a second one")
	}
	return nil
}

// openSource makes a client of its own. A shared pool would keep the connection after a failover,
// and couldn't close it in the middle of a wait.
func openSource(ctx context.Context, model redis.UniversalClient, prefix string, pace *pace) (_ *source, err error) {
	primary, _ := model.(singleClient)
	if cluster, ok := model.(clusterClient); ok {
		if primary, err = cluster.MasterForKey(ctx, prefix); err != nil {
			return nil, err
		}
	}
	options := spareOptions(*primary.Options())
	options.PoolSize, options.MaxRetries = 1, -1
	client := redis.NewClient(options)
	hangUp := sync.OnceFunc(func() { _ = client.Close() })
	stop := context.AfterFunc(ctx, hangUp)
	return &source{pages: pages{conn: client.Conn(), pace: pace}, prefix: prefix, close: func() { stop(); hangUp() }}, nil
}

// checkRule learns the feed's name, or makes sure that it is still the same.
func (s *source) checkRule(ctx context.Context) error {
	feed, err := s.conn.Do(ctx, "VSTATE.FEED", s.prefix).Text()
	switch {
	case errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "unknown command"):
		return errNotRecorded
	case err != nil:
		return err
	case !s.checked.IsZero() && feed != s.feed:
		return errOtherFeed
	}
	s.feed, s.checked = feed, time.Now()
	return nil
}

// snapshot gives the entries as they were at the cursor.
func (s *source) snapshot(ctx context.Context) (entries map[string]raw, err error) {
	if err = s.checkRule(ctx); err != nil {
		return nil, err
	}
	if s.cursor, err = s.end(ctx); err != nil {
		return nil, err
	}
	entries = map[string]raw{}
	if err = s.list(ctx, entries); err != nil {
		return nil, err
	}
	// Keys may have begun to leave the slot meanwhile.
	if err = s.checkRule(ctx); err != nil || s.after != beginning || len(entries) == 0 {
		return entries, err
	}
	// The server begins the feed in a moment, and waiting for that spares the bounds on retries.
	if _, err = s.nextPage(ctx, ""); err == nil || errors.Is(err, errOvertaken) {
		err = errNoStream
	}
	return nil, err
}

// list reads each key as of some moment, and the records up to its end make that exact. It replays
// them as it goes, since the stream may not hold them all.
func (s *source) list(ctx context.Context, entries map[string]raw) (err error) {
	var keys []string
	var cursor uint64
	pace, replayed := *s.pace, time.Now()
	for begun := false; !begun || cursor != 0 || len(keys) > 0; begun = true {
		if count := min(len(keys), pace.count()); count > 0 {
			keys, err = keys[count:], s.fetch(ctx, keys[:count], entries, &pace)
		} else {
			keys, cursor, err = s.conn.ScanType(ctx, cursor, globEscaper.Replace(s.prefix)+"*", scanCount, "string").Result()
		}
		if err == nil && time.Since(replayed) >= replayEvery {
			err = s.replayToEnd(ctx, entries)
			replayed = time.Now()
		}
		if err != nil {
			return err
		}
	}
	return s.replayToEnd(ctx, entries)
}

func (s *source) fetch(ctx context.Context, keys []string, entries map[string]raw, pace *pace) error {
	command, largest := []any{"VSTATE.MGET"}, 0
	for _, key := range keys {
		command = append(command, key)
	}
	replies, err := s.conn.Do(ctx, command...).Slice()
	for i, reply := range replies {
		found := parseFound(reply)
		payload, _ := found.fetched.(string)
		if largest = max(largest, len(payload)); found.ok() && (found.number() > 0 || !strings.HasPrefix(payload, receiptMark)) {
			entries[keys[i]] = raw{found.reported, payload}
		}
	}
	pace.learn(len(replies), largest)
	return err
}

// replayToEnd skips changes that don't fit: the listing has them or will, or a later record replaces
// the entry.
func (s *source) replayToEnd(ctx context.Context, entries map[string]raw) error {
	end, err := s.end(ctx)
	for err == nil && s.after != end.after {
		var page []redis.XMessage
		if page, err = s.nextPage(ctx, end.after); err == nil && len(page) == 0 {
			return s.overtaken()
		}
		for _, message := range page {
			r, ok := parseRecord(message)
			if ok && r.op == "reset" {
				return errReset
			} else if !ok || !strings.HasPrefix(r.key, s.prefix) {
				continue
			}
			if after, fits := r.applyTo(entries[r.key]); fits && after.exists() {
				entries[r.key] = after
			} else if fits {
				delete(entries, r.key)
			}
		}
	}
	return err
}

// await gives the next records, or none after a slice of time.
func (s *source) await(ctx context.Context, client redis.UniversalClient) ([]redis.XMessage, error) {
	page, err := s.nextPage(ctx, "")
	if err == nil && (len(page) == 0 || time.Since(s.checked) > slice) {
		err = s.checkRule(ctx)
	}
	if err != nil || len(page) > 0 {
		return page, err
	}
	return s.checkServer(ctx, client)
}

// checkServer makes sure that the store's client sees no record which this connection lacks. A
// primary that Sentinel has replaced goes on answering, and only seems idle.
func (s *source) checkServer(ctx context.Context, client redis.UniversalClient) ([]redis.XMessage, error) {
	brief, cancel := context.WithTimeout(ctx, slice)
	defer cancel()
	err := client.XRead(brief, &redis.XReadArgs{Streams: []string{s.feed, s.after}, Count: 1, Block: -1}).Err()
	if errors.Is(err, redis.ErrClosed) {
		return nil, err
	} else if err != nil {
		return nil, nil
	}
	page, err := s.nextPage(ctx, "+")
	if err == nil && len(page) == 0 {
		err = errOtherServer
	}
	return page, err
}
