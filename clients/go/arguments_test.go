package vstate

import (
	"math"
	"testing"
	"time"
)

// The store has no client, so a command that was sent would panic.
func TestABadArgumentFailsItsCallUnsent(t *testing.T) {
	ctx, store := t.Context(), New[object](nil)
	edit := func(clause Clause) error { return failure(store.Edit(ctx, "a", clause)) }
	with := func(change func(*Store[object])) error {
		changed := *store
		change(&changed)
		return changed.Remove(ctx, "a")
	}
	for _, witness := range []any{nil, false, 9.2e17, []string{"ANY"}, "ANY GET", "", new(int64)} {
		assertFails(t, failure(store.EditIf(ctx, "a", witness)), "a witness is")
		assertFails(t, failure(store.Wait(ctx, "a", witness, 0)), "a witness is")
	}
	for part, err := range map[string]error{
		"takes 1 operands, and has 0": edit(If("/a", "EQ")),
		"takes 1 operands, and has 2": edit(If("/a", "IN", 1, 2)),
		"takes 0 operands":            edit(If("/a", "PRESENT", 1)),
		"is no test":                  edit(If("/a", "PUT", 1)),
		"is no pointer":               edit(If("NOT", "PRESENT")),
		"no pointer and no path":      failure(store.Pick(ctx, "a", "status")),
		"one integer":                 edit(For(First("$.a[*]", 1, 2))),
		"only For takes":              edit(Remove(First("$.a[*]", 2))),
		"one value after":             edit(For("$.a[?@==1]", 1, 1)),
		"for 2 values":                edit(For(First(Path("$[?@=={}]", 1, 2), 5))),
		"at least 1ms":                edit(TTL(time.Microsecond)),
		"is -1s":                      failure(store.Put(ctx, "a", object{}, -time.Second)),
		"at /a":                       edit(Put("/a", math.Inf(1))),
		"is NaN":                      edit(Remove(Path("$[?@=={}]", math.NaN()))),
		"for 0 values":                edit(Remove(Path("$[?@=={}]"))),
		"integers from 0":             edit(Remove(Pointer("a", -1))),
		"needs a name":                edit(Remove(Pointer())),
		"empty":                       store.Once("").Remove(ctx, "a"),
		"negative":                    with(func(s *Store[object]) { s.Feed, s.FeedBytes = "f", -1 }),
		"at least 1 replica":          with(func(s *Store[object]) { s.Confirm.Replicas = 1 }),
		"can't be 0":                  with(func(s *Store[object]) { s.Confirm, s.ResendTTL = Confirm{1, time.Second}, 0 }),
	} {
		assertFails(t, err, part)
	}
}
