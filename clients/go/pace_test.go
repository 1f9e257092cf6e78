package vstate

import "testing"

func TestPagesGrowWhileTheyAreFullAndSmall(t *testing.T) {
	var page pace
	for _, step := range []struct{ items, each, want int }{
		{0, 0, 8}, {1, 100, 8}, {8, 100, 32}, {32, 0, 100}, {100, 100, 100}, {40, 100, 40}, {0, 0, 8},
		{8, 270_000, 15}, {15, 270_000, 15}, {1, 64 << 20, 1}, {0, 0, 1}, {1, 100, 8},
	} {
		if page.learn(step.items, step.each); page.count() != step.want {
			t.Errorf("after %+v it is %d", step, page.count())
		}
	}
}
