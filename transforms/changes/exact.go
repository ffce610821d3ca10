package changes

import (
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
	if latest := &base[len(base)-1]; s.judge(*latest, *bestNext).verdict == schema.Regressed {
		return judgement{schema.Regressed, "against the latest base run; the earlier ones differ from it"}, latest, worstNext
	}
	switch {
	case s.judge(*bestBase, *worstNext).verdict == schema.Improved:
		return judgement{verdict: schema.Improved}, bestBase, worstNext
	case j.verdict == schema.Unchanged && !s.differs(bestBase.Value, bestNext.Value):
		return judgement{schema.Unchanged, "it varies alike among the runs of both sides"}, worstBase, worstNext
	}
	return judgement{schema.Inconclusive, "it varies among the runs of a side; the worst of each is shown"}, worstBase, worstNext
}
