// Package rocprof reads the counter tables of rocprof v1, rocprof-compute and rocprofv3.
//
// A wide table has a row for each dispatch, and a long one a row for each counter of each.
package rocprof

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
	"kernlens/readers/csvrow"
	"kernlens/readers/launchset"
)

// Signatures are the spellings of the kernel's column.
var Signatures = []string{"KernelName", "Kernel_Name"}

// The counters that matter, in the order of columns.counters.
const (
	threadCycles = iota
	activeCycles
	utilization
)

var counterNames = [...]string{"sq_thread_cycles_valu", "sq_active_inst_valu", "valuutilization"}

type columns struct {
	csvrow.Header
	dispatch, device, kernel, grid, workgroup, wave, begin, end, name, value int
	counters                                                                 [len(counterNames)]int
}

func columnsOf(h csvrow.Header) columns {
	c := columns{
		Header: h, dispatch: h.Find("dispatch_id", "index"), device: h.Find("gpu_id", "gpu-id", "agent_id"),
		kernel: h.Find("kernel_name", "kernelname"), grid: h.Find("grid_size", "grd"), workgroup: h.Find("workgroup_size", "wgr"),
		wave: h.Find("wave_size"), begin: h.Find("start_timestamp", "beginns"), end: h.Find("end_timestamp", "endns"),
		name: h.Find("counter_name"), value: h.Find("counter_value"),
	}
	for i, name := range counterNames {
		c.counters[i] = h.Find(name)
	}
	return c
}

func isHeader(h csvrow.Header) bool {
	c := columnsOf(h)
	// A kernel trace has a grid column for each dimension, and no counters.
	return c.dispatch >= 0 && c.kernel >= 0 && max(c.grid, c.value, c.counters[threadCycles], c.counters[utilization]) >= 0
}

type dispatchKey struct {
	table, id, kernel int64
	device            string
}

type parser struct {
	*launchset.Set
	lines *textfile.Lines
	columns
	row csvrow.Row

	// The rows of one dispatch can lie far apart in a long table.
	tables     int64
	dispatches []*dispatch
	byKey      map[dispatchKey]*dispatch
	lastKey    dispatchKey
	last       *dispatch
	// lastStart is the last row up to its counter's name, if that identifies its dispatch.
	lastStart []byte
}

type dispatch struct {
	schema.ReadLaunch
	line int64
}

// Read passes a dump's launches and then its kernels to emit. It fails only if emit does.
func Read(lines *textfile.Lines, emit func(schema.Counts) error) (schema.Dump, error) {
	p := parser{Set: launchset.New(emit), lines: lines, byKey: map[dispatchKey]*dispatch{}}
	for !p.Stopped() && lines.Next() {
		if line := lines.Whole(); p.Format == "" || !p.dataRow(line) {
			p.otherLine(line)
		}
	}
	p.Fail(lines.Err())
	p.finishDispatches()
	return p.Close()
}

func (p *parser) fault(message string) { p.Fail(diag.AtLine(p.lines.Number(), message)) }

func (p *parser) otherLine(line []byte) {
	if bytes.Contains(bytes.ToLower(line), []byte("kernel")) {
		if h, ok := csvrow.ParseHeader(line, isHeader); ok {
			p.columns, p.row.Separator, p.Format, p.tables = columnsOf(h), h.Separator, schema.RocprofWide, p.tables+1
			if p.lastStart = nil; p.name >= 0 && p.value >= 0 {
				p.Format = schema.RocprofLong
			}
			return
		}
	}
	// These files hold nothing else, apart from a note that someone added.
	if p.Format != "" && (p.row.Filled() > 1 || p.row.Filled() > 0 && !p.lines.Terminated()) {
		p.fault(fmt.Sprintf("this row is cut or malformed: it has %d cells for %d columns, or no dispatch id", p.row.Cells, p.Columns))
	}
}

// dataRow reports whether the line is a dispatch's row.
func (p *parser) dataRow(line []byte) bool {
	if p.isOtherCounter(line) {
		return true
	}
	p.row.Split(line)
	id, ok := plainCount(p.row.Cell(p.dispatch))
	if !ok || !p.Fits(&p.row) {
		return false
	}
	kernel := p.Kernel(p.row.Cell(p.kernel))
	if p.Format == schema.RocprofWide {
		launch := p.launch(kernel, id)
		for counter, column := range p.counters {
			p.setCounter(&launch, counter, column)
		}
		p.AddLaunch(launch)
		return true
	}
	device := p.row.Cell(p.device)
	if k := p.lastKey; p.last == nil || k.id != id || k.kernel != kernel.Ordinal || k.table != p.tables || k.device != string(device) {
		p.lastKey = dispatchKey{p.tables, id, kernel.Ordinal, p.Device(device)}
		if p.last = p.byKey[p.lastKey]; p.last == nil {
			// The first row gives the time: later ones may be of another run of the program.
			p.last = &dispatch{p.launch(kernel, id), p.lines.Number()}
			p.byKey[p.lastKey], p.dispatches = p.last, append(p.dispatches, p.last)
		}
	}
	if p.name > max(p.dispatch, p.kernel, p.device) {
		p.lastStart = append(p.lastStart[:0], p.row.Before(p.name)...)
	}
	if counter := counterNamed(p.row.Cell(p.name)); counter >= 0 {
		p.setCounter(&p.last.ReadLaunch, counter, p.value)
	}
	return true
}

// isOtherCounter spots most rows of a long table without splitting them: those
// of the same dispatch as the last, for a counter that does not matter.
func (p *parser) isOtherCounter(line []byte) bool {
	rest, ok := bytes.CutPrefix(line, p.lastStart)
	if !ok || len(p.lastStart) == 0 || !p.lines.Terminated() {
		return false
	}
	name, _, more := bytes.Cut(rest, []byte{p.Separator})
	return more && counterNamed(bytes.Trim(name, `" `)) < 0
}

func counterNamed(name []byte) int {
	return slices.IndexFunc(counterNames[:], func(known string) bool { return len(name) == len(known) && bytes.EqualFold(name, []byte(known)) })
}

func (p *parser) launch(kernel schema.DumpKernel, id int64) schema.ReadLaunch {
	size := func(column int) table.Null[int64] {
		n := p.number(column)
		return table.If(n.Valid && n.V >= 1 && n.V < 1<<62, int64(n.V))
	}
	// A spreadsheet rounds timestamps to a form like 8.1097E+14, which gives no duration.
	begin, hasBegin := plainCount(p.row.Cell(p.begin))
	end, hasEnd := plainCount(p.row.Cell(p.end))
	kernel.Width = size(p.wave)
	return schema.ReadLaunch{DumpKernel: kernel, LaunchFacts: schema.LaunchFacts{
		Launch: table.Some(id), Launches: 1, Device: p.Device(p.row.Cell(p.device)), GridWorkItems: size(p.grid), BlockThreads: size(p.workgroup),
		DurationNS: table.If(hasBegin && hasEnd && end > begin, end-begin),
	}}
}

// setCounter adds to what earlier rows gave, which are other hardware instances.
func (p *parser) setCounter(launch *schema.ReadLaunch, counter, column int) {
	value := p.number(column)
	if !value.Valid {
		return
	}
	if column == p.row.Cells-1 && !p.lines.Terminated() && !bytes.HasSuffix(p.lines.Raw(), []byte(`"`)) {
		p.fault("the file ends inside this counter's value, which may be cut; if it is whole, end the line")
	}
	if counter == utilization {
		if share := table.Some(value.V / 100); cmp.Or(launch.ActiveShare, share) == share {
			launch.ActiveShare = share
		} else {
			p.fault("this dispatch already has another VALUUtilization")
		}
		return
	}
	count := uint64(math.Round(value.V))
	if exact, ok := plainCount(p.row.Cell(column)); ok {
		count = uint64(exact)
	}
	sum := [...]*table.Null[uint64]{threadCycles: &launch.Active, activeCycles: &launch.Issues}[counter]
	*sum = table.Some(sum.V + count)
}

// plainCount reads 98304 or 98304.0, exactly.
func plainCount(cell []byte) (int64, bool) {
	n, ok := textfile.Decimal(cell)
	if !ok {
		trimmed := bytes.TrimRight(cell, "0")
		if mark := len(trimmed) - 1; mark > 0 && (cell[mark] == '.' || cell[mark] == ',') && !looksGrouped(cell) {
			n, ok = textfile.Decimal(cell[:mark])
		}
	}
	return int64(n), ok && n <= math.MaxInt64
}

// looksGrouped is true of 98,304 and 1.000, which no AMD tool writes and a spreadsheet means either way.
func looksGrouped(cell []byte) bool {
	mark := len(cell) - 4
	return mark >= 1 && mark <= 3 && (cell[mark] == '.' || cell[mark] == ',') && cell[0] != '0' && !bytes.ContainsAny(cell, "eE")
}

// number reads a cell in any form that the tools write, or with a decimal comma.
func (p *parser) number(column int) table.Null[float64] {
	cell := p.row.Cell(column)
	if n, ok := plainCount(cell); ok {
		return table.Some(float64(n))
	}
	if len(cell) == 0 || bytes.EqualFold(cell, []byte("n/a")) || bytes.EqualFold(cell, []byte("nan")) {
		return table.Null[float64]{}
	}
	value, err := strconv.ParseFloat(string(bytes.Replace(cell, []byte(","), []byte("."), 1)), 64)
	// A percentage cannot be in the thousands.
	isPercent := column == p.counters[utilization] || column == p.value && counterNamed(p.row.Cell(p.name)) == utilization
	if err != nil || value < 0 || value >= 1<<63 || looksGrouped(cell) && !isPercent {
		p.fault(fmt.Sprintf("%q is not a count without group marks", cell))
		return table.Null[float64]{}
	}
	return table.Some(value)
}

// finishDispatches takes a dispatch with one of the two counters as a sign of a cut, if another has both.
func (p *parser) finishDispatches() {
	var halved *dispatch
	paired := false
	for _, d := range p.dispatches {
		if paired = paired || d.Active.Valid && d.Issues.Valid; d.Active.Valid != d.Issues.Valid {
			halved = cmp.Or(halved, d)
		}
		p.AddLaunch(d.ReadLaunch)
	}
	if paired && halved != nil {
		p.Fail(diag.AtLine(halved.line, "the dump is cut or inconsistent: this dispatch has only one of the two lane counters"))
	}
}
