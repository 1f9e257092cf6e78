package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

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
		records := store.Follow(ctx, key, r.After)
		if r.Hold {
			_, _ = c.out.Encode(object{"called": true}), c.in.Decode(new(any))
		}
		if !r.Step {
			go c.listenForCancel()
		}
		for record, err := range records {
			if err != nil {
				return nil, err
			}
			_ = c.out.Encode(object{"record": object{"id": record.ID, "fields": record.Values}})
			var line struct{ Last bool }
			if r.Step && c.in.Decode(&line) == nil && line.Last {
				go c.listenForCancel()
			}
		}
	case "mirror":
		if !r.Typed {
			return nil, mirror(ctx, c, store, func(value object) any { return value })
		}
		typed := vstate.New[strictAccount](connect(r))
		typed.Retry = store.Retry
		return nil, mirror(ctx, c, typed, func(one strictAccount) any { return fmt.Sprint(one.ID, one.Balance) })
	case "time":
		if time := vstate.VersionTime(version); !time.IsZero() {
			return time.UnixMilli(), nil
		}
		return nil, nil
	case "path":
		return checked(vstate.Path(r.Template, r.Values...))
	case "pointer":
		for i, name := range r.Names {
			if index, ok := name.(json.Number); ok && !strings.Contains(index.String(), ".") {
				r.Names[i] = number(index)
			} else if ok {
				r.Names[i], _ = index.Float64()
			}
		}
		return checked(vstate.Pointer(r.Names...))
	case "records":
		return records(ctx, store, r)
	case "narrow":
		return nil, narrow(ctx, r)
	case "copy":
		entry, err := store.Get(ctx, key)
		if err == nil {
			_, err = store.Put(ctx, r.To, entry.Value, 0)
		}
		return nil, err
	case "exact":
		return exact(ctx, r)
	}
	return nil, errors.New("no operation " + r.Op)
}

func commit(ctx context.Context, store *vstate.Store[object], steps []request) (any, error) {
	txn, results := store.Txn(), []func() (any, error){}
	for _, step := range steps {
		joining := *store
		joining.Feed = step.feed(store.Feed)
		results = append(results, step.addTo(joining.Join(txn)))
	}
	err, all := store.Commit(ctx, txn), make([]any, len(steps))
	for i := 0; err == nil && i < len(all); i++ {
		all[i], err = results[i]()
	}
	return all, err
}

// checked gives the error with which a call would fail, if it were given this source.
func checked(source string) (any, error) {
	if bad, ok := vstate.Remove(source)[1].(error); ok {
		return nil, bad
	}
	return source, nil
}

type status struct {
	Status string `json:"status"`
}

func narrow(ctx context.Context, r request) (err error) {
	store := vstate.New[status](connect(r))
	if store.Feed = r.feed(""); r.Keys == nil {
		_, err = store.Update(ctx, r.Key, func(status) (status, error) { return status{"done"}, nil })
		return err
	}
	_, err = store.UpdateMany(ctx, r.Keys, func(all map[string]*status) (map[string]*status, error) {
		for _, one := range all {
			one.Status = "done"
		}
		return all, nil
	})
	return err
}

type account struct {
	ID      int64 `json:"id"`
	Balance any   `json:"balance"`
}

func records(ctx context.Context, store *vstate.Store[object], r request) (any, error) {
	all := []string{"OK"}
	picked, err := store.Edit(ctx, r.Key, clauses(r.Edit)...)
	if refused, ok := errors.AsType[*vstate.RefusedError](err); ok {
		all[0], picked = refused.Status, refused.Current
	} else if err != nil {
		return nil, err
	}
	accounts, err := vstate.Records[account](store, picked.Value[r.Text])
	for _, one := range accounts {
		all = append(all, fmt.Sprintf("%d %v", one.ID, one.Balance))
	}
	return all, err
}

func exact(ctx context.Context, r request) (any, error) {
	store := vstate.New[account](connect(r))
	_, err1 := store.Update(ctx, r.Key, func(a account) (account, error) { return account{a.ID + 1, a.Balance}, nil })
	sum, err2 := store.Edit(ctx, r.Key, vstate.Incr("/balance", json.Number("0.20000000000000000001")), vstate.Pick("/balance"))
	entry, err3 := store.Get(ctx, r.Key)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	return []string{strconv.FormatInt(entry.Value.ID, 10), string(sum.Value["/balance"])}, nil
}
