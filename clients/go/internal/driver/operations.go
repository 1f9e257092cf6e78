package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"vstate"
)

func showChange(change vstate.Change[object]) any {
	return object{"key": change.Key, "status": change.Status, "entry": show(change.Entry)}
}

func each[I any](items []I, err error, show func(I) any) (any, error) {
	all := []any{}
	for _, item := range items {
		all = append(all, show(item))
	}
	return all, err
}

func (c *call) run(ctx context.Context, store *vstate.Store[object]) (any, error) {
	r := c.request
	key, held, options := r.Key, witness(cmp.Or(r.Witness, "PRESENT")), clauses(r.Edit, r.Options)
	version, _ := held.(int64)
	timeout, when := ms(r.TimeoutMs), clauses(object{"when": r.When})
	switch r.Op {
	case "get":
		return shown(store.Get(ctx, key))
	case "getMany":
		entries, err := store.GetMany(ctx, r.Keys...)
		return each(entries, err, show)
	case "pick":
		return shown(store.Pick(ctx, key, r.Pick[0], r.Pick[1:]...))
	case "scan":
		all := []any{}
		for found, err := range store.Scan(ctx, key) {
			if err != nil {
				return nil, err
			}
			all = append(all, []any{found.Key, show(&found.Entry)})
		}
		return all, nil
	case "put":
		return shown(store.Put(ctx, key, r.Value, ms(r.TTLMs)))
	case "create":
		return shown(store.Create(ctx, key, r.Value, ms(r.TTLMs)))
	case "putIf":
		return shown(store.PutIf(ctx, key, held, r.Value, options...))
	case "remove":
		return nil, store.Remove(ctx, key)
	case "removeIf":
		return store.RemoveIf(ctx, key, held, options...)
	case "edit":
		if r.Witness == "" {
			return shown(store.Edit(ctx, key, options...))
		}
		return shown(store.EditIf(ctx, key, held, options...))
	case "renew":
		return store.Renew(ctx, key, version, ms(r.TTLMs))
	case "update":
		if r.Options == nil {
			return shown(store.Update(ctx, key, changing[object](c)))
		}
		return shown(store.UpdateWith(ctx, key, changing[object](c), options...))
	case "updateMany":
		entries, err := store.UpdateMany(ctx, r.Keys, changing[map[string]*object](c), options...)
		all := object{}
		for key, entry := range entries {
			all[key] = show(entry)
		}
		return all, err
	case "commit":
		return commit(ctx, store, r.Steps)
	case "wait":
		return shown(store.Wait(ctx, key, held, timeout, when...))
	case "waitChange":
		change, err := store.WaitChange(ctx, key, held, timeout, when...)
		if change == nil {
			return nil, err
		}
		return showChange(*change), err
	case "waitAny":
		witnesses := object{}
		for i, key := range r.Keys {
			witnesses[key] = witness(r.Witnesses[i])
		}
		changes, err := store.WaitAny(ctx, witnesses, timeout, when...)
		return each(changes, err, showChange)
	case "position":
		return store.Position(ctx, key)
	case "follow":
		for record, err := range store.Follow(ctx, key, r.After) {
			if err != nil {
				return nil, err
			}
			_ = c.out.Encode(object{"record": object{"id": record.ID, "fields": record.Values}})
		}
	case "time":
		if time := vstate.VersionTime(version); !time.IsZero() {
			return time.UnixMilli(), nil
		}
		return nil, nil
	case "exact":
		return exact(ctx, r)
	}
	return nil, errors.New("no operation " + r.Op)
}

func commit(ctx context.Context, store *vstate.Store[object], steps []request) (any, error) {
	txn, results := store.Txn(), []func() (any, error){}
	for _, step := range steps {
		results = append(results, step.addTo(store.Join(txn)))
	}
	err, all := store.Commit(ctx, txn), make([]any, len(steps))
	for i := 0; err == nil && i < len(all); i++ {
		all[i], err = results[i]()
	}
	return all, err
}

// account's balance would be rounded, if the store didn't use the Unmarshal that it is given.
type account struct {
	Balance any   `json:"balance"`
	ID      int64 `json:"id"`
}

func exact(ctx context.Context, r request) (any, error) {
	store := vstate.New[account](connect(r))
	store.Unmarshal = func(payload []byte, value any) error {
		decoder := json.NewDecoder(bytes.NewReader(payload))
		decoder.UseNumber()
		return decoder.Decode(value)
	}
	_, err1 := store.Update(ctx, r.Key, func(a account) (account, error) { return account{a.Balance, a.ID + 1}, nil })
	sum, err2 := store.Edit(ctx, r.Key, vstate.Incr("/balance", json.Number("0.20000000000000000001")), vstate.Pick("/balance"))
	entry, err3 := store.Get(ctx, r.Key)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	return []string{strconv.FormatInt(entry.Value.ID, 10), string(sum.Value["/balance"])}, nil
}
