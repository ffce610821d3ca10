package changes

import (
	"fmt"

	"kernlens/internal/schema"
	"kernlens/transforms/tracks"
)

// extremes returns the best and the worst of some points, or nil for none.
func (s scale) extremes(points []tracks.Point) (best, worst *tracks.Point) {
	for i := range points {
		if best == nil || s.worse(best.Value, points[i].Value) {
			best = &points[i]
		}
		if worst == nil || s.worse(points[i].Value, worst.Value) {
			worst = &points[i]
		}
	}
	return best, worst
}

// compareExact judges a metric that should be the same in all the runs of a side, and returns the two values
// that it went by. Where it is not the same, a side counts as its worst run, so that a fault that comes and goes is seen.
func (s scale) compareExact(base, next []tracks.Point) (j judgement, from, to *tracks.Point) {
	bestBase, worstBase := s.extremes(base)
	bestNext, worstNext := s.extremes(next)
	j = s.judge(*worstBase, *worstNext)
	if !s.differs(bestBase.Value, worstBase.Value) && !s.differs(bestNext.Value, worstNext.Value) || j.verdict == schema.Regressed {
		return j, worstBase, worstNext
	}
	// A fix that the latest base run had must not be lost behind the nights before it.
	latest := &base[len(base)-1]
	if s.judge(*latest, *bestNext).verdict == schema.Regressed {
		return judgement{schema.Regressed, "against the latest base run; the earlier ones differ from it"}, latest, worstNext
	}
	switch {
	case s.judge(*bestBase, *worstNext).verdict == schema.Improved:
		return judgement{verdict: schema.Improved}, bestBase, worstNext
	case j.verdict == schema.Unchanged && !s.differs(bestBase.Value, bestNext.Value) && s.judge(*latest, next[len(next)-1]).verdict != schema.Regressed:
		return judgement{schema.Unchanged, "it varies alike among the runs of both sides"}, worstBase, worstNext
	}
	reason := fmt.Sprintf("it varies among the runs of a side; shown is the worst, which %d of %d base runs and %d of %d new ones have",
		occurrences(base, worstBase.Value), len(base), occurrences(next, worstNext.Value), len(next))
	return judgement{schema.Inconclusive, reason}, worstBase, worstNext
}

func occurrences(points []tracks.Point, value float64) (n int) {
	for _, p := range points {
		if p.Value == value {
			n++
		}
	}
	return n
}
