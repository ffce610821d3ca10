package divergence

import (
	"context"
	"math"

	"kernlens/internal/diag"
	"kernlens/internal/element"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/compare"
	"kernlens/transforms/elementwise"
	"kernlens/transforms/layout"
)

// comparison is one row of the divergence table in the making.
type comparison struct {
	row       schema.Divergence
	snapshots compare.Snapshots
	buffers   []layout.Buffer
	results   []compare.Result
	watched   []watchedFile
	// crossCheck may add to the row, or overturn its verdict, once it is known.
	crossCheck func() error
}

type watchedFile struct {
	files    Files
	name     string
	snapshot Snapshot
}

func (c *comparison) watch(files Files, name string, s Snapshot) {
	c.watched = append(c.watched, watchedFile{files, name, s})
}

// refuse makes the verdict not_comparable, keeping the first reason. It ignores nil.
func (c *comparison) refuse(reason error) {
	if reason != nil && !c.refused() {
		c.row.Verdict, c.row.Reason = schema.NotComparable, diag.Cause(reason)
	}
}

func (c *comparison) refused() bool { return c.row.Verdict == schema.NotComparable }

// conclude compares, if there is anything that may be compared, and appends the rows.
func (a Analyzer) conclude(ctx context.Context, c *comparison, rows *Rows) error {
	if !c.refused() && c.snapshots.Record != nil {
		a.measure(ctx, c)
	}
	rows.add(c)
	return ctx.Err()
}

func (a Analyzer) measure(ctx context.Context, c *comparison) {
	regions := make([]compare.Region, len(c.buffers))
	for i := range c.buffers {
		regions[i] = c.buffers[i].Region
	}
	unmeasured := c.row
	var err error
	c.results, err = a.Engine.Run(ctx, c.snapshots, regions)
	for _, w := range c.watched {
		if changed := w.snapshot.Check(); changed != nil {
			err = blame(w.files, w.name, changed)
		}
	}
	if err == nil {
		if c.summarise(); c.crossCheck != nil {
			err = c.crossCheck()
		}
	}
	if err != nil {
		c.row, c.results = unmeasured, nil
		c.refuse(err)
	}
}

func (c *comparison) replayed() bool { return c.snapshots.Replay != nil }

func (c *comparison) verdict(differing, failing int64) schema.Verdict {
	switch {
	case !c.replayed():
		return schema.NotReplayed
	case failing > 0:
		return schema.Diverged
	case differing > 0:
		return schema.WithinTolerance
	}
	return schema.Identical
}

func (c *comparison) summarise() {
	var differing, written compare.Tally
	var failing int64
	assumesType := false
	for i := range c.results {
		r := &c.results[i]
		differing.Extend(r.Differing)
		written.Extend(r.Written)
		failing += r.Failing
		assumesType = assumesType || r.Differing.Bytes > 0 && c.buffers[i].Tolerance.Strict
	}
	row := &c.row
	row.Verdict, row.AssumesType = c.verdict(differing.Bytes, failing), assumesType && failing == 0
	if c.replayed() {
		row.ComparedBytes = table.Some(c.snapshots.Record.Len())
		row.DifferingBytes, row.DifferingRuns, row.FirstOffset, row.LastOffset = tallyColumns(differing)
	}
	if c.snapshots.Input != nil {
		row.WrittenBytes, row.WrittenRuns, row.FirstWrittenOffset, row.LastWrittenOffset = tallyColumns(written)
	}
}

func tallyColumns(t compare.Tally) (bytes, runs, first, last table.Null[int64]) {
	return table.Some(t.Bytes), table.Some(t.Runs), table.If(t.Bytes > 0, t.First), table.If(t.Bytes > 0, t.Last)
}

func (c *comparison) bufferRow(b *layout.Buffer, r *compare.Result) schema.Buffer {
	size := int64(b.Type.Size())
	index := func(known bool, offset int64) table.Null[int64] { return table.If(known, (offset-b.Offset)/size) }
	hasInput, isFloat := c.snapshots.Input != nil, b.Type.IsFloat()
	row := schema.Buffer{
		Comparison: c.row.Comparison, Buffer: b.Name, Argument: b.Argument, Verdict: c.verdict(r.Differing.Bytes, r.Failing),
		ElementType: b.Type.String(), DeclaredType: b.DeclaredType, TypeFrom: b.TypeFrom, ExtentFrom: b.ExtentFrom,
		ByteOffset: b.Offset, Bytes: b.Bytes, Elements: b.Bytes / size, WrittenElements: table.If(hasInput, r.Written.Elements),
	}
	if !c.replayed() {
		return row
	}
	row.DifferingElements, row.OutOfTolerance = table.Some(r.Differing.Elements), table.Some(r.Failing)
	row.MissedWrites, row.StrayWrites = table.If(hasInput, r.Missed), table.If(hasInput, r.Stray)
	row.FirstIndex, row.LastIndex = index(r.Differing.Bytes > 0, r.Differing.First), index(r.Differing.Bytes > 0, r.Differing.Last)
	row.MaxAbs, row.MaxAbsIndex = table.If(r.MaxAbs.Found, max(-r.Low, r.High, 0)), index(r.MaxAbs.Found, r.MaxAbs.Offset)
	row.MaxRel, row.MaxRelIndex = table.If(r.MaxRel.Found, math.Float64frombits(r.MaxRel.Value)), index(r.MaxRel.Found, r.MaxRel.Offset)
	row.MaxULP, row.MaxULPIndex = table.If(r.MaxSteps.Found, r.MaxSteps.Value), index(r.MaxSteps.Found, r.MaxSteps.Offset)
	row.MinError, row.MaxError = table.If(r.MaxAbs.Found, r.Low), table.If(r.MaxAbs.Found, r.High)
	row.MaxAbsInteger, row.MayBeMixed = table.If(r.MaxAbs.Found && !isFloat, r.MaxAbs.Value), b.Tolerance.Strict
	row.RTol, row.ATol = table.If(isFloat, b.Tolerance.Rel), table.If(isFloat, b.Tolerance.Abs)
	// An error that overflows a double is beyond any atol too.
	curable := r.Failing > 0 && !r.Hopeless && !math.IsInf(row.MaxAbs.V, 0)
	row.NeededATol = table.If(curable, r.NeededAbs)
	return row
}

func (c *comparison) elementRow(b *layout.Buffer, ordinal int, e compare.Element) schema.WorstElement {
	t := b.Type
	row := schema.WorstElement{
		Comparison: c.row.Comparison, Buffer: b.Name, Ordinal: int64(ordinal), OutOfTolerance: e.Fails,
		ElementIndex: (e.Offset - b.Offset) / int64(t.Size()), Element: b.Element(e.Offset), ByteOffset: e.Offset,
		RecordText: t.Format(e.Record), ReplayText: t.Format(e.Replay),
		RecordValue: exactValue(t, e.Record), ReplayValue: exactValue(t, e.Replay),
	}
	if e.HasInput {
		row.InputText = t.Format(e.Input)
	}
	if t != element.Unknown {
		errs := elementwise.MeasurePair(t, e.Record, e.Replay)
		row.Error, row.RelError = table.If(errs.Any(), errs.High), table.If(errs.MaxRel >= 0, errs.MaxRel)
		row.ULP = table.If(errs.Any() && t.IsFloat(), errs.MaxSteps)
	}
	return row
}

func exactValue(t element.Type, bits uint64) table.Null[float64] {
	value := t.Float(bits)
	return table.If(t.IsFloat() || math.Abs(value) < 1<<53, value)
}
