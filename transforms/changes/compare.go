package changes

import (
	"context"
	"slices"
	"sync"

	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/measures"
	"kernlens/transforms/tracks"
)

// Outcome sums up a comparison or a history.
type Outcome struct {
	Tally
	// Failed is set by a regression that the settings do not excuse, and Incomplete by a row that could not be judged.
	Failed, Incomplete bool
	// InCommon counts the figures that both sides have.
	InCommon int
}

func (o *Outcome) add(part Outcome) {
	o.Tally.add(part.Tally)
	o.Failed, o.Incomplete, o.InCommon = o.Failed || part.Failed, o.Incomplete || part.Incomplete, o.InCommon+part.InCommon
}

// comparison is a study whose runs from firstNew on are the new side.
type comparison struct {
	*Study
	firstNew, lastNew int32
	variants          []string
	// trials has those of each track, in the order of its series.
	trials [][]trial
	strays strays
}

// Compare emits the rows of [schema.Changes] for a study whose first runs are the base side.
func (s *Study) Compare(ctx context.Context, baseRuns int, emit func(table.Batch[schema.Change]) error) (Outcome, error) {
	c := &comparison{Study: s, firstNew: int32(baseRuns), lastNew: int32(len(s.Tracks.Failures) - 1), variants: s.Tracks.Variants()}
	c.findStrays()
	if err := c.test(ctx); err != nil {
		return Outcome{}, err
	}
	type part struct {
		Outcome
		rows table.Batch[schema.Change]
	}
	buffers := sync.Pool{New: func() any { return new([]schema.Change) }}
	whole := Outcome{Tally: newTally()}
	err := ordered.Map(ctx, s.Pool, s.chunks(), func(chunk int) (part, error) {
		outcome, rows := Outcome{Tally: newTally()}, buffers.Get().(*[]schema.Change)
		defer buffers.Put(rows)
		*rows = (*rows)[:0]
		for i, end := s.chunk(chunk); i < end; i++ {
			*rows = c.appendRows(*rows, i, &outcome)
		}
		return part{outcome, schema.Changes.Batch(*rows)}, nil
	}, func(p part) error {
		whole.add(p.Outcome)
		return emit(p.rows)
	})
	return whole, err
}

func split(points []tracks.Point, firstNew int32) (base, next []tracks.Point) {
	at, _ := slices.BinarySearchFunc(points, firstNew, func(p tracks.Point, run int32) int { return int(p.Run - run) })
	return points[:at], points[at:]
}

func (c *comparison) isTested(series *tracks.Series) bool {
	return series.Metric.Facts().Noisy && series.Points[0].Run < c.firstNew && series.Points[len(series.Points)-1].Run >= c.firstNew
}

// test runs the rank test on every noisy series that both sides have.
func (c *comparison) test(ctx context.Context) error {
	families := make([]family, len(measures.Metrics))
	c.trials = make([][]trial, len(c.Tracks.Tracks))
	for i, t := range c.Tracks.Tracks {
		for s := range t.Series {
			if series := &t.Series[s]; c.isTested(series) {
				c.trials[i] = append(c.trials[i], trial{family: &families[series.Metric]})
			}
		}
		for at := range c.trials[i] {
			f := c.trials[i][at].family
			f.trials, f.tests = append(f.trials, &c.trials[i][at]), f.tests+1
		}
	}
	testers := sync.Pool{New: func() any { return new(tester) }}
	err := ordered.Each(ctx, c.Pool, c.chunks(), func(chunk int) error {
		tester := testers.Get().(*tester)
		defer testers.Put(tester)
		for i, end := c.chunk(chunk); i < end; i++ {
			trials, all := c.trials[i], c.Tracks.Tracks[i].Series
			for s := range all {
				if c.isTested(&all[s]) {
					tester.run(&trials[0], &all[s], c.firstNew)
					trials = trials[1:]
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return ordered.Each(ctx, c.Pool, len(families), func(i int) error { families[i].correct(); return nil })
}

func (c *comparison) appendRows(rows []schema.Change, track int, outcome *Outcome) []schema.Change {
	t, trials := c.Tracks.Tracks[track], c.trials[track]
	common := schema.Change{Subject: c.subject(t, c.variants[track])}
	if t.First < c.firstNew {
		common.BaseKernelKey = t.IdentityIn(c.firstNew - 1).Key
	}
	for i := range t.Series {
		series := &t.Series[i]
		rows = append(rows, common)
		row, scale := &rows[len(rows)-1], c.scale(series.Metric)
		row.MetricFacts, row.KnownFailure = *series.Metric.Facts(), c.excuses(t, series.Metric)
		var j judgement
		if c.isTested(series) {
			j, trials = scale.conclude(&trials[0], row).withCircumstances(t, 0, c.lastNew), trials[1:]
		} else {
			j = c.judgeUntested(t, series, row)
		}
		row.Verdict, row.Reason = j.verdict, j.reason
		outcome.count(series.Metric, row)
	}
	return rows
}

func (o *Outcome) count(metric measures.Metric, row *schema.Change) {
	if row.Base.Valid && row.New.Valid {
		o.InCommon++
	}
	o.Tally[metric].subjects++
	o.Tally[metric].count(row.Verdict)
	o.Failed = o.Failed || row.Verdict == schema.Regressed && !row.KnownFailure
	o.Incomplete = o.Incomplete || row.Incomplete && !row.KnownFailure
}

// judgeUntested serves an exact metric, and any that only one side has.
func (c *comparison) judgeUntested(t *tracks.Track, series *tracks.Series, row *schema.Change) (j judgement) {
	scale := c.scale(series.Metric)
	base, next := split(series.Points, c.firstNew)
	from, to := scale.typical(base), scale.typical(next)
	if from == nil || to == nil {
		j, row.Incomplete = c.judgeOneSided(t, to == nil)
	} else {
		j, from, to = scale.compareExact(base, next)
		j = j.withCircumstances(t, 0, c.lastNew)
	}
	row.Step = scale.step(from, to)
	row.BaseSamples, row.NewSamples = int64(len(base)), int64(len(next))
	// Where a replay cannot be checked, an earlier divergence may have spread unseen.
	row.Incomplete = row.Incomplete || row.NewText == string(schema.NotComparable)
	return j
}

// typical returns the median of a noisy metric and the worst of an exact one, or nil for no points.
func (s scale) typical(points []tracks.Point) *tracks.Point {
	if len(points) > 0 && s.metric.Facts().Noisy {
		return new(summarize(sortedValues(nil, points, nil)).median)
	}
	_, worst := s.extremes(points)
	return worst
}
