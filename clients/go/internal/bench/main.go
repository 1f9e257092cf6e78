// The contestants for benches/src/clients.rs, which describes the protocol.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"vstate"
)

type batch struct {
	Tasks []struct {
		ID     int      `json:"id"`
		Name   string   `json:"name"`
		Status string   `json:"status"`
		CPUs   int      `json:"cpus"`
		Load   float64  `json:"load"`
		Tags   []string `json:"tags"`
	} `json:"tasks"`
	Pad string `json:"pad"`
	N   int    `json:"n"`
}

func check[R any](result R, err error) R {
	if err != nil {
		log.Fatal(err)
	}
	return result
}

func decode(text []byte, into any) { check(0, json.Unmarshal(text, into)) }

func next(value batch) (batch, error) {
	value.N++
	return value, nil
}

func receipt() string { return "bench:a:vstate-once:{bench:a}:" + rand.Text() }

func main() {
	ctx, client := context.Background(), redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + os.Args[1]})
	store, bare := vstate.New[batch](client), vstate.New[batch](client)
	bare.ResendTTL = 0
	raw := func(args ...any) []any { return check(client.Do(ctx, args...).Slice()) }
	picked := func(outcome []any) { decode([]byte(outcome[2].([]any)[0].(string)), new(int)) }
	edit := func(store *vstate.Store[batch]) {
		decode(check(store.Edit(ctx, "bench:a", vstate.Incr("/n", 1), vstate.Pick("/n"))).Value["/n"], new(int))
	}
	session, number := receipt(), 0
	contestants := map[string]func(){
		"raw-get": func() { decode([]byte(raw("VSTATE.GET", "bench:a")[1].(string)), new(batch)) },
		"get":     func() { check(store.Get(ctx, "bench:a")) },
		"raw-txn": func() {
			number++
			one, deadline := check(json.Marshal(1)), time.Now().Add(time.Minute).UnixMilli()
			picked(raw("VSTATE.TXN", 2, "bench:a", session, "EDIT", "PRESENT", "INCR", "/n", one, "PICK", "/n",
				"ONCE", 90_000, "CALL", number, deadline)[1].([]any))
		},
		"edit": func() { edit(store) },
		"raw-edit": func() {
			picked(raw("VSTATE.EDIT", "bench:a", "PRESENT", "INCR", "/n", check(json.Marshal(1)), "PICK", "/n"))
		},
		"bare-edit": func() { edit(bare) },
		"raw-update": func() {
			var value batch
			found := raw("VSTATE.GET", "bench:a")
			decode([]byte(found[1].(string)), &value)
			payload := check(json.Marshal(check(next(value))))
			raw("VSTATE.TXN", 2, "bench:a", receipt(), "CAS", found[0], payload, "KEEPTTL", "GET", "ONCE", 90_000)
		},
		"update": func() { check(store.Update(ctx, "bench:a", next)) },
	}
	for {
		var name string
		var ms int64
		if _, err := fmt.Scanln(&name, &ms); err != nil {
			return
		}
		calls, start := 0.0, time.Now()
		for ; time.Since(start).Milliseconds() < ms; calls++ {
			contestants[name]()
		}
		fmt.Println(float64(time.Since(start).Microseconds()) / calls)
	}
}
