// Package tracks follows subjects through a sequence of runs, across rebuilds and moved lines, and gathers their values.
package tracks

import (
	"slices"
	"strings"

	"kernlens/transforms/measures"
)

// Point is a value in one run.
type Point struct {
	Value        float64
	Run          int32
	IsUpperBound bool
}

// Series is the values of one metric, in run order.
type Series struct {
	Metric measures.Metric
	// Points has at most one for each run. Repetitions has those behind them, for the runs that have several.
	Points, Repetitions []Point
}

// Track is one subject through the runs.
type Track struct {
	// Subject is as the latest run that has it describes it.
	measures.Subject
	// Series is in the order of the metrics.
	Series []Series
	// First and Last are the runs between which it appears.
	First, Last int32
	// CutIn lists the runs in which its input was not read whole.
	CutIn []int32
	// Earlier lists what it was before, oldest first.
	Earlier []Former

	group *group
	// repeat is its place among the subjects that its last run does not tell apart at all.
	repeat repeat
	// shared is set if another track has its identity.
	shared bool
	// position is its subject's place in its last run; claimedIn is one more than the last run that plainly had it.
	position  int
	claimedIn int32
}

// Former is a track's identity up to and including a run.
type Former struct {
	measures.Identity
	Until int32
}

// IdentityIn returns what the track was in a run.
func (t *Track) IdentityIn(run int32) *measures.Identity {
	for i := range t.Earlier {
		if t.Earlier[i].Until >= run {
			return &t.Earlier[i].Identity
		}
	}
	return &t.Identity
}

// Set is the tracks of the runs added so far, in order of first appearance.
type Set struct {
	Tracks []*Track
	// Failures has an entry for each run.
	Failures []measures.Failures

	expectedRuns int
	groups       map[groupKey]*group
	// exact finds a track by its identity.
	exact map[measures.Identity]*Track
	// previous has the track of each subject of the last run.
	previous []*Track
}

// NewSet returns an empty set with room for so many runs.
func NewSet(runs int) *Set { return &Set{expectedRuns: runs, groups: map[groupKey]*group{}} }

// Add takes in the next run, and keeps none of its memory.
func (s *Set) Add(run *measures.Run) {
	ordinal := int32(len(s.Failures))
	s.Failures = append(s.Failures, run.Failed)
	tracks := s.match(run.Subjects, ordinal)
	for i, t := range tracks {
		subject := &run.Subjects[i]
		keep(&t.Symbol, subject.Symbol)
		keep(&t.Source, subject.Source)
		t.Rank, t.KnownFailure, t.Last, t.group.last = subject.Rank, subject.KnownFailure, ordinal, ordinal
		if subject.Cut {
			t.CutIn = append(t.CutIn, ordinal)
		}
	}
	for _, m := range run.Measures {
		series := tracks[m.Subject].series(m.Metric)
		// Most subjects of the first run last. Room for those that come later could grow with the square of the runs.
		if ordinal == 0 {
			series.Points = make([]Point, 0, s.expectedRuns)
		}
		series.Points = append(series.Points, Point{m.Value, ordinal, m.IsUpperBound})
	}
	for _, m := range run.Repetitions {
		series := tracks[m.Subject].series(m.Metric)
		series.Repetitions = append(series.Repetitions, Point{Value: m.Value, Run: ordinal})
	}
	s.previous = tracks
}

// keep copies text that differs, so that a track does not hold on to a whole column.
func keep(kept *string, text string) {
	if *kept != text {
		*kept = strings.Clone(text)
	}
}

func (t *Track) series(metric measures.Metric) *Series {
	at := 0
	for at < len(t.Series) && t.Series[at].Metric < metric {
		at++
	}
	if at == len(t.Series) || t.Series[at].Metric != metric {
		t.Series = slices.Insert(t.Series, at, Series{Metric: metric})
	}
	return &t.Series[at]
}
