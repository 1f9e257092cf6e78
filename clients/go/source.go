package vstate

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const receiptMark = "@vstate-receipt:"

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

// snapshot gives the entries as they were at one instant, and the records after it that it has read.
func (s *source) snapshot(ctx context.Context) (entries map[string]raw, later []redis.XMessage, err error) {
	if err = s.checkRule(ctx); err != nil {
		return nil, nil, err
	}
	if s.cursor, err = s.end(ctx); err != nil {
		return nil, nil, err
	}
	if entries, err = s.list(ctx); err != nil {
		return nil, nil, err
	}
	// Keys may have begun to leave the slot meanwhile.
	if err = s.checkRule(ctx); err != nil {
		return nil, nil, err
	}
	end, err := s.end(ctx)
	if err != nil {
		return nil, nil, err
	}
	if s.after != beginning {
		later, err = s.replay(ctx, entries, end.after)
		return entries, later, err
	}
	if len(entries) == 0 && end.after == beginning {
		return entries, nil, nil
	}
	// The server begins the feed in a moment, and waiting for that spares the bounds on retries.
	_, err = s.nextPage(ctx, true)
	return nil, nil, cmp.Or(err, errNoStream)
}

// list gives each entry as it was at some time during the call.
func (s *source) list(ctx context.Context) (map[string]raw, error) {
	entries, command := map[string]raw{}, []any{"VSTATE.MGET"}
	count := s.pace.count()
	fetch := func() error {
		replies, err := s.conn.Do(ctx, command...).Slice()
		largest := 0
		for i, reply := range replies {
			found := parseFound(reply)
			payload, _ := found.fetched.(string)
			if largest = max(largest, len(payload)); found.ok() && (found.number() > 0 || !strings.HasPrefix(payload, receiptMark)) {
				entries[command[1+i].(string)] = raw{found.reported, payload}
			}
		}
		s.pace.learn(len(replies), largest)
		command, count = command[:1], s.pace.count()
		return err
	}
	scan := scanStrings(ctx, s.conn, s.prefix)
	for key := range scan.Vals(ctx) {
		if command = append(command, key); len(command) > count {
			if err := fetch(); err != nil {
				return nil, err
			}
		}
	}
	if scan.Err() != nil || len(command) == 1 {
		return entries, scan.Err()
	}
	return entries, fetch()
}

// replay brings a listing to the record with the id end. Changes that don't fit are skipped: the
// listing has them already, or a later record replaces the entry.
func (s *source) replay(ctx context.Context, entries map[string]raw, end string) (later []redis.XMessage, err error) {
	for {
		page, err := s.nextPage(ctx, false)
		if err != nil {
			return nil, err
		}
		for i, message := range page {
			if compareIDs(message.ID, end) > 0 {
				return page[i:], nil
			}
			r, ok := parseRecord(message)
			if ok && r.op == "reset" {
				return nil, errReset
			} else if !ok || !strings.HasPrefix(r.key, s.prefix) {
				continue
			}
			if after, fits := r.applyTo(entries[r.key]); fits && after.exists() {
				entries[r.key] = after
			} else if fits {
				delete(entries, r.key)
			}
		}
		if s.after == end {
			return nil, nil
		} else if len(page) == 0 {
			return nil, &GapError{s.feed, s.after}
		}
	}
}

// await gives the next records, or none after a slice of time.
func (s *source) await(ctx context.Context, client redis.UniversalClient) ([]redis.XMessage, error) {
	page, err := s.nextPage(ctx, true)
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
	page, err := s.nextPage(ctx, false)
	if err == nil && len(page) == 0 {
		err = errOtherServer
	}
	return page, err
}
