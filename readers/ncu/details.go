package ncu

import (
	"bytes"
	"cmp"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/readers/csvrow"
)

// launchColumns describe a launch on the details and raw pages.
type launchColumns struct{ id, kernel, device, grid, block int }

func launchColumnsOf(h csvrow.Header) launchColumns {
	return launchColumns{h.Find("id"), h.Find("kernel name"), h.Find("device"), h.Find("grid size"), h.Find("block size")}
}

func (p *parser) newLaunch(c launchColumns) *launch {
	id, hasID := csvrow.WholeNumber(p.Row.Cell(c.id))
	return &launch{line: p.Lines.Number(), ReadLaunch: schema.ReadLaunch{DumpKernel: p.Kernel(p.Row.Cell(c.kernel)), LaunchFacts: schema.LaunchFacts{
		Launch: table.If(hasID, id), Launches: 1, Device: p.DeviceName(p.Device(p.Row.Cell(c.device))),
		GridBlocks: product(p.text(c.grid)), BlockThreads: product(p.text(c.block)),
	}}}
}

// detailsPage has a row for each metric of each launch or, in a summary, of each kernel.
type detailsPage struct {
	*parser
	launchColumns
	name, unit, figure, invocations, minimum, maximum int
	// keyColumns tell launches apart; count is the one that every row of the page has a number in.
	keyColumns    []int
	count, needed int

	key, lastKey, lower []byte
	last                *summarised
	launches            []*summarised
	byKey               map[string]*summarised
}

// summarised is a launch that may stand for several.
type summarised struct {
	*launch
	// varies has a bit for each metric whose minimum and maximum differ.
	varies uint16
}

func newDetailsPage(p *parser, h csvrow.Header) *detailsPage {
	d := &detailsPage{
		parser: p, launchColumns: launchColumnsOf(h), byKey: map[string]*summarised{},
		name: h.Find("metric name"), unit: h.Find("metric unit"), figure: h.Find("metric value", "average"),
		invocations: h.Find("invocations"), minimum: h.Find("minimum"), maximum: h.Find("maximum"),
	}
	d.keyColumns, d.count = []int{h.Find("process id"), d.id}, d.id
	if d.id < 0 {
		d.keyColumns, d.count = append(d.keyColumns, d.kernel, d.device, d.grid, d.block), d.invocations
	}
	d.needed = 1 + max(d.count, d.kernel, d.name, d.unit, d.figure)
	return d
}

func (d *detailsPage) take() bool {
	count, isCount := csvrow.WholeNumber(d.Row.Cell(d.count))
	if d.id < 0 {
		invocations, _ := parseAmount(d.text(d.count))
		count, isCount = int64(invocations.V.whole), invocations.V.whole > 0
	}
	if !isCount || d.Row.Cells < d.needed && !d.mayBeOurs() {
		return false
	}
	// Rows are ragged, and a rule's text may run over several lines.
	if d.Row.Cells < d.needed || d.Row.OpenQuote && (d.Row.Cells == d.needed || !d.Lines.Terminated()) {
		d.Fault("this row is cut")
		return true
	}
	l := d.launchOfRow(count)
	d.lower = append(d.lower[:0], d.Row.Cell(d.name)...)
	for i, c := range d.lower {
		if c >= 'A' && c <= 'Z' {
			d.lower[i] = c + 'a' - 'A'
		}
	}
	if m, ok := metricsByName[string(d.lower)]; ok {
		before, repeated := l.ReadLaunch, l.seen&(1<<m) != 0
		if d.check(l.set(m, d.text(d.unit), d.value(d.figure))); repeated && m <= issues && l.ReadLaunch != before {
			d.Fault("this launch already has another value for this metric; were two runs joined without a header?")
		}
		if d.id < 0 {
			d.noteRange(l, m)
		}
	}
	return true
}

func (d *detailsPage) resembles() bool {
	_, isUsed := metricsByName[strings.ToLower(d.text(d.name))]
	return isUsed
}

func (d *detailsPage) launchOfRow(count int64) *summarised {
	d.key = d.key[:0]
	for _, column := range d.keyColumns {
		d.key = append(append(d.key, d.Row.Cell(column)...), 0)
	}
	if d.last != nil && bytes.Equal(d.key, d.lastKey) {
		return d.last
	}
	d.lastKey = append(d.lastKey[:0], d.key...)
	if d.last = d.byKey[string(d.key)]; d.last == nil {
		if d.last = (&summarised{launch: d.newLaunch(d.launchColumns)}); d.id < 0 {
			d.last.Launches = min(count, 1<<31)
		}
		d.byKey[string(d.key)], d.launches = d.last, append(d.launches, d.last)
	}
	return d.last
}

func (d *detailsPage) noteRange(l *summarised, m metric) {
	low, lowErr := parseAmount(d.text(d.minimum))
	high, highErr := parseAmount(d.text(d.maximum))
	d.check(cmp.Or(lowErr, highErr))
	if l.Launches > 1 && (low != high || !low.Valid) {
		l.varies |= 1 << m
	}
	if m == predOnRatio && low.Valid && high.Valid {
		l.LowShare, l.HighShare = table.Some(low.V.float()/warpSize), table.Some(high.V.float()/warpSize)
	}
}

func (d *detailsPage) end() {
	if n := len(d.launches); n > 1 {
		if last, before := d.launches[n-1], d.launches[n-2]; last.seen != before.seen && last.seen&^before.seen == 0 {
			d.Fail(diag.AtLine(last.line, "the dump is cut: its last launch, from this line on, lacks metrics that the one before has"))
		}
	}
	for _, l := range d.launches {
		// A summary's average is not weighted, so it is the kernel's ratio only if the launches are alike.
		if sameWeights := l.Issues.Valid && l.varies&(1<<issues) == 0; !sameWeights {
			l.ActiveShare = table.If(l.ActiveShare.Valid && l.varies&(1<<activeRatio) == 0, l.ActiveShare.V)
			l.PredOnShare = table.If(l.PredOnShare.Valid && l.varies&(1<<predOnRatio) == 0, l.PredOnShare.V)
		}
		d.AddLaunch(l.row())
	}
}
