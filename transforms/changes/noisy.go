package changes

import (
	"fmt"
	"math"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/stats"
	"kernlens/transforms/tracks"
)

// sample sums up one side of a noisy series.
type sample struct {
	size      int
	median    tracks.Point
	low, high table.Null[float64]
}

// trial is the test of one noisy series.
type trial struct {
	family     *family
	base, next sample
	p, q       float64
	// pooled is set if the samples are repetitions, since the runs were too few.
	pooled bool
	// drift is the standard error of the log ratio, to judge by its own runs; 0 if each side has one.
	drift float64
}

// family is the tests of one metric, which are corrected together.
type family struct {
	tests  int
	trials []*trial
	// drift is the spread of the log ratio across the kernels; 0 if they are too few to tell.
	drift float64

	samplesNeeded        int
	tooFew, tooFewPooled string
}

// tester is the working memory of one task.
type tester struct {
	stats.RankTest
	base, next []float64
}

func (t *tester) run(result *trial, series *tracks.Series, firstNew int32) {
	base, next := split(series.Points, firstNew)
	baseRepetitions, nextRepetitions := split(series.Repetitions, firstNew)
	if result.pooled = len(series.Repetitions) > 0 && !stats.CanReach(len(base), len(next), result.family.tests); result.pooled {
		result.drift = drift(base, next)
	} else {
		baseRepetitions, nextRepetitions = nil, nil
	}
	t.base, t.next = sortedValues(t.base, base, baseRepetitions), sortedValues(t.next, next, nextRepetitions)
	result.base, result.next, result.p = summarize(t.base), summarize(t.next), t.P(t.base, t.next)
}

// sortedValues returns each run's repetitions or, where it has none, its one value.
func sortedValues(values []float64, points, repetitions []tracks.Point) []float64 {
	values = values[:0]
	for _, point := range points {
		if len(repetitions) == 0 || repetitions[0].Run != point.Run {
			values = append(values, point.Value)
		}
		for len(repetitions) > 0 && repetitions[0].Run == point.Run {
			values, repetitions = append(values, repetitions[0].Value), repetitions[1:]
		}
	}
	slices.Sort(values)
	return values
}

func summarize(sorted []float64) sample {
	n := len(sorted)
	low, high, ok := stats.MedianInterval(sorted)
	return sample{size: n, median: tracks.Point{Value: (sorted[(n-1)/2] + sorted[n/2]) / 2}, low: table.If(ok, low), high: table.If(ok, high)}
}

func logOf(p tracks.Point) float64 { return math.Log(max(p.Value, 1)) }

func drift(base, next []tracks.Point) float64 {
	freedom, squares := float64(len(base)+len(next)-2), 0.0
	if freedom == 0 {
		return 0
	}
	for _, side := range [][]tracks.Point{base, next} {
		mean := 0.0
		for _, p := range side {
			mean += logOf(p) / float64(len(side))
		}
		for _, p := range side {
			squares += (logOf(p) - mean) * (logOf(p) - mean)
		}
	}
	return math.Sqrt(squares / freedom * (1/float64(len(base)) + 1/float64(len(next))))
}

func (t *trial) logRatio() float64 { return logOf(t.next.median) - logOf(t.base.median) }

// correct adjusts the p-values once all are known.
func (f *family) correct() {
	const minKernelsForDrift = 20
	p, ratios := make([]float64, len(f.trials)), make([]float64, len(f.trials))
	for i, t := range f.trials {
		p[i], ratios[i] = t.p, t.logRatio()
	}
	for i, q := range stats.Adjust(p) {
		f.trials[i].q = q
	}
	if len(ratios) >= minKernelsForDrift {
		f.drift = stats.Spread(ratios)
	}
	f.samplesNeeded = stats.SamplesNeeded(f.tests)
	f.tooFew = fmt.Sprintf("too few samples: it takes %d a side to show one change among %d", f.samplesNeeded, f.tests)
	f.tooFewPooled = f.tooFew + "; repetitions count, apart from a warm-up"
}

func (s scale) conclude(t *trial, row *schema.Change) judgement {
	row.Step = s.step(&t.base.median, &t.next.median)
	row.BaseSamples, row.NewSamples = int64(t.base.size), int64(t.next.size)
	row.BaseLow, row.BaseHigh, row.NewLow, row.NewHigh = t.base.low, t.base.high, t.next.low, t.next.high
	row.PValue, row.QValue = table.Some(t.p), table.Some(t.q)

	f, j := t.family, s.judge(t.base.median, t.next.median)
	switch significant := t.q <= stats.Alpha; {
	case !significant && !stats.CanReach(t.base.size, t.next.size, f.tests):
		row.SamplesNeeded = table.Some(int64(f.samplesNeeded))
		if t.pooled {
			return judgement{schema.Inconclusive, f.tooFewPooled}
		}
		return judgement{schema.Inconclusive, f.tooFew}
	case !significant || j.verdict == schema.Unchanged:
		return judgement{verdict: schema.Unchanged}
	// Repetitions share whatever made their run slow, which the test takes for a change.
	case t.pooled && math.Abs(t.logRatio()) < stats.CriticalZ(f.tests)*max(t.drift, f.drift):
		row.SamplesNeeded = table.Some(int64(f.samplesNeeded))
		return judgement{schema.Inconclusive, fmt.Sprintf("whole runs drift by as much; it takes %d runs a side to tell", f.samplesNeeded)}
	case t.pooled:
		j.reason = "the samples are repetitions within runs"
	}
	return j
}
