package vstate

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// ringOfTwo has two databases of one server as its shards, and gives a hash tag for each.
func ringOfTwo(t *testing.T) (*redis.Ring, [2]string) {
	ring := redis.NewRing(&redis.RingOptions{
		Addrs: map[string]string{"a": "127.0.0.1:" + os.Getenv("VSTATE_PORT"), "b": "127.0.0.1:0" + os.Getenv("VSTATE_PORT")},
		NewClient: func(options *redis.Options) *redis.Client {
			options.DB = 5 + len(options.Addr)%2
			return redis.NewClient(options)
		},
	})
	t.Cleanup(func() { _ = ring.Close() })
	var tags [2]string
	for i := 0; tags[0] == "" || tags[1] == ""; i++ {
		tag := fmt.Sprintf("%s{%d}", t.Name(), i)
		tags[must(ring.GetShardClientForKey(tag)).Options().DB-5] = tag
	}
	return ring, tags
}

func TestARingRefusesACommandOnSeveralShards(t *testing.T) {
	ring, keys := ringOfTwo(t)
	ctx, store, logged := t.Context(), New[object](ring), New[object](ring)
	logged.Feed = keys[1]
	txn := store.Txn()
	txn.Put(keys[0], object{}, 0)
	txn.Put(keys[1], object{}, 0)
	for _, err := range []error{
		store.Commit(ctx, txn),
		failure(store.UpdateMany(ctx, keys[:], nil)),
		failure(store.WaitAny(ctx, object{keys[0]: "ABSENT", keys[1]: "ABSENT"}, 0)),
		failure(logged.Put(ctx, keys[0], object{}, 0)),
		failure(store.Once(keys[1]).Put(ctx, keys[0], object{}, 0)),
		failure(store.Once(keys[1]).Update(ctx, keys[0], nil)),
	} {
		assertFails(t, err, "different shards")
	}
	for _, shard := range ring.GetShardClients() {
		if left := must(shard.Keys(ctx, t.Name()+"*").Result()); len(left) > 0 {
			t.Errorf("it has written %v", left)
		}
	}
}

func TestARingFindsEachKeyOnItsOwnShard(t *testing.T) {
	ring, keys := ringOfTwo(t)
	ctx, store := t.Context(), New[object](ring)
	for _, key := range keys {
		store.Feed, store.Confirm = key+":feed", Confirm{}
		must(store.Put(ctx, key, object{"n": 0}, 0))
		records := store.Follow(ctx, store.Feed, "$")
		must(store.Once(key+":op").Update(ctx, key, func(object) (object, error) { return object{"n": 1}, nil }))
		for record, err := range records {
			if must(record, err).Values["op"] != "update" || must(store.Position(ctx, store.Feed)) != record.ID {
				t.Errorf("got %v", record)
			}
			break
		}
		store.Confirm = Confirm{1, time.Millisecond}
		assertFails(t, failure(store.Edit(ctx, key, Incr("/n", 1))), "may be lost")
		if n := must(store.Wait(ctx, key, "ABSENT", time.Minute)).Value["n"]; n != 2.0 {
			t.Errorf("got %v", n)
		}
	}
	listed := 0
	for entry, err := range store.Scan(ctx, t.Name()) {
		listed += int(must(entry, err).Value["n"].(float64))
	}
	if entries := must(store.GetMany(ctx, keys[:]...)); listed != 4 || entries[0] == nil || entries[1] == nil {
		t.Errorf("got %v and %v", listed, entries)
	}
}
