// This times changes from a writer to a follower, on etcd or on vstate: etcdbench SIDE PORT put|edit.
//
// The first line that it reads is the entry, whose first member is n. Each later one has a number of
// writers and of milliseconds, and is answered by a sample in JSON.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

const prefix, mostWriters = "svc:", 16

// state is what a follower decodes of each entry.
type state struct {
	N int `json:"n"`
}

// A side is a server, with a client that writes to it and one that follows it.
type side interface {
	put(ctx context.Context, key string, payload json.RawMessage) error
	// edit gets to the payload, whose n is one more than the stored one, in the server's cheapest way.
	edit(ctx context.Context, key string, payload json.RawMessage) error
	// follow returns once it would see every later change.
	follow(ctx context.Context, arrived func(key string, value state)) error
}

type sample struct {
	Seconds       float64   `json:"seconds"`
	Millis        []float64 `json:"millis"` // for each change, from the write's start to its arrival
	WriterBytes   int64     `json:"writerBytes"`
	FollowerBytes int64     `json:"followerBytes"`
}

// An entry has one writer, who awaits each change's arrival, so that no backlog grows.
type entry struct {
	n        int
	arrivals chan arrival
}

type arrival struct {
	state
	at time.Time
}

type bench struct {
	write            func(ctx context.Context, key string, payload json.RawMessage) error
	rest             string // the payload after n's value
	entries          map[string]*entry
	writer, follower meter
}

func main() {
	ctx, requests := context.Background(), bufio.NewReader(os.Stdin)
	document, err := requests.ReadString('\n')
	check(err)
	b := &bench{rest: strings.TrimPrefix(strings.TrimSpace(document), `{"n":0`), entries: map[string]*entry{}}
	open := openVstate
	if os.Args[1] == "etcd" {
		open = openEtcd
	}
	server := open("127.0.0.1:"+os.Args[2], &b.writer, &b.follower)
	if b.write = server.put; os.Args[3] == "edit" {
		b.write = server.edit
	}
	for writer := range mostWriters {
		b.entries[keyOf(writer)] = &entry{arrivals: make(chan arrival, 1)}
		check(server.put(ctx, keyOf(writer), b.payload(0)))
	}
	check(server.follow(ctx, func(key string, value state) { b.entries[key].arrivals <- arrival{value, time.Now()} }))
	for {
		var writers, millis int
		if _, err := fmt.Fscanln(requests, &writers, &millis); err != nil {
			return
		}
		check(json.NewEncoder(os.Stdout).Encode(b.sample(ctx, writers, time.Duration(millis)*time.Millisecond)))
	}
}

func keyOf(writer int) string { return prefix + strconv.Itoa(writer) }

func (b *bench) payload(n int) json.RawMessage { return fmt.Appendf(nil, `{"n":%d%s`, n, b.rest) }

func (b *bench) sample(ctx context.Context, writers int, length time.Duration) (s sample) {
	var group sync.WaitGroup
	var lock sync.Mutex
	b.writer.Store(0)
	b.follower.Store(0)
	start := time.Now()
	for writer := range writers {
		group.Go(func() {
			for time.Since(start) < length {
				took := b.change(ctx, keyOf(writer))
				lock.Lock()
				s.Millis = append(s.Millis, took.Seconds()*1000)
				lock.Unlock()
			}
		})
	}
	group.Wait()
	s.Seconds, s.WriterBytes, s.FollowerBytes = time.Since(start).Seconds(), b.writer.Load(), b.follower.Load()
	return s
}

func (b *bench) change(ctx context.Context, key string) time.Duration {
	e := b.entries[key]
	e.n++
	payload := b.payload(e.n)
	start := time.Now()
	check(b.write(ctx, key, payload))
	select {
	case got := <-e.arrivals:
		if got.N != e.n {
			log.Fatalf("%s arrived with n = %d, and not %d", key, got.N, e.n)
		}
		return got.at.Sub(start)
	case <-time.After(time.Minute):
		panic("a change of " + key + " never arrived")
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
