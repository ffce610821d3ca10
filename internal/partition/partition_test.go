package partition_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"kernlens/internal/partition"
)

func sum(weights []int64) (total int64) {
	for _, w := range weights {
		total += w
	}
	return total
}

// lightest tries every division, and returns the least weight that the heaviest part can have.
func lightest(weights []int64, n int) int64 {
	best := sum(weights)
	for cut := 0; n > 1 && cut < len(weights); cut++ {
		best = min(best, max(sum(weights[:cut]), lightest(weights[cut:], n-1)))
	}
	return best
}

func TestNoDivisionIsBetter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weights := rapid.SliceOfN(rapid.Int64Range(1, 1<<40), 0, 12).Draw(t, "weights")
		n := rapid.IntRange(1, 6).Draw(t, "n")
		cuts := partition.Cuts(weights, n)
		if len(cuts) != n+1 || cuts[0] != 0 || cuts[n] != len(weights) || !slices.IsSorted(cuts) {
			t.Fatalf("cuts %v", cuts)
		}
		best := lightest(weights, n)
		for i := range n {
			if got := sum(weights[cuts[i]:cuts[i+1]]); got > best || got == 0 && len(weights) >= n {
				t.Fatalf("part %d of %v weighs %d, and %d is possible", i, cuts, got, best)
			}
		}
	})
}

func TestWhatIsLeftIsSharedEvenly(t *testing.T) {
	if got, want := partition.Cuts([]int64{100, 1, 1, 1, 1, 1, 1}, 4), []int{0, 1, 3, 5, 7}; !slices.Equal(got, want) {
		t.Errorf("cuts %v, want %v", got, want)
	}
}
