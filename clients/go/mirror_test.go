package vstate

import (
	"context"
	"errors"
	"log"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

type counter struct{ N int }

// withRule runs a test on a prefix that the server records. One that is too old must refuse a mirror.
func withRule(t *testing.T, test func(client *redis.Client, store *Store[counter], prefix string)) {
	client, key := connect(t, "VSTATE_PORT")
	admin, _ := connect(t, "VSTATE_PORT")
	store, prefix := New[counter](client), key+":"
	if err := admin.ConfigSet(t.Context(), "vstate.feeds", prefix+" feed:"+key+" 1mb changes").Err(); err != nil {
		assertFails(t, err, "7.2")
		assertFails(t, failure(store.Mirror(t.Context(), prefix, nil)), "vstate.feeds")
		return
	}
	defer func() { must(admin.ConfigSet(t.Context(), "vstate.feeds", "").Result()) }()
	test(client, store, prefix)
}

func TestAMirrorsReadsAreCopies(t *testing.T) {
	withRule(t, func(client *redis.Client, store *Store[counter], prefix string) {
		must(store.Put(t.Context(), prefix+"a", counter{1}, 0))
		must(client.Set(t.Context(), prefix+"bad", "{", 0).Result())
		m := must(store.Mirror(t.Context(), prefix, func(changes []MirrorChange[counter], _ *Mirror[counter]) error {
			changes[0].Entry.Value.N++
			return nil
		}))
		must(m.Get(prefix+"a")).Value.N++
		clear(must(m.Entries()))
		clear(must(m.Errors()))
		if n := must(m.Get(prefix + "a")).Value.N; n != 1 || must(m.Len()) != 1 || must(m.Get(prefix+"none")) != nil {
			t.Errorf("got %d of %v", n, must(m.Entries()))
		}
		assertFails(t, failure(m.Get(prefix+"bad")), "can't decode")
		must(0, errors.Join(m.Close(), m.Wait()))
	})
}

func TestAListenerMayCloseItsMirror(t *testing.T) {
	withRule(t, func(_ *redis.Client, store *Store[counter], prefix string) {
		m := must(store.Mirror(t.Context(), prefix, func(_ []MirrorChange[counter], m *Mirror[counter]) error { return m.Close() }))
		if err := m.Wait(); err != nil || m.CaughtUp() {
			t.Errorf("got %v and %v", err, m.CaughtUp())
		}
		for _, err := range []error{failure(m.Get(prefix)), failure(m.Entries()), failure(m.Len()), failure(m.Errors())} {
			assertFails(t, err, "closed")
		}
	})
}

func TestNothingOutlivesAMirror(t *testing.T) {
	withRule(t, func(admin *redis.Client, _ *Store[counter], prefix string) {
		name := "name=" + prefix
		client := redis.NewClient(&redis.Options{Addr: admin.Options().Addr, ClientName: prefix})
		defer client.Close()
		// The store's own client has at most one connection, which never blocks.
		remains := func() (goroutine, connection bool) {
			var stacks strings.Builder
			must(0, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
			for line := range strings.Lines(must(admin.ClientList(t.Context()).Result())) {
				connection = connection || strings.Contains(line, name) && strings.Contains(line, "flags=b")
			}
			return strings.Contains(stacks.String(), "keepCurrent"), connection
		}
		await := func(want bool) {
			for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
				if goroutine, connection := remains(); goroutine == want && connection == want {
					return
				}
			}
			t.Fatalf("the goroutine and the connection never became %v", want)
		}
		ctx, cancel := context.WithCancel(t.Context())
		m := must(New[counter](client).Mirror(ctx, prefix, nil))
		await(true)
		cancel()
		err := m.Wait()
		if goroutine, _ := remains(); goroutine || !errors.Is(err, context.Canceled) {
			t.Errorf("got %v and %v", goroutine, err)
		}
		await(false)
	})
}

func TestAMirrorEndsWithItsClient(t *testing.T) {
	withRule(t, func(client *redis.Client, store *Store[counter], prefix string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		m := must(store.Mirror(ctx, prefix, nil))
		must(0, client.Close())
		if err := m.Wait(); !errors.Is(err, redis.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAFailureThatNobodyWaitsForIsLogged(t *testing.T) {
	withRule(t, func(client *redis.Client, store *Store[counter], prefix string) {
		var logged strings.Builder
		defer log.SetOutput(log.Writer())
		log.SetOutput(&logged)
		closed, failed := must(store.Mirror(t.Context(), prefix+"closed", nil)), must(store.Mirror(t.Context(), prefix+"failed", nil))
		must(0, closed.Close())
		must(client.ConfigSet(t.Context(), "vstate.feeds", "").Result())
		<-closed.done
		<-failed.done
		if text := logged.String(); !strings.Contains(text, prefix+"failed") || strings.Contains(text, prefix+"closed") {
			t.Errorf("got %q", text)
		}
	})
}

func TestAMirrorRefusesAClientThatItCantFollow(t *testing.T) {
	ring, keys := ringOfTwo(t)
	assertFails(t, failure(New[object](ring).Mirror(t.Context(), keys[0], nil)), "Ring")
	client, key := connect(t, "VSTATE_PORT")
	hidden := struct{ redis.UniversalClient }{client}
	assertFails(t, failure(New[object](hidden).Mirror(t.Context(), key, nil)), "pass New a second one")
	assertFails(t, failure(New[object](hidden, client).Mirror(t.Context(), key, nil)), "vstate.feeds")
}
