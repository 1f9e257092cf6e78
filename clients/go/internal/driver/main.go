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
	"time"

	"github.com/redis/go-redis/v9"

	"example/vstate"
)

type object = map[string]any

type request struct {
	Op, Key, Once, Feed, Witness, After string
	Cluster                             bool
	Attempts                            int
	WindowMs, PauseMs, TTLMs, TimeoutMs int64
	Value                               object
	Pick                                []string
	When                                [][]any
	Edit                                struct {
		When              [][]any
		Put, Incr, Append object
		Remove, Pick      []string
	}
}

func conditions(when [][]any) (clauses []vstate.Clause) {
	for _, c := range when {
		clauses = append(clauses, vstate.If(c[0].(string), c[1].(string), c[2:]...))
	}
	return clauses
}

func (r request) clauses() []vstate.Clause {
	clauses := conditions(r.Edit.When)
	add := func(clause func(string, any) vstate.Clause, operands object) {
		for pointer, value := range operands {
			clauses = append(clauses, clause(pointer, value))
		}
	}
	add(vstate.Put, r.Edit.Put)
	add(vstate.Incr, r.Edit.Incr)
	add(vstate.Append, r.Edit.Append)
	for _, pointer := range r.Edit.Remove {
		clauses = append(clauses, vstate.Remove(pointer))
	}
	for _, pointer := range r.Edit.Pick {
		clauses = append(clauses, vstate.Pick(pointer))
	}
	return clauses
}

func shown[T any](entry *vstate.Entry[T], err error) (any, error) {
	if entry == nil {
		return nil, err
	}
	return object{"version": fmt.Sprint(entry.Version), "value": entry.Value}, err
}

func run(stores map[bool]*vstate.Store[object], in *json.Decoder, out *json.Encoder) (any, error) {
	var r request
	if err := in.Decode(&r); err != nil {
		return nil, err
	}
	ms := func(count int64) time.Duration { return time.Duration(count) * time.Millisecond }
	store := stores[r.Cluster].Once(r.Once)
	store.Feed = r.Feed
	store.Retry = vstate.Retry{
		Attempts: r.Attempts, Window: ms(r.WindowMs), FirstPause: ms(r.PauseMs), LongestPause: ms(r.PauseMs),
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	listenForCancel := func() {
		_ = in.Decode(new(any))
		cancel()
	}
	change := func(value object) (object, error) {
		var answer struct {
			Value object
			Last  bool
		}
		if err := errors.Join(out.Encode(object{"change": value}), in.Decode(&answer)); err != nil {
			return nil, err
		}
		if answer.Last {
			go listenForCancel()
		}
		if answer.Value == nil {
			return nil, errors.New("the change threw")
		}
		return answer.Value, nil
	}

	switch r.Op {
	case "get":
		return shown(store.Get(ctx, r.Key))
	case "pick":
		return shown(store.Pick(ctx, r.Key, r.Pick[0], r.Pick[1:]...))
	case "put":
		return shown(store.Put(ctx, r.Key, r.Value, ms(r.TTLMs)))
	case "create":
		return shown(store.Create(ctx, r.Key, r.Value, ms(r.TTLMs)))
	case "remove":
		return nil, store.Remove(ctx, r.Key)
	case "update":
		return shown(store.Update(ctx, r.Key, change))
	case "edit":
		return shown(store.Edit(ctx, r.Key, r.clauses()...))
	case "renew":
		version, _ := strconv.ParseInt(r.Witness, 10, 64)
		return store.Renew(ctx, r.Key, version, ms(r.TTLMs))
	case "wait":
		go listenForCancel()
		return shown(store.Wait(ctx, r.Key, r.Witness, ms(r.TimeoutMs), conditions(r.When)...))
	case "follow":
		go listenForCancel()
		for record, err := range store.Follow(ctx, r.Key, r.After) {
			if err != nil {
				return nil, err
			}
			_ = out.Encode(object{"record": object{"id": record.ID, "fields": record.Values}})
		}
	}
	return nil, errors.New("no operation " + r.Op)
}

func ending(result any, err error) object {
	if refused, ok := errors.AsType[*vstate.RefusedError](err); ok {
		return object{"refused": refused.Status}
	} else if _, ok := errors.AsType[*vstate.GaveUpError](err); ok {
		return object{"gaveUp": err.Error()}
	} else if errors.Is(err, context.Canceled) {
		return object{"cancelled": true}
	} else if err != nil {
		return object{"error": err.Error()}
	}
	return object{"ok": result}
}

func main() {
	stores := map[bool]*vstate.Store[object]{}
	for cluster, name := range map[bool]string{false: "VSTATE_PORT", true: "VSTATE_CLUSTER_PORT"} {
		connect := func(poolSize int) redis.UniversalClient {
			addrs := []string{"127.0.0.1:" + os.Getenv(name)}
			// With an odd number of tries, the client's last reply in a slot move can be a redirect.
			options := redis.UniversalOptions{Addrs: addrs, IsClusterMode: cluster, PoolSize: poolSize, MaxRedirects: 2}
			return redis.NewUniversalClient(&options)
		}
		stores[cluster] = vstate.New[object](connect(8), connect(100))
	}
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
			in, out := json.NewDecoder(conn), json.NewEncoder(conn)
			in.UseNumber()
			_ = out.Encode(ending(run(stores, in, out)))
		}()
	}
}
