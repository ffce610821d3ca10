// Package mcajson writes the tables of one file back as llvm-mca's JSON.
// What the tables do not know, as after a text report, is left out.
package mcajson

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Tables names what a [Writer] needs, in the order of [schema.Stored].
func Tables() []string {
	return []string{
		schema.Bottlenecks.Name, schema.CriticalEdges.Name, schema.RegionInstructions.Name, schema.BusyResources.Name,
		schema.ResourcePressures.Name, schema.Timelines.Name, schema.ModelReports.Name,
	}
}

// Writer gathers the rows of one source.
type Writer struct {
	source  string
	reports []schema.ModelReport
	regions []*region
	byID    map[schema.RegionID]*region
}

type region struct {
	codeRegion
	report int64
	// pressure waits for the report's resources.
	pressure []schema.ResourcePressure
}

// NewWriter returns a writer that passes over the rows of other sources.
func NewWriter(source string) *Writer {
	return &Writer{source: source, byID: map[schema.RegionID]*region{}}
}

// Add takes in a batch of any table.
func (w *Writer) Add(record arrow.Record) {
	for _, row := range schema.Bottlenecks.Match(record).Rows() {
		if row.Source == w.source {
			r := &region{codeRegion: newCodeRegion(&row), report: row.Report}
			w.regions, w.byID[row.RegionID] = append(w.regions, r), r
		}
	}
	for _, row := range schema.ModelReports.Match(record).Rows() {
		if row.Source == w.source {
			w.reports = append(w.reports, row)
		}
	}
	addTo(w, schema.CriticalEdges.Match(record), (*region).addEdge)
	addTo(w, schema.RegionInstructions.Match(record), (*region).addInstruction)
	addTo(w, schema.BusyResources.Match(record), (*region).addBusy)
	addTo(w, schema.ResourcePressures.Match(record), func(r *region, row schema.ResourcePressure) { r.pressure = append(r.pressure, row) })
	addTo(w, schema.Timelines.Match(record), (*region).addExecution)
}

func addTo[Row interface{ OfRegion() schema.RegionID }](w *Writer, batch table.Batch[Row], add func(*region, Row)) {
	for _, row := range batch.Rows() {
		if r := w.byID[row.OfRegion()]; r != nil {
			add(r, row)
		}
	}
}

// Write writes each of the source's reports as a JSON document.
func (w *Writer) Write(out io.Writer) error {
	encoder := jsontext.NewEncoder(out, jsontext.WithIndent("  "))
	regions := w.regions
	for _, report := range w.reports {
		units := strings.Fields(report.Resources)
		d := document{SimulationParameters: newParameters(report.SimulationParameters), TargetInfo: targetInfo{CPUName: report.CPU}}
		for ; len(regions) > 0 && regions[0].report == report.Report; regions = regions[1:] {
			d.CodeRegions = append(d.CodeRegions, regions[0].complete(units))
		}
		for _, unit := range units {
			d.TargetInfo.Resources = append(d.TargetInfo.Resources, withUnitByte(unit))
		}
		if err := json.MarshalEncode(encoder, d, json.Deterministic(true)); err != nil {
			return err
		}
	}
	return nil
}

// withUnitByte writes a unit's number as llvm-mca does.
func withUnitByte(unit string) string {
	resource, digits, _ := strings.Cut(unit, ".")
	if n, err := strconv.ParseUint(digits, 10, 7); err == nil {
		return resource + "." + string(rune(n))
	}
	return unit
}

func (r *region) addEdge(e schema.CriticalEdge) {
	if r.BottleneckAnalysis != nil {
		r.BottleneckAnalysis.DependencyEdge = append(r.BottleneckAnalysis.DependencyEdge,
			edge{e.FromID, pointer(e.ResourceOrRegID), e.ToID, slices.Index(schema.DependencyTypes[:], e.Kind)})
	}
}

func (r *region) addBusy(b schema.BusyResource) {
	if a := r.BottleneckAnalysis; a != nil {
		a.ResourcePressure = append(a.ResourcePressure, map[string]*int64{b.Resource: a.cycles(b.Cycles, b.Share)})
	}
}

func (r *region) addInstruction(i schema.RegionInstruction) {
	if r.Instructions = append(r.Instructions, i.Assembly); i.Uops.Valid {
		r.InstructionInfoView.InstructionList = append(r.InstructionInfoView.InstructionList, instructionInfo{
			i.Instruction, pointer(i.Latency), i.Uops.V, pointer(i.RThroughput), pointer(i.SideEffects), pointer(i.MayLoad), pointer(i.MayStore),
		})
	}
}

func (r *region) addExecution(e schema.TimelineEntry) {
	r.TimelineView.TimelineInfo = append(r.TimelineView.TimelineInfo, execution{e.Dispatched, e.Executed, e.Issued, e.Ready, e.Retired.V})
}

func (r *region) complete(units []string) *codeRegion {
	for _, p := range r.pressure {
		u := usage{int64(len(r.Instructions)), slices.Index(units, p.Resource), p.Cycles.V}
		if p.Instruction.Valid {
			u.InstructionIndex = p.Instruction.V
		}
		r.ResourcePressureView.ResourcePressureInfo = append(r.ResourcePressureView.ResourcePressureInfo, u)
	}
	return &r.codeRegion
}
