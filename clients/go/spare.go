package vstate

import (
	"cmp"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// A spare's pool is as large as a server's default maxclients, and is closed once it is unused.
const sparePoolSize, spareLinger = 10_000, 10 * time.Second

// A spare is a client with the options of one of the caller's, for calls that block. They can then
// use up neither the caller's pool nor each other's.
type spare struct {
	client redis.UniversalClient
	users  int
	closer *time.Timer
}

// The stores on one client share its spare. The key is the client's own pointer to its options.
var spares = struct {
	sync.Mutex
	byOptions map[any]*spare
}{byOptions: map[any]*spare{}}

// borrow gives a client for calls on this key that block. A client of an unknown type can't be
// copied, and serves as it is.
func borrow(client redis.UniversalClient, key string) (_ redis.UniversalClient, release func(), err error) {
	if ring, ok := client.(ringClient); ok {
		if client, err = ring.GetShardClientForKey(key); err != nil {
			return nil, nil, err
		}
	}
	options := optionsOf(client)
	if options == nil {
		return client, func() {}, nil
	}
	spares.Lock()
	defer spares.Unlock()
	s := spares.byOptions[options]
	if s == nil {
		s = &spare{client: openSpare(options)}
		s.closer = time.AfterFunc(spareLinger, func() { s.closeIfUnused(options) })
		spares.byOptions[options] = s
	}
	s.users++
	return s.client, s.release, nil
}

func (s *spare) release() {
	spares.Lock()
	defer spares.Unlock()
	s.users--
	s.closer.Reset(spareLinger)
}

func (s *spare) closeIfUnused(options any) {
	spares.Lock()
	unused := s.users == 0 && spares.byOptions[options] == s
	if unused {
		delete(spares.byOptions, options)
	}
	spares.Unlock()
	if unused {
		_ = s.client.Close()
	}
}

func optionsOf(client redis.UniversalClient) any {
	switch known := client.(type) {
	case singleClient:
		return known.Options()
	case clusterClient:
		return known.Options()
	}
	return nil
}

// openSpare leaves out what belongs to one client alone: its cache and its push handlers.
func openSpare(options any) redis.UniversalClient {
	if cluster, ok := options.(*redis.ClusterOptions); ok {
		o := *cluster
		o.PoolSize, o.MinIdleConns, o.MaxIdleConns, o.MaxActiveConns = sparePoolSize, 0, 0, 0
		o.ReadTimeout, o.ReadOnly, o.RouteByLatency, o.RouteRandomly = pastSlice(o.ReadTimeout), false, false, false
		o.ClientSideCacheConfig, o.PushNotificationProcessor, o.MaintNotificationsConfig = nil, nil, quiet()
		return redis.NewClusterClient(&o)
	}
	return redis.NewClient(spareOptions(*options.(*redis.Options)))
}

func spareOptions(o redis.Options) *redis.Options {
	o.PoolSize, o.MinIdleConns, o.MaxIdleConns, o.MaxActiveConns = sparePoolSize, 0, 0, 0
	// In a client's own options, 0 retries are none, and no longer the default.
	o.ReadTimeout, o.MaxRetries = pastSlice(o.ReadTimeout), cmp.Or(o.MaxRetries, -1)
	o.ClientSideCache, o.ClientSideCacheConfig, o.PushNotificationProcessor, o.MaintNotificationsConfig = nil, nil, nil, quiet()
	return &o
}

func quiet() *maintnotifications.Config {
	return &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
}

// pastSlice gives a reply the caller's timeout after a slice of blocking.
func pastSlice(timeout time.Duration) time.Duration {
	if timeout <= 0 {
		return -1
	}
	return timeout + slice
}
