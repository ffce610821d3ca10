package changes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/changes"
	"kernlens/transforms/measures"
	"kernlens/transforms/stats"
	"kernlens/transforms/tracks"
)

const kernels, slowKernel = 2000, 1234

// nights is how the simulated runs of a comparison are taken.
type nights struct {
	runs, repetitions int
	// noise is that of one sample, and drift that which a kernel's repetitions in one run share.
	noise, drift float64
}

// compare multiplies one kernel's times on the new side by factor, and returns the keys of those that regressed.
func (n nights) compare(t *testing.T, seed uint64, factor float64) (regressed []string) {
	t.Helper()
	random, set := rand.New(rand.NewPCG(seed, 1)), tracks.NewSet(2*n.runs)
	metric := measures.Metric(slices.IndexFunc(measures.Metrics, func(m schema.MetricFacts) bool { return m.Noisy }))
	subjects := make([]measures.Subject, kernels)
	for k := range subjects {
		subjects[k].Key = fmt.Sprint("kernel", k)
	}
	for night := range 2 * n.runs {
		run, times := &measures.Run{Subjects: subjects}, make([]float64, n.repetitions)
		for k := range int32(kernels) {
			level := 1e5 * (1 + n.drift*random.NormFloat64())
			if k == slowKernel && night >= n.runs {
				level *= factor
			}
			for i := range times {
				if times[i] = level * (1 + n.noise*random.NormFloat64()); len(times) > 1 {
					run.Repetitions = append(run.Repetitions, measures.Measure{Value: times[i], Subject: k, Metric: metric})
				}
			}
			run.Measures = append(run.Measures, measures.Measure{Value: stats.Median(times), Subject: k, Metric: metric})
		}
		set.Add(run)
	}
	study := changes.Study{Tracks: set, Thresholds: slices.Repeat([]float64{0.05}, len(measures.Metrics)), Pool: ordered.NewPool(2)}
	outcome, err := study.Compare(t.Context(), n.runs, func(batch table.Batch[schema.Change]) error {
		for _, row := range batch.Rows() {
			if row.Verdict == schema.Regressed {
				regressed = append(regressed, row.KernelKey)
			}
		}
		return nil
	})
	if err != nil || outcome.Failed != (len(regressed) > 0) || outcome.Incomplete {
		t.Fatalf("%+v with the regressions %v: %v", outcome, regressed, err)
	}
	return regressed
}

// TestSeededTrials prints, with -v, the counts in docs/compare.md.
func TestSeededTrials(t *testing.T) {
	const trials = 20
	for _, c := range []struct {
		nights
		mustFind int
	}{
		{nights{10, 1, 0.03, 0}, trials},
		{nights{10, 1, 0.05, 0}, trials - 1},
		{nights{1, 10, 0.01, 0.03}, trials - 1},
	} {
		quiet, found := 0, 0
		for seed := range uint64(trials) {
			if len(c.compare(t, seed, 1)) == 0 {
				quiet++
			}
			if slices.Contains(c.compare(t, trials+seed, 1.3), fmt.Sprint("kernel", slowKernel)) {
				found++
			}
		}
		t.Logf("%+v: %d of %d unchanged comparisons pass, and %d find the slow kernel", c.nights, quiet, trials, found)
		if quiet < trials-1 || found < c.mustFind {
			t.Errorf("%+v misses the promised rates", c.nights)
		}
	}
}
