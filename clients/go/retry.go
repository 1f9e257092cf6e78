package vstate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Retry holds the bounds of an operation, and the pauses between its attempts.
type Retry struct {
	Attempts                         int
	Window, FirstPause, LongestPause time.Duration
}

// GaveUpError means that other writers kept winning, or that the key's slot kept moving.
type GaveUpError struct {
	Key      string
	Attempts int
	Spent    time.Duration
	Bound    string
}

func (e *GaveUpError) Error() string {
	const format = "gave up on %q after %d attempts in %d ms: the %s ran out"
	return fmt.Sprintf(format, e.Key, e.Attempts, e.Spent.Milliseconds(), e.Bound)
}

func (r Retry) pause(earlier int) time.Duration {
	full := min(math.Ldexp(float64(r.FirstPause), earlier), float64(r.LongestPause))
	return time.Duration(full * (1 + rand.Float64()) / 2)
}

// attempts is what one operation has used of its bounds.
type attempts struct {
	Retry
	key   string
	start time.Time
	made  int
}

// backOff tells whether it paused. The first replay is made at once, however late it is.
func (a *attempts) backOff(ctx context.Context) (bool, error) {
	a.made++
	spent := time.Since(a.start)
	switch {
	case a.made >= a.Attempts:
		return false, &GaveUpError{a.key, a.made, spent, "attempt cap"}
	case a.made == 1:
		return false, nil
	case spent >= a.Window:
		return false, &GaveUpError{a.key, a.made, spent, "time window"}
	}
	err := sleep(ctx, min(a.pause(a.made-2), a.Window-spent))
	return err == nil, err
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
