package vstate

import (
	"cmp"
	"context"
	"iter"
	"regexp"
	"strings"
)

// How many keys a listing asks for in one SCAN, and how many entries it reads at a time.
const scanCount, batch = 1000, 100

// A brace alone doesn't tell: an index often holds a key that begins with a hash tag.
var startOfObject = regexp.MustCompile(`^\x{FEFF}?\s*\{\s*["}]`)

// Listed is an entry that Scan found.
type Listed[T any] struct {
	Key string
	Entry[T]
}

// Get gives nil if there is no key.
func (s *Store[T]) Get(ctx context.Context, key string) (*Entry[T], error) {
	reply, err := call(ctx, s.client, s.begin(key), 1, "VSTATE.GET", key)
	if err != nil {
		return nil, err
	}
	return s.decode(key, parseFound(reply))
}

// Pick reads some members, by pointer or by path. It gives nil if there is no key.
func (s *Store[T]) Pick(ctx context.Context, key, pointer string, more ...string) (*Picked, error) {
	picks := []Clause{Pick(pointer)}
	for _, source := range more {
		picks = append(picks, Pick(source))
	}
	args, err := s.encode(key, []any{"VSTATE.GET", key}, picks)
	if err != nil {
		return nil, err
	}
	reply, err := call(ctx, s.client, s.begin(key), 1, args...)
	return parseFound(reply).picked(picks), err
}

// GetMany gives an entry or nil for each key. It reads at one instant; in a cluster, at one instant
// for each hash tag.
func (s *Store[T]) GetMany(ctx context.Context, keys ...string) ([]*Entry[T], error) {
	found, err := s.fetch(ctx, keys)
	entries := make([]*Entry[T], len(keys))
	for i := 0; err == nil && i < len(keys); i++ {
		entries[i], err = s.decode(keys[i], found[keys[i]])
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (s *Store[T]) fetch(ctx context.Context, keys []string) (map[string]outcome, error) {
	_, single := s.client.(singleClient)
	groups := map[string][]string{}
	for _, key := range keys {
		tag := cmp.Or(hashTag(key), key)
		if single {
			tag = ""
		}
		groups[tag] = append(groups[tag], key)
	}
	found := make(map[string]outcome, len(keys))
	for _, group := range groups {
		outcomes, err := s.mget(ctx, s.begin(group[0]), group)
		if err != nil {
			return nil, err
		}
		for i, key := range group {
			found[key] = outcomes[i]
		}
	}
	return found, nil
}

func (s *Store[T]) mget(ctx context.Context, op *attempts, keys []string) (outcomes []outcome, err error) {
	args := []any{"VSTATE.MGET"}
	for _, key := range keys {
		args = append(args, key)
	}
	reply, err := call(ctx, s.client, op, 1, args...)
	if err != nil {
		return nil, err
	}
	for _, found := range reply.([]any) {
		outcomes = append(outcomes, parseFound(found))
	}
	return outcomes, nil
}

// Scan yields each key that starts with the prefix and holds a JSON object, with its entry. It ends
// after yielding an error.
func (s *Store[T]) Scan(ctx context.Context, prefix string) iter.Seq2[Listed[T], error] {
	return func(yield func(Listed[T], error) bool) {
		for keys, err := range s.scanKeys(ctx, prefix) {
			var entries []Listed[T]
			if err == nil {
				entries, err = s.listed(ctx, keys)
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
			if err != nil {
				yield(Listed[T]{}, err)
				return
			}
		}
	}
}

func (s *Store[T]) listed(ctx context.Context, keys []string) (entries []Listed[T], err error) {
	found, err := s.fetch(ctx, keys)
	for key, o := range found {
		payload, _ := o.fetched.(string)
		if o.number() > 0 || startOfObject.MatchString(payload) {
			entry, err := s.decode(key, o)
			if err != nil {
				return entries, err
			}
			entries = append(entries, Listed[T]{key, *entry})
		}
	}
	return entries, err
}

// scanKeys yields batches. SCAN may give a key twice, but they don't.
func (s *Store[T]) scanKeys(ctx context.Context, prefix string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		nodes, err := primaries(ctx, s.client)
		seen, keys := map[string]bool{}, []string(nil)
		for i := 0; err == nil && i < len(nodes); i++ {
			scan := nodes[i].ScanType(ctx, 0, globEscaper.Replace(prefix)+"*", scanCount, "string").Iterator()
			for key := range scan.Vals(ctx) {
				if !seen[key] && !strings.Contains(key, own) {
					seen[key], keys = true, append(keys, key)
				}
				if len(keys) == batch {
					if !yield(keys, nil) {
						return
					}
					keys = nil
				}
			}
			err = scan.Err()
		}
		yield(keys, err)
	}
}
