package divergence

import (
	"cmp"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/element"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/compare"
	"kernlens/transforms/instances"
	"kernlens/transforms/layout"
)

// Rows gathers the results of one folder until there are enough for a batch.
type Rows struct {
	divergences []schema.Divergence
	launches    []schema.Launch
	buffers     []schema.Buffer
	elements    []schema.WorstElement
	arguments   []schema.Argument
	globals     []schema.Global
	times       []schema.ReplayTime

	differenceSeen bool
}

// StartFolder readies empty rows for another folder.
func (r *Rows) StartFolder() { r.differenceSeen = false }

// Len returns the number of rows held, in all tables.
func (r *Rows) Len() int {
	return len(r.divergences) + len(r.launches) + len(r.buffers) + len(r.elements) + len(r.arguments) + len(r.globals) + len(r.times)
}

// Take moves the rows of the folder's next instance into r, and leaves next empty for reuse.
func (r *Rows) Take(next *Rows) {
	for i := range next.divergences {
		row := &next.divergences[i]
		row.FirstDifference = !r.differenceSeen && row.DifferingBytes.V > 0 && row.InputDifferingBytes.Valid && row.InputsMatch != table.Some(false)
		r.differenceSeen = r.differenceSeen || row.FirstDifference
	}
	move(&r.divergences, &next.divergences)
	move(&r.launches, &next.launches)
	move(&r.buffers, &next.buffers)
	move(&r.elements, &next.elements)
	move(&r.arguments, &next.arguments)
	move(&r.globals, &next.globals)
	move(&r.times, &next.times)
}

func move[Row any](to, from *[]Row) {
	if len(*to) == 0 && len(*from) > cap(*to) {
		*to, *from = *from, *to
		return
	}
	*to, *from = append(*to, *from...), (*from)[:0]
}

// Flush returns the rows held as Arrow records, in the order of [schema.Stored]. A table with no rows is nil.
func (r *Rows) Flush() []arrow.Record {
	return []arrow.Record{
		schema.Divergences.Drain(&r.divergences), schema.Launches.Drain(&r.launches), schema.Buffers.Drain(&r.buffers),
		schema.WorstElements.Drain(&r.elements), schema.Arguments.Drain(&r.arguments), schema.Globals.Drain(&r.globals),
		schema.ReplayTimes.Drain(&r.times),
	}
}

func (r *Rows) add(c *comparison) {
	c.row.Verdict = cmp.Or(c.row.Verdict, schema.NotReplayed)
	r.divergences = append(r.divergences, c.row)
	elements := 0
	for i := range c.results {
		elements += len(c.results[i].Worst)
	}
	r.buffers, r.elements = slices.Grow(r.buffers, len(c.results)), slices.Grow(r.elements, elements)
	for i := range c.results {
		b, result := &c.buffers[i], &c.results[i]
		if b.Name == schema.Outside && result.Written.Bytes == 0 && result.Differing.Bytes == 0 {
			continue
		}
		row := c.bufferRow(b, result)
		row.BufferMap = bufferMap(b.Region, result, row.WrittenElements.Valid)
		r.buffers = append(r.buffers, row)
		for ordinal, e := range result.Worst {
			r.elements = append(r.elements, c.elementRow(b, ordinal, e))
		}
	}
}

func bufferMap(region compare.Region, result *compare.Result, hasInput bool) schema.BufferMap {
	length := region.SliceElements()
	m := schema.BufferMap{SliceElements: table.Some(length), WrittenSlices: table.If(hasInput, result.WrittenSlices)}
	if result.Spread == nil {
		return m
	}
	used := (region.Bytes/int64(region.Type.Size()) + length - 1) / length
	m.DifferingBySlice = slices.Clone(result.Spread.Differing[:used])
	if result.Failing > 0 {
		m.FailingBySlice = slices.Clone(result.Spread.Failing[:used])
	}
	if region.Type != element.Unknown {
		counts, elements := compare.Histogram(result.Spread.Tolerated, result.Spread.Failed)
		m.ErrorHistogram, m.HistogramElements = counts, table.Some(elements)
		counts, elements = compare.Histogram(result.Spread.Failed)
		m.FailingHistogram, m.FailingHistogramElements = counts, table.Some(elements)
	}
	return m
}

// describe appends the rows that say what was recorded.
func (r *Rows) describe(rec *recording) {
	launch := rec.Launch
	if rec.input != nil {
		launch.SnapshotBytes = table.Some(rec.input.Len())
	}
	r.launches = append(r.launches, launch)
	if rec.Descriptor == nil {
		return
	}
	for _, a := range layout.Arguments(rec.Descriptor, rec.Variables) {
		p, offset := a.Parameter, a.Word.V-launch.BaseAddress.V
		points := a.Word.Valid && launch.BaseAddress.Valid && p.PassedBy != schema.ByValue && offset < uint64(launch.SnapshotBytes.V)
		r.arguments = append(r.arguments, schema.Argument{
			Origin: launch.Origin, KernelID: launch.KernelID, Ordinal: int64(a.Ordinal),
			Name: p.Name, DeclaredType: p.DeclaredType, PassedBy: p.PassedBy, ElementType: p.ElementType,
			Bits: a.Word, ValueText: valueText(a), ByteOffset: table.If(points, int64(offset)),
		})
	}
	types := map[string]schema.Variable{}
	for _, v := range rec.Variables {
		if v.Scope == schema.GlobalVariable {
			types[v.Name] = v
		}
	}
	for _, g := range rec.Globals {
		r.globals = append(r.globals, schema.Global{
			Origin: launch.Origin, KernelID: launch.KernelID, GlobalValue: g, ElementType: types[g.Name].ElementType,
		})
	}
}

// valueText decodes a by-value scalar, and is empty for any other argument.
func valueText(a layout.Argument) string {
	t := element.Named(a.Parameter.ElementType)
	if !a.Word.Valid || a.Parameter.PassedBy != schema.ByValue || t == element.Unknown || a.Parameter.ItemBytes != int64(t.Size()) {
		return ""
	}
	return t.Format(a.Word.V)
}

func (r *Rows) addTimes(instance *instances.Instance, replay instances.Replay) {
	for _, run := range replay.Runs {
		for repetition, ns := range run.TimesNS {
			r.times = append(r.times, schema.ReplayTime{
				Origin: instance.Launch.Origin, KernelID: instance.Launch.KernelID, Replay: instance.Place.Source(replay.File),
				Log: instance.Place.Source(run.File), Line: run.Line, Repetition: int64(repetition), TimeNS: ns,
			})
		}
	}
}
