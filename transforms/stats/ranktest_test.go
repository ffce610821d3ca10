package stats_test

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"kernlens/transforms/stats"
)

func ramp(n int, value func(i int) int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(value(i))
	}
	return values
}

func spaced(n, first, gap int) []float64 { return ramp(n, func(i int) int { return first + i*gap }) }

func near(got, want, relative float64) bool { return math.Abs(got-want) <= relative*want }

// The long values are from scipy.stats.mannwhitneyu.
func TestKnownPValues(t *testing.T) {
	for name, c := range map[string]struct {
		x, y []float64
		want float64
	}{
		"apart":              {[]float64{1, 2, 3, 5}, []float64{11, 12, 13, 15}, 0.0285714},
		"overlapping":        {[]float64{1, 2, 3, 5}, []float64{0, 4, 6, 7}, 0.4857143},
		"ties":               {[]float64{1, 2, 3, 5}, []float64{1, 1, 1, 1, 1}, 0.0952381},
		"all equal":          {[]float64{7, 7, 7}, []float64{7, 7}, 1},
		"one a side":         {[]float64{1}, []float64{2}, 1},
		"ten a side":         {spaced(10, 0, 1), spaced(10, 100, 1), 1.082508822446903e-05},
		"the largest exact":  {spaced(50, 0, 2), spaced(50, 31, 2), 3.384906984836043e-06},
		"lopsided":           {spaced(3, 1, 20), spaced(40, 0, 2), 0.2182967344623612},
		"approximated":       {spaced(60, 0, 3), spaced(70, 31, 3), 4.425912609251131e-05},
		"approximated, tied": {ramp(30, func(i int) int { return i / 3 }), ramp(30, func(i int) int { return i/3 + 2 }), 0.016504477012993075},
		"many, all equal":    {spaced(60, 1, 0), spaced(60, 1, 0), 1},
	} {
		var test stats.RankTest
		if p, swapped := test.P(c.x, c.y), test.P(c.y, c.x); !near(p, c.want, 2e-6) || !near(swapped, c.want, 2e-6) {
			t.Errorf("%s: p = %v, and %v in the other order; want %v", name, p, swapped, c.want)
		}
	}
}

// everyDeal is the definition: it tries each way to give len(x) of the values to the first side.
func everyDeal(x, y []float64) float64 {
	all := slices.Concat(x, y)
	wins := func(deal uint) (u float64) {
		for i, a := range all {
			for j, b := range all {
				if deal>>i&1 == 1 && deal>>j&1 == 0 && a >= b {
					u += min(1, 0.5+a-b)
				}
			}
		}
		return u
	}
	seen := wins(1<<len(x) - 1)
	var deals, below, above float64
	for deal := range uint(1) << len(all) {
		if bits.OnesCount(deal) != len(x) {
			continue
		}
		deals++
		u := wins(deal)
		if u <= seen {
			below++
		}
		if u >= seen {
			above++
		}
	}
	return min(1, 2*min(below, above)/deals)
}

func TestPIsThatOfEveryDeal(t *testing.T) {
	var test stats.RankTest // shared, so that a distribution that it kept is put to use
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.Map(rapid.IntRange(0, rapid.IntRange(1, 30).Draw(t, "highest")), func(i int) float64 { return float64(i) })
		x, y := rapid.SliceOfN(value, 1, 6).Draw(t, "x"), rapid.SliceOfN(value, 1, 6).Draw(t, "y")
		slices.Sort(x)
		slices.Sort(y)
		if got, want := test.P(x, y), everyDeal(x, y); !near(got, want, 1e-12) {
			t.Fatalf("p = %v, want %v", got, want)
		}
	})
}

func TestAdjust(t *testing.T) {
	got := stats.Adjust([]float64{0.01, 0.04, 0.03, 0.005, 0.9, 0.04})
	want := []float64{0.03, 0.048, 0.048, 0.03, 0.9, 0.048} // scipy.stats.false_discovery_control
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return near(a, b, 1e-12) }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// With n a side, the smallest p is 2 / C(2n, n), so n suffices for C(2n, n) / 40 tests.
func TestSamplesNeeded(t *testing.T) {
	for n, most := range map[int]int{4: 1, 5: 6, 6: 23, 7: 85, 8: 321, 9: 1215, 10: 4618, 11: 17635, 12: 67603} {
		if enough, more := stats.SamplesNeeded(most), stats.SamplesNeeded(most+1); enough != n || more != n+1 {
			t.Errorf("%d tests need %d samples and one more test %d; want %d and %d", most, enough, more, n, n+1)
		}
	}
}
