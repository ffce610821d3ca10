package mca

import (
	"bytes"
	"fmt"
	"math"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// maxInstructions and maxEntries bound the memory of a region.
const maxInstructions, maxEntries = 1 << 18, 1 << 22

// wholeIteration stands for the length of the body until that is known.
const wholeIteration = -1

// readLine takes in a line of the current view, and reports whether it was one.
// A line that is not may be a warning or a heading; if figures are missing, endView notices.
func (r *textRegion) readLine(line []byte, terminated bool) bool {
	if r.fault != nil {
		r.certain = r.certain || bytes.Contains(line, []byte("Total uOps:")) || bytes.HasSuffix(line, []byte("#uOps"))
		return false
	}
	r.mayBeCut = !terminated
	if len(r.Body) > maxInstructions || len(r.Usage)+len(r.units)+len(r.Busy) > maxEntries || len(r.Edges) > 3*maxInstructions {
		r.fail(fmt.Sprintf("the region is too large; the limit is %d instructions", maxInstructions))
		return false
	}
	switch r.current {
	case summaryView:
		return r.readSummary(line)
	case analysisView:
		return r.readAnalysis(line)
	case sequenceView:
		return r.readSequence(line)
	case infoView:
		return r.readInfo(line)
	case stallsView:
		return r.readStall(line)
	case unitsView:
		return r.readUnit(line)
	case totalsView, usageView:
		return r.readUsage(line)
	case waitsView:
		return r.readWaits(line)
	default:
		return false
	}
}

// endView checks that the current view is whole.
func (r *textRegion) endView() {
	switch r.current {
	case summaryView:
		if r.Iterations.V > 0 {
			r.Instructions = r.executed.V / r.Iterations.V
		}
		if problem := checkSummary(&r.RegionSummary, r.executed, int(r.Instructions)); problem != "" {
			r.fail(problem)
		}
	case analysisView:
		for _, cause := range r.Causes() {
			if r.Analysis != schema.NoPressure && !cause.Share.Valid {
				r.fail("the bottleneck analysis lacks some of its lines")
			}
		}
	case sequenceView:
		r.endSequence()
	case infoView, usageView, waitsView:
		if r.Instructions == 0 {
			r.Instructions = int64(r.rows)
		}
		if r.rows == 0 || int64(r.rows) != r.Instructions {
			r.fail(fmt.Sprintf("the view is cut short or damaged: it lists %d instructions, and the region has %d", r.rows, r.Instructions))
		}
	case stallsView:
		// LLVM 12 has no USH line.
		if !r.StallGroup.Valid {
			r.fail("the dispatch stalls lack some of their lines")
		}
	case totalsView:
		if r.rows != 1 {
			r.fail("the resource pressure per iteration does not have one figure for each resource")
		}
	default:
	}
	r.current = 0
}

func parseCount(word []byte) table.Null[int64] {
	n, ok := textfile.Decimal(word)
	return table.If(ok && n <= math.MaxInt64, int64(n))
}

// parseFigure reads a number with decimals, which one that was cut may lack.
func parseFigure(word []byte) table.Null[float64] {
	v, ok := parseReal(word)
	point := bytes.IndexByte(word, '.')
	return table.If(ok && point > 0 && point < len(word)-1, v)
}

func (r *textRegion) readSummary(line []byte) bool {
	for _, figure := range [...]struct {
		label string
		value *table.Null[int64]
	}{
		{"Iterations:", &r.Iterations}, {"Instructions:", &r.executed}, {"Total Cycles:", &r.TotalCycles},
		{"Total uOps:", &r.TotalUops}, {"Dispatch Width:", &r.DispatchWidth},
	} {
		if rest, ok := cutWords(line, figure.label); ok {
			*figure.value = parseCount(rest)
			r.certain = r.certain || figure.value == &r.TotalUops
			return true
		}
	}
	rest, ok := cutWords(line, "Block RThroughput:")
	if ok {
		r.BlockRThroughput = parseFigure(rest)
	}
	return ok
}

// parseShare reads "[ 26.79% ]".
func parseShare(text []byte) table.Null[float64] {
	text, _ = cutWords(text, "[")
	number, _, whole := bytes.Cut(text, []byte("%"))
	percent, ok := parseReal(number)
	return table.If(ok && whole, math.Round(percent*100)/1e4)
}

func (r *textRegion) readAnalysis(line []byte) bool {
	if _, ok := cutWords(line, "No resource"); ok {
		r.Analysis = schema.NoPressure
		return true
	}
	for _, cause := range r.Causes() {
		if rest, ok := cutWords(line, cause.Label); ok {
			r.Analysis, *cause.Share = schema.FullAnalysis, parseShare(rest)
			return true
		}
	}
	rest, ok := cutWords(line, "-")
	if !ok || r.DataShare.Valid {
		return false
	}
	name, rest := cutField(rest)
	share := parseShare(rest)
	if r.Busy = append(r.Busy, schema.BusyResource{Resource: string(name), Share: share}); !share.Valid {
		r.fail("a busy resource has no percentage")
	}
	return true
}

// instruction returns one of the body, which several views list.
func (r *textRegion) instruction(i int, assembly []byte) *schema.RegionInstruction {
	for len(r.Body) <= i {
		r.Body = append(r.Body, schema.RegionInstruction{})
	}
	row := &r.Body[i]
	switch {
	case len(assembly) == 0 || r.mayBeCut && len(assembly) < len(row.Assembly) && row.Assembly[:len(assembly)] == string(assembly):
		r.fail("the line is cut short")
	case row.Assembly == "":
		row.Assembly = string(assembly)
	}
	return row
}

// infoColumns is what the legend and the heading say about the instruction info.
type infoColumns struct {
	encodings, opcodes bool
	// aligned is set if the blanks are as llvm-mca wrote them, so that the column of a star says what it means.
	aligned bool
}

func (r *textRegion) readInfo(line []byte) bool {
	if line[0] == '[' {
		c := &r.columns
		r.certain = r.certain || bytes.HasSuffix(line, []byte("#uOps"))
		c.encodings = c.encodings || bytes.Contains(line, []byte("Encodings:"))
		c.opcodes = c.opcodes || bytes.Contains(line, []byte("Opcode"))
		c.aligned = bytes.HasPrefix(line, []byte("[1]    [2]"))
		return true
	}
	uops, rest := cutField(line)
	latency, rest := cutField(rest)
	throughput, marks := cutField(rest)
	if !parseCount(uops).Valid || !parseCount(latency).Valid || !parseFigure(throughput).Valid && string(throughput) != "-" {
		return false
	}
	const columnWidth = 7
	var load, store, effects, unplaced bool
	afterFigures := len(rest) - len(throughput)
	for mark, next := cutField(marks); string(mark) == "*" || string(mark) == "U"; mark, next = cutField(marks) {
		column := (afterFigures - len(marks)) / columnWidth
		effects, unplaced = effects || mark[0] == 'U', unplaced || mark[0] == '*' && !r.columns.aligned
		load, store, marks = load || mark[0] == '*' && column == 0, store || mark[0] == '*' && column == 1, next
	}
	row := r.instruction(r.rows, r.columns.assembly(marks))
	row.Uops, row.Latency, row.RThroughput = parseCount(uops), parseCount(latency), parseFigure(throughput)
	row.MayLoad, row.MayStore, row.SideEffects = table.If(!unplaced, load), table.If(!unplaced, store), table.Some(effects)
	r.rows++
	return true
}

// assembly passes over the columns that -instruction-tables=full, -show-barriers and -show-encoding add.
func (c infoColumns) assembly(text []byte) []byte {
	if c.opcodes {
		const emptyColumn = 20
		_, rest := cutField(text)
		if len(text)-len(rest) < emptyColumn {
			_, rest = cutField(rest)
		}
		_, text = cutField(rest)
		for bytes.HasPrefix(text, []byte("* ")) { // -show-barriers
			_, text = cutField(text)
		}
	}
	if c.encodings {
		var size []byte
		size, text = cutField(text)
		for range min(parseCount(size).V, int64(len(text))) {
			_, text = cutField(text)
		}
	}
	return text
}

func (r *textRegion) readStall(line []byte) bool {
	name, _ := cutField(line)
	for _, stall := range r.Stalls() {
		if stall.Name == string(name) {
			_, figures, _ := bytes.Cut(line, []byte(":"))
			cycles, _ := cutField(trimBlanks(figures))
			if *stall.Cycles = parseCount(cycles); !stall.Cycles.Valid || r.mayBeCut && stall.Cycles.V > 0 && !bytes.HasSuffix(line, []byte(")")) {
				r.fail("the line has no whole count of stalls")
			}
			return true
		}
	}
	return false
}

// readUnit reads "[12.1] - Zn3FP45".
func (r *textRegion) readUnit(line []byte) bool {
	index, rest := cutField(line)
	name, ok := cutWords(rest, "-")
	// -instruction-tables=full has another list, of groups with their sizes.
	if !ok || line[0] != '[' || bytes.IndexByte(name, ':') >= 0 {
		return false
	}
	unit := string(name)
	if point := bytes.IndexByte(index, '.'); point >= 0 {
		unit += string(bytes.TrimSuffix(index[point:], []byte("]")))
	}
	r.units = append(r.units, unit)
	return true
}

// readUsage reads a row of resource pressure: of the iteration, or of an instruction.
func (r *textRegion) readUsage(line []byte) bool {
	instruction, before := int32(r.rows), len(r.Usage)
	if r.current == totalsView {
		instruction = wholeIteration
	}
	for unit := range r.units {
		var cell []byte
		if cell, line = cutField(line); string(cell) == "-" {
			continue
		}
		cycles := parseFigure(cell)
		if !cycles.Valid {
			r.Usage = r.Usage[:before]
			return false
		}
		r.Usage = append(r.Usage, schema.UnitUsage{Instruction: instruction, Unit: int32(unit), Cycles: cycles.V})
	}
	if r.current == usageView {
		r.instruction(r.rows, line)
	} else if len(line) > 0 {
		return false
	}
	r.rows++
	return true
}

// readWaits reads a row of the average wait times, which are to a tenth of a cycle.
func (r *textRegion) readWaits(line []byte) bool {
	index, rest := cutField(line)
	if number, ok := bytes.CutSuffix(index, []byte(".")); !ok || parseCount(number) != table.Some(int64(r.rows)) {
		return false
	}
	executions, rest := cutField(rest)
	queued, rest := cutField(rest)
	ready, rest := cutField(rest)
	_, rest = cutField(rest)
	row := r.instruction(r.rows, rest)
	if inQueue, whileReady := parseFigure(queued), parseFigure(ready); inQueue.Valid && whileReady.Valid {
		row.Executions, row.ResourceWait = parseCount(executions), whileReady
		row.OperandWait = table.Some(math.Round(max(inQueue.V-whileReady.V, 0)*10) / 10)
	}
	r.rows++
	return true
}
