// Package changes judges what differs between two sets of runs, and finds the steps in a history of runs.
// docs/compare.md gives the rules.
package changes

import (
	"kernlens/internal/ordered"
	"kernlens/internal/rules"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/measures"
	"kernlens/transforms/tracks"
)

// Study is what a comparison and a history both start from.
type Study struct {
	// Run names the result.
	Run    string
	Tracks *tracks.Set
	// Thresholds has, for each of [measures.Metrics], the relative change that counts.
	Thresholds []float64
	// Rules may excuse a kernel.
	Rules rules.Set
	// RequireReplay leaves a comparison incomplete if a verified kernel is gone.
	RequireReplay bool
	// FailWithin fails a history that has a regression in so many of its latest runs.
	FailWithin int
	Pool       *ordered.Pool
}

// chunkTracks is how many tracks one task takes.
const chunkTracks = 512

func (s *Study) chunks() int { return (len(s.Tracks.Tracks) + chunkTracks - 1) / chunkTracks }

func (s *Study) chunk(i int) (from, to int) {
	return i * chunkTracks, min((i+1)*chunkTracks, len(s.Tracks.Tracks))
}

func (s *Study) subject(t *tracks.Track, variant string) schema.Subject {
	return schema.Subject{
		Origin:   schema.Origin{Run: s.Run, Source: t.Source, Rank: t.Rank},
		KernelID: schema.KernelID{Kernel: t.Symbol, KernelKey: t.Key},
		Folder:   t.Folder, Variant: variant,
	}
}

// excuses reports whether a regression is a known failure, by these settings or by those of its latest run.
func (s *Study) excuses(t *tracks.Track, metric measures.Metric) bool {
	return t.KnownFailure && metric == measures.Verdict ||
		len(s.Rules) > 0 && s.Rules.ForKernel(t.Folder, schema.KernelID{Kernel: t.Symbol, KernelKey: t.Key}).KnownFailure()
}

// Tally counts verdicts for each of [measures.Metrics].
type Tally []metricTally

type metricTally struct {
	schema.ChangeCounts
	subjects int64
}

func newTally() Tally { return make(Tally, len(measures.Metrics)) }

func (t *metricTally) count(verdict schema.ChangeVerdict) {
	switch verdict {
	case schema.Regressed:
		t.Regressed++
	case schema.Improved:
		t.Improved++
	case schema.Inconclusive:
		t.Inconclusive++
	case schema.Unchanged:
		t.Unchanged++
	case schema.Added:
		t.Added++
	case schema.Removed:
		t.Removed++
	}
}

func (t Tally) add(other Tally) {
	for i := range t {
		t[i].subjects += other[i].subjects
		t[i].Add(other[i].ChangeCounts)
	}
}

// Total adds up the metrics.
func (t Tally) Total() (total schema.ChangeCounts) {
	for _, metric := range t {
		total.Add(metric.ChangeCounts)
	}
	return total
}

// MetricRows returns the metrics that some run has.
func (s *Study) MetricRows(tally Tally) table.Batch[schema.Metric] {
	var rows []schema.Metric
	for i, t := range tally {
		if t.subjects > 0 {
			rows = append(rows, schema.Metric{
				Origin: schema.Origin{Run: s.Run, Source: "."}, MetricFacts: measures.Metrics[i],
				Threshold: table.Some(s.Thresholds[i]), Subjects: t.subjects, ChangeCounts: t.ChangeCounts,
			})
		}
	}
	return schema.Metrics.Batch(rows)
}
