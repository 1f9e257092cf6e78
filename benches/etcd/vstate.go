package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/redis/go-redis/v9"

	"vstate"
)

type vstateSide struct {
	writer   *vstate.Store[json.RawMessage]
	follower *vstate.Store[state]
}

func openVstate(address string, writer, follower *meter) side {
	open := func(m *meter) *redis.Client {
		return redis.NewClient(&redis.Options{Addr: address, Dialer: m.dial, PoolSize: mostWriters})
	}
	return vstateSide{vstate.New[json.RawMessage](open(writer)), vstate.New[state](open(follower))}
}

func (s vstateSide) put(ctx context.Context, key string, payload json.RawMessage) error {
	_, err := s.writer.Put(ctx, key, payload, 0)
	return err
}

func (s vstateSide) edit(ctx context.Context, key string, _ json.RawMessage) error {
	_, err := s.writer.Edit(ctx, key, vstate.Incr("/n", 1))
	return err
}

func (s vstateSide) follow(ctx context.Context, arrived func(string, state)) error {
	mirror, err := s.follower.Mirror(ctx, prefix, func(changes []vstate.MirrorChange[state], m *vstate.Mirror[state]) error {
		if !m.CaughtUp() {
			return errors.New("it fell behind, so it would measure a listing")
		}
		for _, change := range changes {
			if change.Err != nil {
				return change.Err
			} else if change.Op == "update" {
				arrived(change.Key, change.Entry.Value)
			}
		}
		return nil
	})
	if err == nil {
		go func() { check(mirror.Wait()) }()
	}
	return err
}
