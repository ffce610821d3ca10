// Package rocprof reads the counter tables of rocprof v1, rocprof-compute and rocprofv3.
//
// A wide table has a row for each dispatch, and a long one a row for each counter of each.
package rocprof

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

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

type parser struct {
	*launchset.Set
	columns
	long longTables
}

// Read passes a dump's launches and then its kernels to emit. It fails only if emit does.
func Read(lines *textfile.Lines, emit func(schema.Counts) error) (schema.Dump, error) {
	p := parser{Set: launchset.New(lines, emit), long: longTables{byKey: map[dispatchKey]*dispatch{}}}
	for !p.Stopped() && lines.Next() {
		if line := lines.Whole(); p.Format == "" || !p.dataRow(line) {
			p.otherLine(line)
		}
	}
	p.finishDispatches()
	return p.Close()
}

func (p *parser) otherLine(line []byte) {
	if bytes.Contains(bytes.ToLower(line), []byte("kernel")) {
		if h, ok := csvrow.ParseHeader(line, isHeader); ok {
			p.columns, p.Row.Separator, p.Format = columnsOf(h), h.Separator, schema.RocprofWide
			if p.long.startTable(); p.name >= 0 && p.value >= 0 {
				p.Format = schema.RocprofLong
			}
			return
		}
	}
	// These files hold nothing else, apart from a note that someone added.
	if p.Format != "" && (p.Row.Filled() > 1 || p.Row.Filled() > 0 && !p.Lines.Terminated()) {
		p.Fault(fmt.Sprintf("this row is cut or malformed: it needs %d cells, has %d, and its dispatch id is %q", p.Columns, p.Row.Cells, p.Row.Cell(p.dispatch)))
	}
}

// dataRow reports whether the line is a dispatch's row.
func (p *parser) dataRow(line []byte) bool {
	if p.isOtherCounter(line) {
		return true
	}
	p.Row.Split(line)
	id, ok := csvrow.WholeNumber(p.Row.Cell(p.dispatch))
	if !ok || !p.Fits(&p.Row) {
		return false
	}
	kernel := p.Kernel(p.Row.Cell(p.kernel))
	if p.Format == schema.RocprofLong {
		p.longRow(kernel, id)
		return true
	}
	d := p.newDispatch(kernel, id)
	for counter, column := range p.counters {
		p.setCounter(&d, counter, column)
	}
	p.add(&d)
	return true
}

func counterNamed(name []byte) int {
	return slices.IndexFunc(counterNames[:], func(known string) bool { return len(name) == len(known) && bytes.EqualFold(name, []byte(known)) })
}

// dispatch is small and holds no pointer, as a long table keeps them all. A size or time of 0 is unknown.
type dispatch struct {
	id, grid, duration, line  int64
	counts                    [utilization]uint64
	share                     float64
	kernel, device, workgroup int32
	wave                      int16
	// rows counts those that gave each counter.
	rows [len(counterNames)]uint16
}

func (p *parser) newDispatch(kernel schema.DumpKernel, id int64) dispatch {
	size := func(column int, limit float64) float64 {
		if n := p.number(column); n.V < limit {
			return n.V
		}
		return 0
	}
	d := dispatch{
		id: id, line: p.Lines.Number(), kernel: int32(kernel.Ordinal), device: p.Device(p.Row.Cell(p.device)),
		grid: int64(size(p.grid, 1<<62)), workgroup: int32(size(p.workgroup, math.MaxInt32)), wave: int16(size(p.wave, math.MaxInt16)),
	}
	// A spreadsheet rounds timestamps to a form like 8.1097E+14, which gives no duration.
	begin, hasBegin := csvrow.WholeNumber(p.Row.Cell(p.begin))
	if end, hasEnd := csvrow.WholeNumber(p.Row.Cell(p.end)); hasBegin && hasEnd && end >= begin {
		d.duration = end - begin
	} else if hasBegin {
		p.Value(p.end) // a timestamp that is cut comes out too early
	}
	return d
}

func (p *parser) add(d *dispatch) {
	known := func(n int64) table.Null[int64] { return table.If(n > 0, n) }
	counter := func(c int) table.Null[uint64] { return table.If(d.rows[c] > 0, d.counts[c]) }
	kernel := p.KernelAt(int(d.kernel))
	kernel.Width = known(int64(d.wave))
	p.AddLaunch(schema.ReadLaunch{
		DumpKernel: kernel, ActiveShare: table.If(d.rows[utilization] > 0, d.share),
		LaneCounters: schema.LaneCounters{Issues: counter(activeCycles), Active: counter(threadCycles)},
		LaunchFacts: schema.LaunchFacts{
			Launch: table.Some(d.id), Launches: 1, Device: p.DeviceName(d.device),
			GridWorkItems: known(d.grid), BlockThreads: known(int64(d.workgroup)), DurationNS: known(d.duration),
		},
	})
}

// setCounter adds to what earlier rows gave, which are other hardware instances.
func (p *parser) setCounter(d *dispatch, counter, column int) {
	value := p.number(column)
	switch exact, isWhole := csvrow.WholeNumber(p.Row.Cell(column)); {
	case !value.Valid:
		return
	case counter != utilization && isWhole:
		d.counts[counter] += uint64(exact)
	case counter != utilization:
		d.counts[counter] += uint64(math.Round(value.V))
	case d.rows[counter] > 0 && d.share != value.V/100:
		p.Fault("this dispatch already has another VALUUtilization")
	default:
		d.share = value.V / 100
	}
	d.rows[counter] = min(d.rows[counter], math.MaxUint16-1) + 1
}

// number reads a cell in any form that the tools write, or with a decimal comma.
func (p *parser) number(column int) table.Null[float64] {
	cell := p.Value(column)
	if n, ok := csvrow.WholeNumber(cell); ok {
		return table.Some(float64(n))
	}
	if len(cell) == 0 || bytes.EqualFold(cell, []byte("n/a")) || bytes.EqualFold(cell, []byte("nan")) {
		return table.Null[float64]{}
	}
	value, err := strconv.ParseFloat(string(bytes.Replace(cell, []byte(","), []byte("."), 1)), 64)
	// A percentage cannot be in the thousands.
	isPercent := column == p.counters[utilization] || column == p.value && counterNamed(p.Row.Cell(p.name)) == utilization
	if err != nil || value < 0 || value >= 1<<63 || csvrow.LooksGrouped(cell) && !isPercent {
		p.Fault(fmt.Sprintf("%q is not a count without group marks", cell))
		return table.Null[float64]{}
	}
	return table.Some(value)
}
