package vstate

import (
	"testing"
	"time"
)

func TestPausesDoubleUpToTheCeilingWithJitter(t *testing.T) {
	retry := Retry{FirstPause: 1000, LongestPause: 5000}
	for earlier, full := range map[int]time.Duration{0: 1000, 1: 2000, 2: 4000, 3: 5000, 5000: 5000} {
		seen := map[time.Duration]bool{}
		for range 50 {
			pause := retry.pause(earlier)
			if pause < full/2 || pause > full {
				t.Errorf("after %d pauses: got %v, want %v to %v", earlier, pause, full/2, full)
			}
			seen[pause] = true
		}
		if len(seen) == 1 {
			t.Errorf("after %d pauses: no jitter", earlier)
		}
	}
}
