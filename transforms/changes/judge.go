package changes

import (
	"math"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/measures"
	"kernlens/transforms/tracks"
)

// judgement is a verdict and what a reader must know about it.
type judgement struct {
	verdict schema.ChangeVerdict
	reason  string
}

// scale is a metric with its threshold.
type scale struct {
	metric    measures.Metric
	threshold float64
}

func (s *Study) scale(metric measures.Metric) scale { return scale{metric, s.Thresholds[metric]} }

// worse reports whether a is worse than b by any amount.
func (s scale) worse(a, b float64) bool {
	if s.metric.Facts().Better == schema.Higher {
		return a < b
	}
	return a > b
}

func (s scale) direction(base, next float64) schema.ChangeVerdict {
	if s.worse(next, base) {
		return schema.Regressed
	}
	return schema.Improved
}

// rounding is the relative error that a division leaves in a ratio, or in a threshold such as 0.1.
const rounding = 1e-14

// differs reports whether a change counts.
func (s scale) differs(base, next float64) bool {
	change := math.Abs(next - base)
	switch facts := s.metric.Facts(); {
	case change == 0:
		return false
	case s.metric == measures.Verdict:
		return s.threshold == 0 || !verified(base) || !verified(next)
	case facts.Noisy:
		return change >= (s.threshold-rounding)*base
	}
	return change > (s.threshold+rounding)*base
}

// judge compares two values that are not in doubt themselves.
func (s scale) judge(base, next tracks.Point) judgement {
	differs, direction := s.differs(base.Value, next.Value), s.direction(base.Value, next.Value)
	switch {
	case s.metric == measures.Verdict && differs:
		return judgeVerdict(base.Value, next.Value)
	case base.IsUpperBound && next.IsUpperBound && !differs:
		return judgement{schema.Unchanged, "only upper bounds are known, and they agree"}
	case base.IsUpperBound && next.IsUpperBound:
		return judgement{schema.Inconclusive, "only upper bounds are known, which cannot show a change"}
	// A bound proves a change only by lying below an exact figure.
	case next.IsUpperBound && (!differs || next.Value > base.Value), base.IsUpperBound && (!differs || base.Value > next.Value):
		return judgement{schema.Inconclusive, "one side is only an upper bound"}
	case !differs:
		return judgement{verdict: schema.Unchanged}
	}
	return judgement{verdict: direction}
}

func verdictAt(place float64) schema.Verdict { return schema.VerdictScale[int(place)] }

func verified(place float64) bool {
	return slices.Contains([]schema.Verdict{schema.Identical, schema.WithinTolerance}, verdictAt(place))
}

func judgeVerdict(base, next float64) judgement {
	switch {
	case verdictAt(next) == schema.Diverged || verified(base) && next > base:
		return judgement{verdict: schema.Regressed}
	case verified(next):
		return judgement{verdict: schema.Improved}
	}
	return judgement{schema.Inconclusive, "it is not verified on either side"}
}

// step describes two values, either of which may be missing.
func (s scale) step(base, next *tracks.Point) (step schema.Step) {
	if base != nil {
		step.Base, step.BaseIsBound, step.BaseText = table.Some(base.Value), base.IsUpperBound, s.text(base.Value)
	}
	if next != nil {
		step.New, step.NewIsBound, step.NewText = table.Some(next.Value), next.IsUpperBound, s.text(next.Value)
	}
	if base != nil && next != nil && base.Value != 0 && s.metric != measures.Verdict {
		step.RelativeChange = table.Some((next.Value - base.Value) / base.Value)
	}
	return step
}

func (s scale) text(value float64) string {
	if s.metric != measures.Verdict {
		return ""
	}
	return string(verdictAt(value))
}

// withCircumstances adds what else changed about a track between two runs.
func (j judgement) withCircumstances(t *tracks.Track, first, last int32) judgement {
	if t.Family == measures.Modelled && t.Resized(first, last) {
		j.verdict = schema.Inconclusive
	}
	j.reason = joinReasons(j.reason, t.Unlike(first, last))
	return j
}

func joinReasons(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}
