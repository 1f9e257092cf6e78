package vstate

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// `make test-clients` starts the servers.

type object = map[string]any

func connect(t *testing.T, variable string) (client *redis.Client, key string) {
	client = redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + os.Getenv(variable)})
	t.Cleanup(func() { _ = client.Close() })
	return client, rand.Text()
}

func must[R any](result R, err error) R {
	if err != nil {
		panic(err)
	}
	return result
}

func failure[R any](_ R, err error) error { return err }

func assertFails(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestATransactionKeepsItsReceiptWhoeverCommitsIt(t *testing.T) {
	client, key := connect(t, "VSTATE_PORT")
	store := New[object](client)
	for name, begin := range map[string]func(once *Store[object]) *Txn[object]{
		"begun":  func(once *Store[object]) *Txn[object] { return once.Txn() },
		"joined": func(once *Store[object]) *Txn[object] { return once.Join(store.Txn()) },
	} {
		for range 2 {
			txn := begin(store.Once(key + name))
			step := txn.EditIf(key, "ANY", Incr(Pointer(name), 1), Pick(Pointer(name)))
			must(0, store.Commit(t.Context(), txn))
			if n := must(step.Result()).Value[Pointer(name)]; string(n) != "1" {
				t.Errorf("%s: it has applied %s times", name, n)
			}
		}
		txn := begin(store.Once(key + ":a"))
		txn.Remove(key)
		assertFails(t, store.Once(key+":b").Commit(t.Context(), txn), "both the receipts")
	}
}

func TestAPlainClientWritesToSeveralSlotsOfOneNode(t *testing.T) {
	client, key := connect(t, "VSTATE_CLUSTER_PORT")
	store := New[object](client)
	for _, tag := range []string{"{b}", "{f}", "{b}", "{f}"} {
		must(store.EditIf(t.Context(), key+tag, "ANY", Incr("/n", 1)))
	}
	if n := must(store.Get(t.Context(), key+"{f}")).Value["n"]; n != 2.0 {
		t.Errorf("got %v", n)
	}
}

func TestAnUnconfirmedWriteGivesItsResult(t *testing.T) {
	client, key := connect(t, "VSTATE_PORT")
	store := New[object](client)
	store.Confirm = Confirm{1, time.Millisecond}
	picked, err := store.EditIf(t.Context(), key, "ANY", Incr("/n", 1), Pick("/n"))
	if _, ok := errors.AsType[*UnconfirmedError](err); !ok || string(picked.Value["/n"]) != "1" {
		t.Errorf("got %v and %v", picked, err)
	}
}
