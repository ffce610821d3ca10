package stats

import (
	"encoding/binary"
	"math"
)

// The test is exact up to these products of the sample sizes. Each pattern of ties needs a distribution of its own.
const (
	maxExactPairs     = 50 * 50
	maxExactTiedPairs = 25 * 25
)

// maxCachedCounts bounds the memory of the distributions that are kept.
const maxCachedCounts = 1 << 20

// RankTest is the two-sided Mann-Whitney test. It keeps the distributions that it has worked out.
// The zero RankTest is ready; it is not safe for concurrent use.
type RankTest struct {
	cumulative map[string][]float64
	cached     int
	groups     []int
	key        []byte
}

// P returns twice the smaller tail of U over all ways to deal the values to the two sides, and at most 1.
// Each side is sorted and has a value.
func (t *RankTest) P(x, y []float64) float64 {
	if len(x) > len(y) {
		x, y = y, x
	}
	twiceU, pairs := t.rank(x, y), len(x)*len(y)
	tied := len(t.groups) < len(x)+len(y)
	if pairs > maxExactPairs || tied && pairs > maxExactTiedPairs {
		return normalP(twiceU, len(x), len(y), t.groups)
	}
	below := t.distribution(len(x), len(y))
	all := below[len(below)-1]
	// The upper tail is summed by itself: as a difference it would lose its digits.
	return min(1, 2*min(below[twiceU], below[len(below)/2+2*pairs-twiceU])/all)
}

// rank counts the pairs in which x is greater, twice, and those that tie, once. It leaves the sizes of the groups of equal values.
func (t *RankTest) rank(x, y []float64) (twiceU int) {
	t.groups = t.groups[:0]
	for i, j := 0, 0; i < len(x) || j < len(y); {
		var value float64
		if j == len(y) || i < len(x) && x[i] < y[j] {
			value = x[i]
		} else {
			value = y[j]
		}
		firstI, firstJ := i, j
		for i < len(x) && x[i] == value {
			i++
		}
		for j < len(y) && y[j] == value {
			j++
		}
		twiceU += (i - firstI) * (firstJ + j)
		t.groups = append(t.groups, i-firstI+j-firstJ)
	}
	return twiceU
}

// distribution returns the ways to get at most each value of 2U, followed by the same counted from the top.
func (t *RankTest) distribution(n, m int) []float64 {
	t.key = binary.AppendUvarint(t.key[:0], uint64(n))
	for _, size := range t.groups {
		t.key = binary.AppendUvarint(t.key, uint64(size))
	}
	if tails, found := t.cumulative[string(t.key)]; found {
		return tails
	}
	ways := waysByU(n, m, t.groups)
	tails, lower, upper := make([]float64, 2*len(ways)), 0.0, 0.0
	for u := range ways {
		lower, upper = lower+ways[u], upper+ways[len(ways)-1-u]
		tails[u], tails[len(ways)+u] = lower, upper
	}
	if t.cached += len(tails); t.cumulative == nil || t.cached > maxCachedCounts {
		t.cumulative, t.cached = map[string][]float64{}, len(tails)
	}
	t.cumulative[string(t.key)] = tails
	return tails
}

// waysByU deals the groups of equal values, lowest first, and counts the deals that give each value of 2U.
func waysByU(n, m int, groups []int) []float64 {
	// ways[i][u] counts the deals so far that gave i values to x.
	ways := make([][]float64, n+1)
	for i := range ways {
		ways[i] = make([]float64, 2*i*m+1)
	}
	ways[0][0] = 1
	dealt := 0
	for _, size := range groups {
		for i := min(n, dealt); i >= max(0, dealt-m); i-- {
			toY := dealt - i
			from := ways[i][:2*i*toY+1]
			for toX := max(1, toY+size-m); toX <= min(size, n-i); toX++ {
				weight, to := choose(size, toX), ways[i+toX][toX*(2*toY+size-toX):]
				for u, count := range from {
					to[u] += weight * count
				}
			}
		}
		dealt += size
	}
	return ways[n]
}

// normalP is the approximation for large samples, corrected for ties and continuity.
func normalP(twiceU, n, m int, groups []int) float64 {
	total, pairs, ties := float64(n+m), float64(n)*float64(m), 0.0
	for _, size := range groups {
		ties += math.Pow(float64(size), 3) - float64(size)
	}
	variance := pairs / 12 * (total + 1 - ties/(total*(total-1)))
	if variance <= 0 {
		return 1
	}
	distance := math.Abs(float64(twiceU)-pairs)/2 - 0.5
	return min(1, math.Erfc(distance/math.Sqrt(2*variance)))
}
