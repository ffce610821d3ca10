package stats

import (
	"math"
	"slices"

	"kernlens/internal/schema"
)

const (
	// A level lasts this many runs between two steps, and this many at either end of a series. Fewer are spikes.
	minInnerRuns = 5
	minOuterRuns = schema.MinRunsForStep / 2
	// spikeDeviations is how far from its neighbours a value is a spike, and the most that any value weighs.
	spikeDeviations = 3
	// stepScore is the z-score that a step needs when the noise is known well.
	stepScore = 4.5
	// minNoise keeps the scores of a series without noise finite.
	minNoise = 1e-6
)

// StepFinder finds lasting changes of level in a noisy series. The zero StepFinder is ready;
// it reuses its memory, and is not safe for concurrent use.
type StepFinder struct {
	logs, clean, sums, scratch []float64
	noise, neededScore         float64
	steps                      []int
}

// Find returns the index of the first value after each step whose levels differ by at least minEffect, relatively.
// The slice lasts until the next call. It also returns the relative noise, which is NaN for a series too short to have steps.
func (f *StepFinder) Find(values []float64, minEffect float64) (steps []int, noise float64) {
	n := len(values)
	if n < 2*minOuterRuns {
		return nil, math.NaN()
	}
	// Timing noise and slowdowns are both proportional.
	f.logs, f.steps = f.logs[:0], f.steps[:0]
	for _, v := range values {
		f.logs = append(f.logs, math.Log(max(v, 1)))
	}
	f.removeSpikes()
	// The noise of a short series is itself uncertain.
	f.neededScore = stepScore * (1 + 3/float64(n))
	f.split(0, n)
	f.locate()
	f.dropSmall(values, minEffect)
	return f.steps, f.noise
}

// removeSpikes estimates the noise, and replaces each spike by the median of its neighbourhood.
func (f *StepFinder) removeSpikes() {
	n := len(f.logs)
	f.estimateNoise()
	limit := spikeDeviations * f.noise
	f.clean, f.sums = append(f.clean[:0], f.logs...), append(f.sums[:0], 0)
	for i, v := range f.logs {
		from, to := max(0, i-minInnerRuns+1), min(n, i+minInnerRuns)
		// Near an end the window shrinks, so that a level of minOuterRuns outvotes the rest of it.
		if edge := min(i, n-1-i); edge < minInnerRuns-1 {
			reach := max(edge, minOuterRuns-1)
			from = min(max(0, i-reach), n-2*reach-1)
			to = from + 2*reach + 1
		}
		if window := f.logs[from:to]; outvoted(v, window, limit) {
			f.scratch = append(f.scratch[:0], window...)
			f.clean[i] = Median(f.scratch)
		}
		f.sums = append(f.sums, f.sums[i]+f.clean[i])
	}
}

// outvoted reports whether the median of a window is further than limit from v.
func outvoted(v float64, window []float64, limit float64) bool {
	above, below := 0, 0
	for _, other := range window {
		if other > v+limit {
			above++
		} else if other < v-limit {
			below++
		}
	}
	return 2*max(above, below) > len(window)
}

// estimateNoise uses the differences between neighbours, of which a step spoils only one. Their median tells
// which come from steps and spikes, and the mean square of the others is the steadier estimate.
func (f *StepFinder) estimateNoise() {
	const quartileOfNormal, keptDeviations = 0.6745, 3.5
	f.scratch = f.scratch[:0]
	for i := range f.logs[1:] {
		f.scratch = append(f.scratch, math.Abs(f.logs[i+1]-f.logs[i]))
	}
	limit := keptDeviations * Median(f.scratch) / quartileOfNormal
	squares, kept := 0.0, 0.0
	for _, difference := range f.scratch {
		if difference <= limit {
			squares, kept = squares+difference*difference, kept+1
		}
	}
	f.noise = max(math.Sqrt(squares/kept/2), minNoise)
}

// split is seeded binary segmentation: it takes the best step in any of a set of overlapping
// stretches, so that a rise and a later fall do not hide each other, and goes on on both sides of it.
func (f *StepFinder) split(from, to int) {
	first, last := from+minInnerRuns, to-minInnerRuns
	if from == 0 {
		first = minOuterRuns
	}
	if to == len(f.logs) {
		last = to - minOuterRuns
	}
	needed := f.neededScore * f.noise
	best, bestAt := needed*needed, -1
	for length := to - from; length >= 2*minOuterRuns && (length == to-from || length >= 4*minInnerRuns); length /= 3 {
		for start := from; start+length/2 < to; start += length / 2 {
			start := min(start, to-length)
			for at := max(first, start+minOuterRuns); at <= min(last, start+length-minOuterRuns); at++ {
				// The difference of the means over its standard error, squared, with the divisions put off.
				before, whole := float64(at-start), float64(length)
				contrast := (f.sums[at]-f.sums[start])*whole - (f.sums[start+length]-f.sums[start])*before
				if weight := before * (whole - before) * whole; contrast*contrast > best*weight {
					best, bestAt = contrast*contrast/weight, at
				}
			}
		}
	}
	if bestAt >= 0 {
		f.split(from, bestAt)
		f.steps = append(f.steps, bestAt)
		f.split(bestAt, to)
	}
}

// around returns the stretch from the step before step i to the one after it.
func (f *StepFinder) around(i int) (from, to int) {
	from, to = 0, len(f.logs)
	if i > 0 {
		from = f.steps[i-1]
	}
	if i+1 < len(f.steps) {
		to = f.steps[i+1]
	}
	return from, to
}

func (f *StepFinder) median(values []float64) float64 {
	f.scratch = append(f.scratch[:0], values...)
	return Median(f.scratch)
}

// locate moves each step to where its two levels fit the values best. A spike fits neither, and so has no say.
func (f *StepFinder) locate() {
	misfit := func(v, level float64) float64 {
		deviations := (v - level) / f.noise
		return min(deviations*deviations, spikeDeviations*spikeDeviations)
	}
	for i, found := range f.steps {
		from, to := f.around(i)
		before, after := f.median(f.clean[from:found]), f.median(f.clean[found:to])
		first, last := max(from+minOuterRuns, found-minInnerRuns), min(to-minOuterRuns, found+minInnerRuns)
		lowest, cost := math.Inf(1), 0.0
		for at := first; at <= last; at++ {
			if cost < lowest {
				lowest, f.steps[i] = cost, at
			}
			cost += misfit(f.logs[at], before) - misfit(f.logs[at], after)
		}
	}
}

// dropSmall joins levels, closest first, until the medians on the two sides of every step differ enough, and hold.
func (f *StepFinder) dropSmall(values []float64, minEffect float64) {
	for {
		smallest, smallestAt := math.Inf(1), -1
		for i, at := range f.steps {
			from, to := f.around(i)
			before, after := f.median(values[from:at]), f.median(values[at:to])
			change := math.Abs(after - before)
			if change == 0 || change < minEffect*before || !holds(values[from:at], before, after) || !holds(values[at:to], after, before) {
				if relative := change / max(before, 1); relative < smallest {
					smallest, smallestAt = relative, i
				}
			}
		}
		if smallestAt < 0 {
			return
		}
		f.steps = slices.Delete(f.steps, smallestAt, smallestAt+1)
	}
}

// holds reports whether enough values are nearer to their level than to the other.
// Two spikes and a run that is high by chance have a high median too.
func holds(values []float64, level, other float64) bool {
	nearer := 0
	for _, v := range values {
		if math.Abs(v-level) < math.Abs(v-other) {
			if nearer++; nearer == minOuterRuns {
				return true
			}
		}
	}
	return false
}
