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
	N     int
	Pad   string
	Tasks []struct {
		ID, CPUs     int
		Name, Status string
		Load         float64
		Tags         []string
	}
}

func check[R any](result R, err error) R {
	if err != nil {
		log.Fatal(err)
	}
	return result
}

func decode(text []byte, into any) { check(0, json.Unmarshal(text, into)) }

func main() {
	ctx, client := context.Background(), redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + os.Args[1]})
	store, bare := vstate.New[batch](client, client), vstate.New[batch](client, client)
	bare.ResendTTL = 0
	raw := func(args ...any) []any { return check(client.Do(ctx, args...).Slice()) }
	picked := func(outcome []any) { decode([]byte(outcome[2].([]any)[0].(string)), new(int)) }
	edit := func(store *vstate.Store[batch]) {
		decode(check(store.Edit(ctx, "bench:a", vstate.Incr("/n", 1), vstate.Pick("/n"))).Value["/n"], new(int))
	}
	contestants := map[string]func(){
		"raw-get": func() { decode([]byte(raw("VSTATE.GET", "bench:a")[1].(string)), new(batch)) },
		"get":     func() { check(store.Get(ctx, "bench:a")) },
		"raw-txn": func() {
			receipt, one := "bench:a:vstate-once:{bench:a}:"+rand.Text(), check(json.Marshal(1))
			picked(raw("VSTATE.TXN", 2, "bench:a", receipt, "EDIT", "PRESENT", "INCR", "/n", one, "PICK", "/n", "ONCE", 90_000)[1].([]any))
		},
		"edit": func() { edit(store) },
		"raw-edit": func() {
			picked(raw("VSTATE.EDIT", "bench:a", "PRESENT", "INCR", "/n", check(json.Marshal(1)), "PICK", "/n"))
		},
		"bare-edit": func() { edit(bare) },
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
