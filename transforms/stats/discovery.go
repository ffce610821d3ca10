package stats

import (
	"cmp"
	"math"
	"slices"
)

// Alpha is the false discovery rate that a family of tests is held to.
const Alpha = 0.05

// Adjust returns Benjamini and Hochberg's adjusted p-values, in the order given.
func Adjust(p []float64) []float64 {
	type test struct {
		p  float64
		at int
	}
	ranked := make([]test, len(p))
	for i := range p {
		ranked[i] = test{p[i], i}
	}
	slices.SortFunc(ranked, func(a, b test) int { return cmp.Compare(a.p, b.p) })
	adjusted, lowest := make([]float64, len(p)), 1.0
	for rank, t := range slices.Backward(ranked) {
		lowest = min(lowest, t.p*float64(len(p))/float64(rank+1))
		adjusted[t.at] = lowest
	}
	return adjusted
}

// CanReach reports whether n and m samples can make one change significant among so many tests.
func CanReach(n, m, tests int) bool { return 2/choose(n+m, n)*float64(tests) <= Alpha }

// SamplesNeeded returns the fewest samples a side for which [CanReach] holds.
func SamplesNeeded(tests int) int {
	n := 1
	for !CanReach(n, n, tests) {
		n++
	}
	return n
}

// CriticalZ returns how many standard deviations none of so many normal values exceeds, but for a chance of [Alpha].
func CriticalZ(tests int) float64 { return math.Sqrt2 * math.Erfcinv(Alpha/float64(tests)) }

func choose(n, k int) float64 {
	ways := 1.0
	for i := range min(k, n-k) {
		ways = ways * float64(n-i) / float64(i+1)
	}
	return ways
}
