// Package findings chooses the few results of a run that are most worth acting on:
// one of each kind, so that a thousand of one kind do not hide another.
package findings

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// failing and advisory list the kinds in the order of their rows.
var (
	failing = []schema.Concern{
		schema.DivergedConcern, schema.OverLimitConcern, schema.BelowMinimumConcern, schema.NotReplayedConcern,
		schema.NotComparableConcern, schema.NotMeasuredConcern, schema.FailedInputConcern,
	}
	advisory = []schema.Concern{schema.NearLimitConcern, schema.WasteConcern, schema.MaskedLanesConcern, schema.StalledLoopConcern}
)

// Chooser sees batches of any stored table. The zero Chooser is ready.
type Chooser struct {
	// RequireReplay makes not_replayed a failure.
	RequireReplay bool

	leaders map[schema.Concern]*leader
	// diverged is the leading divergence, and failed the elements of its worst buffer so far.
	diverged schema.Comparison
	failed   int64
	// lastFailed is the latest file with an error.
	lastFailed string
}

type leader struct {
	schema.Priority
	weight float64
}

// offer keeps the heaviest finding of a kind, and of equals the first. It reports whether this one leads.
func (c *Chooser) offer(kind schema.Concern, weight float64, describe func() schema.Priority) bool {
	l := c.leaders[kind]
	if l != nil && weight <= l.weight {
		l.Others++
		return false
	}
	next := &leader{describe(), weight}
	if next.Kind = kind; l != nil {
		next.Others = l.Others + 1
	}
	if c.leaders == nil {
		c.leaders = map[schema.Concern]*leader{}
	}
	c.leaders[kind] = next
	return true
}

// Add takes in one batch.
func (c *Chooser) Add(record arrow.Record) {
	switch {
	case schema.Divergences.Holds(record):
		each(schema.ReplayOutcomes.Narrow(record), c.addVerdict)
	case schema.Buffers.Holds(record) && c.diverged.Source != "":
		each(buffers.Narrow(record), c.addBuffer)
	case schema.Efficiencies.Holds(record):
		each(schema.Efficiencies.Match(record), c.addLanes)
	case schema.DeadArguments.Holds(record):
		each(schema.DeadArguments.Match(record), c.addBuild)
	case schema.WasteFindings.Holds(record):
		each(schema.WasteFindings.Match(record), c.addWaste)
	case schema.Bottlenecks.Holds(record):
		each(schema.RegionOutcomes.Narrow(record), c.addRegion)
	case schema.Diagnostics.Holds(record):
		each(schema.Diagnostics.Match(record), c.addProblem)
	}
}

func each[Row any](batch table.Batch[Row], add func(*Row)) {
	rows := batch.Rows()
	for i := range rows {
		add(&rows[i])
	}
}

// Rows returns the findings so far.
func (c *Chooser) Rows() table.Batch[schema.Priority] {
	var rows []schema.Priority
	for i, kind := range slices.Concat(failing, advisory) {
		if l := c.leaders[kind]; l != nil {
			l.Ordinal, l.Fails = int64(len(rows)), i < len(failing)
			rows = append(rows, l.Priority)
		}
	}
	return schema.Priorities.Batch(rows)
}
