package vstate

import (
	"context"
	"fmt"
	"sync"

	"github.com/redis/go-redis/v9"
)

// The three kinds of client, which also match a type that embeds one.
type (
	singleClient  interface{ Options() *redis.Options }
	clusterClient interface {
		Options() *redis.ClusterOptions
		ForEachMaster(context.Context, func(context.Context, *redis.Client) error) error
		MasterForKey(ctx context.Context, key string) (*redis.Client, error)
		ReloadState(context.Context)
	}
	ringClient interface {
		GetShardClientForKey(key string) (*redis.Client, error)
		ForEachShard(context.Context, func(context.Context, *redis.Client) error) error
	}
)

// shardOf gives the address of a Ring's shard that has all the keys, and "" for any other client.
// A Ring would send a command to its first key's shard, where no other call finds the other keys.
func shardOf(client redis.UniversalClient, keys ...string) (address string, err error) {
	ring, ok := client.(ringClient)
	for i := 0; ok && i < len(keys); i++ {
		shard, err := ring.GetShardClientForKey(keys[i])
		if err != nil {
			return "", err
		}
		if i > 0 && shard.Options().Addr != address {
			return "", fmt.Errorf("%q and %q are on different shards of the Ring: give them one {hash tag}", keys[0], keys[i])
		}
		address = shard.Options().Addr
	}
	return address, nil
}

func primaries(ctx context.Context, client redis.UniversalClient) (nodes []redis.Cmdable, err error) {
	var lock sync.Mutex
	collect := func(_ context.Context, node *redis.Client) error {
		lock.Lock()
		defer lock.Unlock()
		nodes = append(nodes, node)
		return nil
	}
	switch sharded := client.(type) {
	case clusterClient:
		err = sharded.ForEachMaster(ctx, collect)
	case ringClient:
		err = sharded.ForEachShard(ctx, collect)
	default:
		nodes = []redis.Cmdable{client}
	}
	return nodes, err
}

// connectionTo takes a client from borrow, and gives one connection to the key's primary.
func connectionTo(ctx context.Context, spare redis.UniversalClient, key string) (*redis.Conn, error) {
	if cluster, ok := spare.(*redis.ClusterClient); ok {
		node, err := cluster.MasterForKey(ctx, key)
		if err != nil {
			return nil, err
		}
		return node.Conn(), nil
	}
	return spare.(*redis.Client).Conn(), nil
}
