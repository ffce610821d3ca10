// Package partition divides a sequence of weights into consecutive parts.
package partition

import "sort"

// Cuts returns n+1 indexes, so that part i is weights[cuts[i]:cuts[i+1]]. The
// heaviest part is as light as it can be, and none is empty unless there are too few weights.
// Weights must be positive.
func Cuts(weights []int64, n int) []int {
	sums := make(prefixSums, len(weights)+1)
	for i, weight := range weights {
		sums[i+1] = sums[i] + weight
	}
	total := sums[len(weights)]
	limit := int64(sort.Search(int(total), func(limit int) bool { return sums.earliestCuts(n, int64(limit))[0] == 0 }))
	cuts := sums.earliestCuts(n, limit)
	for i := 1; i < n; i++ {
		start := sums[cuts[i-1]]
		even := sums.nearest(start + (total-start)/int64(n-i+1))
		leavesOneEach := len(weights) - (n - i)
		latest := sums.firstAtLeast(start+limit+1) - 1
		cuts[i] = min(max(min(even, leavesOneEach), cuts[i], cuts[i-1]+1), latest)
	}
	return cuts
}

// prefixSums holds the weight before each possible cut.
type prefixSums []int64

func (s prefixSums) firstAtLeast(weight int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i] >= weight })
}

func (s prefixSums) nearest(weight int64) int {
	i := s.firstAtLeast(weight)
	if i > 0 && weight-s[i-1] < s[i]-weight {
		return i - 1
	}
	return i
}

// earliestCuts fills the parts to the limit, from the last one back. The first cut is 0 if everything fits.
func (s prefixSums) earliestCuts(n int, limit int64) []int {
	cuts := make([]int, n+1)
	cuts[n] = len(s) - 1
	for i := n - 1; i >= 0; i-- {
		cuts[i] = s.firstAtLeast(s[cuts[i+1]] - limit)
	}
	return cuts
}
