package main

import (
	"context"
	"encoding/json"
	"errors"
	"net"

	etcd "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

type etcdSide struct{ writer, follower *etcd.Client }

func openEtcd(address string, writer, follower *meter) side {
	open := func(m *meter) *etcd.Client {
		dial := func(ctx context.Context, _ string) (net.Conn, error) { return m.dial(ctx, "tcp", address) }
		client, err := etcd.New(etcd.Config{Endpoints: []string{address}, DialOptions: []grpc.DialOption{grpc.WithContextDialer(dial)}})
		check(err)
		return client
	}
	return etcdSide{open(writer), open(follower)}
}

func (s etcdSide) put(ctx context.Context, key string, payload json.RawMessage) error {
	_, err := s.writer.Put(ctx, key, string(payload))
	return err
}

// etcd has no edit. It is spared the read and the comparison that a second writer would need.
func (s etcdSide) edit(ctx context.Context, key string, payload json.RawMessage) error {
	return s.put(ctx, key, payload)
}

func (s etcdSide) follow(ctx context.Context, arrived func(string, state)) error {
	watch := s.follower.Watch(ctx, prefix, etcd.WithPrefix(), etcd.WithCreatedNotify())
	if first := <-watch; !first.Created {
		return errors.Join(errors.New("the watch didn't begin"), first.Err())
	}
	go func() {
		for response := range watch {
			check(response.Err())
			for _, event := range response.Events {
				var value state
				check(json.Unmarshal(event.Kv.Value, &value))
				arrived(string(event.Kv.Key), value)
			}
		}
	}()
	return nil
}
