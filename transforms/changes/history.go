package changes

import (
	"context"
	"math"
	"slices"
	"sync"

	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/stats"
	"kernlens/transforms/tracks"
)

// Trends is the rows of some series.
type Trends struct {
	ChangePoints table.Batch[schema.ChangePoint]
	Series       table.Batch[schema.Series]
	Points       table.Batch[schema.SeriesPoint]
}

// History emits the series of a study of these runs, and their change points. Their points are left out unless withPoints is set.
func (s *Study) History(ctx context.Context, runs []schema.ComparedRun, withPoints bool, emit func(Trends) error) (Outcome, error) {
	variants, firstSeries := s.Tracks.Variants(), make([]int64, len(s.Tracks.Tracks)+1)
	for i, t := range s.Tracks.Tracks {
		firstSeries[i+1] = firstSeries[i] + int64(len(t.Series))
	}
	type part struct {
		Trends
		Outcome
	}
	// The more runs, the fewer tracks a task takes, which bounds the points that wait for their turn.
	const chunkPoints = 1 << 14
	size := min(chunkTracks, 1+chunkPoints/len(runs))
	historians := sync.Pool{New: func() any { return &historian{Study: s, runs: runs} }}
	whole := Outcome{Tally: newTally()}
	err := ordered.Map(ctx, s.Pool, (len(variants)+size-1)/size, func(chunk int) (part, error) {
		h := historians.Get().(*historian)
		defer historians.Put(h)
		h.outcome, h.series, h.changePoints, h.points = Outcome{Tally: newTally()}, h.series[:0], h.changePoints[:0], h.points[:0]
		for i := chunk * size; i < min((chunk+1)*size, len(variants)); i++ {
			t := s.Tracks.Tracks[i]
			for at := range t.Series {
				id := schema.SeriesID{Subject: s.subject(t, variants[i]), Series: firstSeries[i] + int64(at), MetricFacts: *t.Series[at].Metric.Facts()}
				if h.follow(id, t, &t.Series[at]); withPoints {
					h.addPoints(id, t.Series[at].Points)
				}
			}
		}
		return part{Trends{schema.ChangePoints.Batch(h.changePoints), schema.AllSeries.Batch(h.series), schema.SeriesPoints.Batch(h.points)}, h.outcome}, nil
	}, func(p part) error {
		whole.add(p.Outcome)
		return emit(p.Trends)
	})
	return whole, err
}

// historian is the working memory of one task.
type historian struct {
	*Study
	runs   []schema.ComparedRun
	finder stats.StepFinder
	values []float64

	outcome      Outcome
	series       []schema.Series
	changePoints []schema.ChangePoint
	points       []schema.SeriesPoint
}

func (h *historian) addPoints(id schema.SeriesID, points []tracks.Point) {
	for _, p := range points {
		h.points = append(h.points, schema.SeriesPoint{
			Origin: id.Origin, Series: id.Series, RunOrdinal: int64(p.Run), Measured: table.Some(p.Value), IsUpperBound: p.IsUpperBound,
		})
	}
}

func (h *historian) follow(id schema.SeriesID, t *tracks.Track, series *tracks.Series) {
	points, scale, tally := series.Points, h.scale(series.Metric), &h.outcome.Tally[series.Metric]
	h.values = h.values[:0]
	for _, p := range points {
		h.values = append(h.values, p.Value)
	}
	row := schema.Series{
		SeriesID: id, Points: int64(len(points)), FirstOrdinal: int64(points[0].Run), LastOrdinal: int64(points[len(points)-1].Run),
		Lowest: table.Some(slices.Min(h.values)), Highest: table.Some(slices.Max(h.values)),
	}
	var steps []int
	if id.Noisy {
		var noise float64
		steps, noise = h.finder.Find(h.values, scale.threshold)
		row.Noise = table.If(!math.IsNaN(noise), noise)
	} else {
		steps = scale.exactSteps(points)
	}

	bounds := slices.Concat([]int{0}, steps, []int{len(points)})
	level := h.level(series, 0, bounds[1])
	row.Earliest = table.Some(level.Value)
	for i, at := range steps {
		next := h.level(series, at, bounds[i+2])
		j := scale.judge(level, next).withCircumstances(t, points[at-1].Run, points[at].Run)
		run := &h.runs[points[at].Run]
		point := schema.ChangePoint{
			SeriesID: id, RunOrdinal: run.RunOrdinal, RunName: run.Name, Date: run.Date,
			Step: scale.step(&level, &next), Verdict: j.verdict, Reason: j.reason,
		}
		point.BaseSamples, point.NewSamples = int64(at-bounds[i]), int64(bounds[i+2]-at)
		h.changePoints, level = append(h.changePoints, point), next
		tally.count(j.verdict)
		if j.verdict == schema.Regressed && len(h.runs)-int(points[at].Run) <= h.FailWithin && !h.excuses(t, series.Metric) {
			h.outcome.Failed = true
		}
	}
	row.Latest, row.ChangePoints = table.Some(level.Value), int64(len(steps))
	h.series = append(h.series, row)
	tally.countSeries(&row, len(h.runs))
}

func (t *metricTally) countSeries(row *schema.Series, runs int) {
	t.subjects++
	if row.ChangePoints == 0 {
		t.Unchanged++
	}
	if row.FirstOrdinal > 0 {
		t.Added++
	}
	if row.LastOrdinal < int64(runs-1) {
		t.Removed++
	}
}

// level returns the value of a series between two steps. It reorders that stretch of h.values.
func (h *historian) level(series *tracks.Series, from, to int) tracks.Point {
	if series.Metric.Facts().Noisy {
		return tracks.Point{Value: stats.Median(h.values[from:to])}
	}
	return series.Points[from]
}

// exactSteps returns where an exact metric leaves its level, other than for a single run.
func (s scale) exactSteps(points []tracks.Point) (steps []int) {
	level := points[0]
	stays := func(p tracks.Point) bool {
		return p.IsUpperBound == level.IsUpperBound && (p.Value == level.Value || !s.differs(level.Value, p.Value))
	}
	for i, p := range points {
		if !stays(p) && (i+1 == len(points) || !stays(points[i+1])) {
			steps, level = append(steps, i), p
		}
	}
	return steps
}
