package textreport

import (
	"cmp"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Changes gathers the tables of compare or history. Like a [Report], it keeps only the rows that it will print.
type Changes struct {
	// problems takes the diagnostics and the row of runs.
	problems *Report
	complete bool

	runs     []schema.ComparedRun
	contexts []schema.ContextChange
	metrics  []schema.Metric

	changes map[schema.ChangeVerdict]*shortlist[schema.Change]
	// lastSubject lets a kernel that was added or removed be listed once, whatever its metrics.
	lastSubject   schema.Subject
	knownFailures int
	undersampled  map[shortage]int
	steps         *shortlist[schema.ChangePoint]
	spikes        *shortlist[schema.Series]
}

// shortage is a metric's want of samples, which is said once for all its kernels.
type shortage struct{ metric, reason string }

// NewChanges returns an empty report; a complete one leaves nothing out.
func NewChanges(complete bool) *Changes {
	c := &Changes{problems: New(complete), complete: complete, changes: map[schema.ChangeVerdict]*shortlist[schema.Change]{}, undersampled: map[shortage]int{}}
	limits := c.problems.limits
	for _, verdict := range []schema.ChangeVerdict{schema.Improved, schema.Inconclusive, schema.Added, schema.Removed} {
		c.changes[verdict] = &shortlist[schema.Change]{limit: limits.counted, order: changeOrder}
	}
	c.changes[schema.Regressed] = &shortlist[schema.Change]{limit: limits.listed, order: changeOrder}
	c.steps = &shortlist[schema.ChangePoint]{limit: limits.listed, order: func(a, b *schema.ChangePoint) int {
		return cmp.Or(cmp.Compare(b.RunOrdinal, a.RunOrdinal), cmp.Compare(gravity(&b.Step), gravity(&a.Step)))
	}}
	c.spikes = &shortlist[schema.Series]{limit: limits.counted, order: func(a, b *schema.Series) int {
		return count(b.Metric == schema.VerdictMetric) - count(a.Metric == schema.VerdictMetric)
	}}
	return c
}

// ChangeTables names the tables that [Changes] reads.
func ChangeTables() []string {
	return []string{
		schema.ComparedRuns.Name, schema.ContextChanges.Name, schema.Changes.Name, schema.ChangePoints.Name,
		schema.AllSeries.Name, schema.Metrics.Name, schema.Diagnostics.Name, schema.Runs.Name,
	}
}

// Add takes in one batch.
func (c *Changes) Add(record arrow.Record) {
	c.problems.Add(record)
	c.runs = append(c.runs, schema.ComparedRuns.Match(record).Rows()...)
	c.contexts = append(c.contexts, schema.ContextChanges.Match(record).Rows()...)
	c.metrics = append(c.metrics, schema.Metrics.Match(record).Rows()...)
	for _, step := range schema.ChangePoints.Match(record).Rows() {
		c.steps.add(step)
	}
	for _, series := range schema.AllSeries.Match(record).Rows() {
		if !series.Noisy && series.ChangePoints == 0 && series.Lowest != series.Highest {
			c.spikes.add(series)
		}
	}
	if schema.Changes.Holds(record) {
		c.addChanges(record)
	}
}

// changeBrief is enough to tell whether a row of changes may be printed, as few are.
type changeBrief struct {
	Metric        string               `col:"metric"`
	Verdict       schema.ChangeVerdict `col:"verdict"`
	Reason        string               `col:"reason"`
	SamplesNeeded table.Null[int64]    `col:"samples_needed"`
}

var changeBriefs = table.View[changeBrief](schema.Changes.Info)

func (c *Changes) addChanges(record arrow.Record) {
	var rows []schema.Change
	for i, brief := range changeBriefs.Narrow(record).Rows() {
		if brief.SamplesNeeded.Valid {
			c.undersampled[shortage{brief.Metric, brief.Reason}]++
		}
		list := c.changes[brief.Verdict]
		if list == nil || brief.SamplesNeeded.Valid && !c.complete {
			continue
		}
		if rows == nil {
			rows = schema.Changes.Match(record).Rows()
		}
		row := &rows[i]
		c.knownFailures += count(row.Verdict == schema.Regressed && row.KnownFailure)
		if oneSided := row.Verdict == schema.Added || row.Verdict == schema.Removed; !oneSided || row.Subject != c.lastSubject {
			list.add(*row)
		}
		c.lastSubject = row.Subject
	}
}

// gravity ranks a step: verdicts first, the worst of them foremost, and then by relative change.
func gravity(s *schema.Step) float64 {
	const anyRatio = 1e12
	switch {
	case s.BaseText != "" || s.NewText != "":
		return anyRatio * (2 + s.New.V)
	case s.Base.Valid && s.New.Valid && !s.RelativeChange.Valid:
		return anyRatio
	}
	return min(math.Abs(s.RelativeChange.V), anyRatio)
}

func changeOrder(a, b *schema.Change) int {
	return cmp.Or(count(a.KnownFailure)-count(b.KnownFailure), count(b.Incomplete)-count(a.Incomplete), cmp.Compare(gravity(&b.Step), gravity(&a.Step)))
}

// shortlist keeps the first rows by some order, and among equals the earliest.
type shortlist[Row any] struct {
	limit, total int
	order        func(a, b *Row) int
	rows         []*Row
}

func (s *shortlist[Row]) add(row Row) {
	s.total++
	if s.rows = append(s.rows, &row); len(s.rows)/4 > s.limit {
		s.trim()
	}
}

func (s *shortlist[Row]) trim() []*Row {
	slices.SortStableFunc(s.rows, s.order)
	s.rows = slices.Delete(s.rows, min(len(s.rows), s.limit), len(s.rows))
	return s.rows
}

// Write renders the report: the verdict, the runs, and then the changes.
func (c *Changes) Write(w io.Writer) error {
	var p page
	if c.problems.run.Command == schema.HistoryCommand {
		c.writeHistory(&p)
	} else {
		c.writeComparison(&p)
	}
	c.problems.writeProblems(&p)
	_, err := w.Write(p.Bytes())
	return err
}

func (c *Changes) total() (total schema.ChangeCounts, subjects int64) {
	for _, m := range c.metrics {
		total.Add(m.ChangeCounts)
		subjects += m.Subjects
	}
	return total, subjects
}
