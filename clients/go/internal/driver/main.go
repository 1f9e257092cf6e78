// Lets the cases in tests/clients call the store. driver.rs there describes the protocol.
package main

import (
	"cmp"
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

type origin struct {
	port   int
	shared string
}

var (
	connecting sync.Mutex
	clients    = map[string]redis.UniversalClient{}
	stores     = map[origin]*vstate.Store[object]{}
)

func connect(r request) redis.UniversalClient {
	connecting.Lock()
	defer connecting.Unlock()
	name := fmt.Sprint(r.Port, r.ClientTimeoutMs)
	if clients[name] == nil {
		addrs := []string{fmt.Sprint("127.0.0.1:", r.Port)}
		db, _ := strconv.Atoi(os.Getenv("VSTATE_DB"))
		// With an odd number of tries, the client's last reply in a slot move can be a redirect.
		options := redis.UniversalOptions{Addrs: addrs, DB: db, IsClusterMode: r.Cluster, PoolSize: 8, MaxRedirects: 2}
		options.ReadTimeout = ms(r.ClientTimeoutMs)
		if r.Sentinel {
			options.MasterName = "m"
		}
		clients[name] = redis.NewUniversalClient(&options)
	}
	return clients[name]
}

// open gives a copy, which shares the sessions of the request's shared store.
func open(r request) vstate.Store[object] {
	store := vstate.New[object](connect(r))
	connecting.Lock()
	defer connecting.Unlock()
	if from := (origin{r.Port, r.Shared}); r.Shared != "" {
		stores[from] = cmp.Or(stores[from], store)
		store = stores[from]
	}
	return *store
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

func (c *call) answer(ctx context.Context) (_ any, err error) {
	// A value of the wrong type, with which a program wouldn't compile.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	if err := c.in.Decode(&c.request); err != nil {
		return nil, err
	}
	r := c.request
	store := new(open(r))
	if r.Once != nil {
		store = store.Once(*r.Once)
	}
	store.Feed, store.FeedLength = r.feed(""), r.FeedLength
	store.Confirm = vstate.Confirm{Replicas: r.Confirm.Replicas, Timeout: ms(r.Confirm.TimeoutMs)}
	store.Retry = vstate.Retry{
		Attempts: r.Attempts, Window: ms(r.WindowMs), FirstPause: ms(r.PauseMs), LongestPause: ms(r.PauseMs),
	}
	if r.Log != nil {
		store.Log = *r.Log
	}
	if r.FeedBytes != nil {
		store.FeedBytes = *r.FeedBytes
	}
	if r.ResendMs != nil {
		store.ResendTTL = ms(*r.ResendMs)
	}
	if strings.HasPrefix(r.Op, "wait") {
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
	case is[*mirrorError](err):
		return err.(*mirrorError).ending()
	case is[*vstate.GaveUpError](err):
		return object{"gaveUp": err.Error()}
	case is[*vstate.ReceiptError](err):
		return object{"receipt": err.Error()}
	case is[*vstate.GapError](err):
		return object{"gap": err.Error()}
	case is[*vstate.UnknownOutcomeError](err):
		return object{"unknown": err.Error()}
	case is[*vstate.UnconfirmedError](err):
		return object{"unconfirmed": err.Error()}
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
