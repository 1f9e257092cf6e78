// Lets the cases in tests/clients call the store. driver.rs there describes the protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"vstate"
)

var (
	connecting sync.Mutex
	clients    = map[int][2]redis.UniversalClient{}
)

func connect(r request) (client, waiters redis.UniversalClient) {
	connecting.Lock()
	defer connecting.Unlock()
	open := func(poolSize int) redis.UniversalClient {
		addrs := []string{fmt.Sprint("127.0.0.1:", r.Port)}
		db, _ := strconv.Atoi(os.Getenv("VSTATE_DB"))
		// With an odd number of tries, the client's last reply in a slot move can be a redirect.
		options := redis.UniversalOptions{Addrs: addrs, DB: db, IsClusterMode: r.Cluster, PoolSize: poolSize, MaxRedirects: 2}
		return redis.NewUniversalClient(&options)
	}
	if _, known := clients[r.Port]; !known {
		clients[r.Port] = [2]redis.UniversalClient{open(8), open(100)}
	}
	return clients[r.Port][0], clients[r.Port][1]
}

type call struct {
	request request
	in      *json.Decoder
	out     *json.Encoder
	cancel  func()
}

func (c *call) listenForCancel() {
	_ = c.in.Decode(new(any))
	c.cancel()
}

func changing[V any](c *call) func(V) (V, error) {
	return func(value V) (V, error) {
		var answer struct {
			Value *V
			Last  bool
		}
		if err := errors.Join(c.out.Encode(object{"change": value}), c.in.Decode(&answer)); err != nil {
			return value, err
		}
		if answer.Last {
			go c.listenForCancel()
		}
		if answer.Value == nil {
			return value, errors.New("the change threw")
		}
		return *answer.Value, nil
	}
}

func (c *call) answer(ctx context.Context) (any, error) {
	if err := c.in.Decode(&c.request); err != nil {
		return nil, err
	}
	r := c.request
	store := vstate.New[object](connect(r)).Once(r.Once)
	store.Feed = r.Feed
	store.Retry = vstate.Retry{
		Attempts: r.Attempts, Window: ms(r.WindowMs), FirstPause: ms(r.PauseMs), LongestPause: ms(r.PauseMs),
	}
	if r.Log != nil {
		store.Log, store.FeedLength = *r.Log, vstate.KeepAll
	}
	if r.FeedLength != nil {
		store.FeedLength = *r.FeedLength
	}
	if r.ResendMs != nil {
		store.ResendTTL = ms(*r.ResendMs)
	}
	if strings.HasPrefix(r.Op, "wait") || r.Op == "follow" {
		go c.listenForCancel()
	}
	return c.run(ctx, store)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func ending(result any, err error) object {
	switch refused, ok := errors.AsType[*vstate.RefusedError](err); {
	case ok:
		ending := object{"refused": refused.Status, "key": refused.Key, "step": refused.Step, "version": nil, "picked": object{}}
		if current := refused.Current; current != nil {
			ending["version"], ending["picked"] = fmt.Sprint(current.Version), current.Value
		}
		return ending
	case is[*vstate.GaveUpError](err):
		return object{"gaveUp": err.Error()}
	case is[*vstate.ReceiptError](err):
		return object{"receipt": err.Error()}
	case is[*vstate.GapError](err):
		return object{"gap": err.Error()}
	case errors.Is(err, context.Canceled):
		return object{"cancelled": true}
	case err != nil:
		return object{"error": err.Error()}
	}
	return object{"ok": result}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	for {
		conn, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			defer conn.Close()
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			c := &call{in: json.NewDecoder(conn), out: json.NewEncoder(conn), cancel: cancel}
			c.in.UseNumber()
			_ = c.out.Encode(ending(c.answer(ctx)))
		}()
	}
}
