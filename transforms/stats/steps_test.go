package stats_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"kernlens/transforms/stats"
)

// weather is how a simulated series varies.
type weather struct {
	runs                      int
	noise, outliers           float64
	lowestSpike, highestSpike float64
}

// series multiplies the values from stepAt on by factor.
func (w weather) series(random *rand.Rand, stepAt int, factor float64) []float64 {
	values := make([]float64, w.runs)
	for i := range values {
		values[i] = 1e5 * (1 + w.noise*random.NormFloat64())
		if i >= stepAt {
			values[i] *= factor
		}
		if random.Float64() < w.outliers {
			values[i] *= w.lowestSpike + (w.highestSpike-w.lowestSpike)*random.Float64()
		}
	}
	return values
}

// TestSimulatedRates prints, with -v, the rates in docs/compare.md.
func TestSimulatedRates(t *testing.T) {
	const trials, margin = 4000, 5
	for _, w := range []weather{
		{60, 0.03, 0, 1, 1}, {60, 0.03, 0.02, 1.2, 3}, {60, 0.03, 0.05, 1.2, 3}, {60, 0.03, 0.05, 1.1, 1.3}, {60, 0.03, 0.05, 0.5, 1.5},
		{20, 0.03, 0.02, 1.2, 3}, {365, 0.03, 0.02, 1.2, 3}, {60, 0.10, 0.02, 1.2, 3},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var finder stats.StepFinder
		alarms, found := 0.0, 0.0
		for trial := range trials {
			if steps, _ := finder.Find(w.series(random, 0, 1), 0.05); len(steps) > 0 {
				alarms++
			}
			at := margin + random.IntN(w.runs-2*margin+1)
			steps, _ := finder.Find(w.series(random, at, []float64{1.1, 0.9}[trial%2]), 0.05)
			if slices.ContainsFunc(steps, func(step int) bool { return step >= at-2 && step <= at+2 }) {
				found++
			}
		}
		t.Logf("%+v: %.2f%% of steady series get a step, %.1f%% of steps are found", w, 100*alarms/trials, 100*found/trials)
		if promised := w.runs == 60 && w.noise == 0.03; alarms > 0.01*trials || promised && found < 0.95*trials {
			t.Errorf("%+v misses the promised rates", w)
		}
	}
}

func TestSpikesAreNotSteps(t *testing.T) {
	type stretch struct {
		runs  int
		level float64
	}
	for name, c := range map[string]struct {
		shape []stretch
		want  []int
	}{
		"a spike":               {[]stretch{{20, 100}, {1, 900}, {20, 100}}, nil},
		"a spike at each end":   {[]stretch{{1, 900}, {20, 100}, {1, 900}}, nil},
		"four slow runs":        {[]stretch{{20, 100}, {4, 900}, {20, 100}}, nil},
		"two slow runs, latest": {[]stretch{{20, 100}, {2, 900}}, nil},
		"three slow runs":       {[]stretch{{20, 100}, {3, 130}}, []int{20}},
		"the shortest series":   {[]stretch{{3, 100}, {3, 200}}, []int{3}},
		"too small a step":      {[]stretch{{100, 100}, {100, 103}}, nil},
		"a bad week in a year":  {[]stretch{{200, 100}, {7, 120}, {158, 100}}, []int{200, 207}},
		"stairs":                {[]stretch{{10, 100}, {10, 120}, {10, 150}, {10, 90}}, []int{10, 20, 30}},
		"a spike beside a step": {[]stretch{{10, 100}, {1, 900}, {1, 100}, {10, 120}}, []int{12}},
	} {
		for _, noise := range []float64{0, 0.01} {
			random := rand.New(rand.NewPCG(3, 4))
			var values []float64
			for _, s := range c.shape {
				for range s.runs {
					values = append(values, s.level*(1+noise*random.NormFloat64()))
				}
			}
			if got, _ := new(stats.StepFinder).Find(values, 0.05); !slices.Equal(got, c.want) {
				t.Errorf("%s with noise %v: steps at %v, want %v", name, noise, got, c.want)
			}
		}
	}
}

// A level at either end needs only three runs, so there two spikes come nearest to being one.
func TestTwoSpikesAtAnEndAreNoStep(t *testing.T) {
	const trials = 4000
	for _, w := range []weather{{60, 0.03, 0, 1.2, 3}, {20, 0.03, 0, 1.2, 3}, {10, 0.03, 0, 1.2, 3}} {
		random, alarms := rand.New(rand.NewPCG(5, 6)), 0
		var finder stats.StepFinder
		for trial := range trials {
			values := w.series(random, 0, 1)
			for _, at := range random.Perm(3)[:2] {
				values[at] *= w.lowestSpike + (w.highestSpike-w.lowestSpike)*random.Float64()
			}
			if trial%2 == 0 {
				slices.Reverse(values)
			}
			if steps, _ := finder.Find(values, 0.05); len(steps) > 0 {
				alarms++
			}
		}
		if t.Logf("%+v: %.2f%% get a step", w, 100*float64(alarms)/trials); alarms > trials/200 {
			t.Errorf("%+v: %d of %d steady series get a step", w, alarms, trials)
		}
	}
}
