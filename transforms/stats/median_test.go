package stats_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"kernlens/transforms/stats"
)

func TestMedianIsThatOfSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Map(rapid.IntRange(-9, 9), func(i int) float64 { return float64(i) }), 1, 40).Draw(t, "values")
		sorted, n := slices.Sorted(slices.Values(values)), len(values)
		if got, want := stats.Median(values), (sorted[(n-1)/2]+sorted[n/2])/2; got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// The ranks are from scipy.stats.quantile_test.
func TestMedianInterval(t *testing.T) {
	for n, want := range map[int][2]float64{
		1: {}, 5: {}, 6: {1, 6}, 8: {1, 8}, 9: {2, 8}, 10: {2, 9}, 12: {3, 10}, 20: {6, 15}, 100: {40, 61}, 2000: {956, 1045},
	} {
		if low, high, ok := stats.MedianInterval(spaced(n, 1, 1)); [2]float64{low, high} != want || ok != (n > 5) {
			t.Errorf("%d values give ranks %v to %v (%v), want %v", n, low, high, ok, want)
		}
	}
}
