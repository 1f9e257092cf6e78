// Four goroutines count to 100 on one key: go run . [PORT] [--cluster]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"vstate"
)

const key = "example:visits"

type visits struct {
	N int `json:"n"`
}

func main() {
	ctx, port := context.Background(), "6399"
	if len(os.Args) > 1 {
		port = os.Args[1]
	}
	options := &redis.UniversalOptions{
		Addrs:         []string{"127.0.0.1:" + port},
		IsClusterMode: slices.Contains(os.Args, "--cluster"),
	}
	store := vstate.New[visits](redis.NewUniversalClient(options))

	if _, err := store.Put(ctx, key, visits{}, 10*time.Minute); err != nil {
		log.Fatal(err)
	}
	for range 4 {
		go work(ctx, store)
	}
	last, err := store.Wait(ctx, key, "PRESENT", time.Minute, vstate.If(vstate.Pointer("n"), "LT", 100))
	if last == nil {
		log.Fatal("the count didn't reach 100: ", err)
	}
	fmt.Printf("n = %d at version %d\n", last.Value.N, last.Version)
}

func work(ctx context.Context, store *vstate.Store[visits]) {
	next := func(v visits) (visits, error) { return visits{v.N + 1}, nil }
	for range 25 {
		if _, err := store.Update(ctx, key, next); err != nil {
			log.Fatal(err)
		}
	}
}
