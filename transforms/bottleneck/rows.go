package bottleneck

import (
	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// batchRows is how many rows, over all tables, make it worth flushing.
const batchRows = 8192

// Rows gathers regions, from any number of files, into batches.
type Rows struct {
	regions      []schema.Bottleneck
	edges        []schema.CriticalEdge
	instructions []schema.RegionInstruction
	busy         []schema.BusyResource
	pressure     []schema.ResourcePressure
	timeline     []schema.TimelineEntry
	reports      []schema.ModelReport
}

// Add takes in a region that has been through [Judge], and emits batches as they fill.
func (rows *Rows) Add(r *schema.Region, emit func([]arrow.Record) error) error {
	id := r.RegionID
	if r.OpensReport {
		report := r.Model.ModelReport
		report.Origin = r.Origin
		rows.reports = append(rows.reports, report)
	}
	rows.regions = append(rows.regions, r.Bottleneck)
	rows.edges, rows.instructions, rows.busy = append(rows.edges, r.Edges...), append(rows.instructions, r.Body...), append(rows.busy, r.Busy...)
	for _, u := range r.Usage {
		rows.pressure = append(rows.pressure, schema.ResourcePressure{
			RegionID: id, Instruction: table.If(int64(u.Instruction) < r.Instructions, int64(u.Instruction)),
			Resource: r.Model.Units[u.Unit], Cycles: table.Some(u.Cycles),
		})
		if err := rows.flushIfFull(emit); err != nil {
			return err
		}
	}
	for k, e := range r.Timeline {
		rows.timeline = append(rows.timeline, schema.TimelineEntry{
			RegionID: id, Iteration: int64(k) / r.Instructions, Instruction: int64(k) % r.Instructions,
			Dispatched: int64(e.Dispatched), Ready: int64(e.Ready), Issued: int64(e.Issued), Executed: int64(e.Executed),
			Retired: table.If(e.Retired > 0, int64(e.Retired)),
		})
		if err := rows.flushIfFull(emit); err != nil {
			return err
		}
	}
	return rows.flushIfFull(emit)
}

func (rows *Rows) flushIfFull(emit func([]arrow.Record) error) error {
	if len(rows.regions)+len(rows.edges)+len(rows.instructions)+len(rows.pressure)+len(rows.timeline) < batchRows {
		return nil
	}
	return emit(rows.Flush())
}

// Flush returns what has been gathered, in the order of [schema.Stored], and starts afresh.
func (rows *Rows) Flush() []arrow.Record {
	return []arrow.Record{
		schema.Bottlenecks.Drain(&rows.regions), schema.CriticalEdges.Drain(&rows.edges), schema.RegionInstructions.Drain(&rows.instructions),
		schema.BusyResources.Drain(&rows.busy), schema.ResourcePressures.Drain(&rows.pressure), schema.Timelines.Drain(&rows.timeline),
		schema.ModelReports.Drain(&rows.reports),
	}
}
