package ncu

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
	"kernlens/readers/csvrow"
)

// sourcePage has a row for each instruction of one launch.
type sourcePage struct {
	*parser
	header                                  csvrow.Header
	address, source, issues, active, predOn int

	launch       schema.ReadLaunch
	line         int64
	firstAddress uint64
	rows         int
	exits        bool
}

func newSourcePage(p *parser, h csvrow.Header) *sourcePage {
	s := &sourcePage{
		parser: p, header: h, line: p.Lines.Number(), address: h.Find("address"), source: h.Find("source"),
		issues: h.Find("instructions executed", "inst_executed"), active: h.Find("thread instructions executed", "thread_inst_executed"),
		predOn: h.Find("predicated-on thread instructions executed", "thread_inst_executed_true"),
	}
	if p.sourceKernel == nil {
		p.Fault("no Kernel Name row comes before this header")
		p.sourceKernel = []byte("(unnamed)")
	}
	s.launch.DumpKernel, s.launch.Launch, s.launch.Launches = p.Kernel(p.sourceKernel), table.Some(p.sourceLaunches), 1
	s.launch.Width = table.Some[int64](warpSize)
	p.sourceKernel, p.sourceLaunches = nil, p.sourceLaunches+1
	return s
}

func (s *sourcePage) take() bool {
	hex, isHex := bytes.CutPrefix(s.Row.Cell(s.address), []byte("0x"))
	address, err := strconv.ParseUint(string(hex), 16, 64)
	if !isHex || err != nil || s.Row.Cells < 2 {
		return false
	}
	if !s.header.Fits(&s.Row) {
		s.Fault(fmt.Sprintf("this row is cut or malformed: it has %d cells for %d columns", s.Row.Cells, s.header.Columns))
		return true
	}
	counters := schema.LaneCounters{Issues: s.count(s.issues), Active: s.count(s.active), PredOn: s.count(s.predOn)}
	if counters.Issues.Valid && (max(counters.Active.V, counters.PredOn.V)+warpSize-1)/warpSize > counters.Issues.V {
		s.Fault("this instruction has more threads than its warps can hold")
	}
	s.exits = s.exits || bytes.Contains(s.Row.Cell(s.source), []byte("EXIT"))
	sum := &s.launch.LaneCounters
	if s.rows++; s.rows == 1 {
		s.firstAddress, *sum = address, counters
	} else {
		*sum = sum.Plus(counters)
	}
	s.AddInstruction(schema.ReadInstruction{DumpKernel: s.launch.DumpKernel, LaneCounters: counters, InstructionFacts: schema.InstructionFacts{
		Launch: s.launch.Launch, ByteOffset: address - s.firstAddress, ExecutionSize: s.launch.Width,
		Instruction: strings.Join(strings.Fields(s.text(s.source)), " "),
	}})
	return true
}

func (s *sourcePage) resembles() bool {
	return s.Row.Cells >= s.header.Columns && len(s.Row.Cell(s.source)) > 0
}

func (s *sourcePage) count(column int) table.Null[uint64] {
	if n, ok := textfile.Decimal(s.Value(column)); ok {
		return table.Some(n)
	}
	value, err := parseAmount(s.text(column))
	s.check(err)
	return table.If(value.Valid, value.V.whole)
}

func (s *sourcePage) end() {
	if before := s.sourceLengths[s.launch.Ordinal]; s.rows == 0 || s.rows < before && s.Lines.Ended() {
		s.Fail(diag.AtLine(s.line, fmt.Sprintf("the dump is cut: this launch has %d instructions, fewer than its kernel has", s.rows)))
	}
	if !s.exits && s.rows > 0 {
		s.SuspectCut(s.launch.Ordinal)
	}
	s.sourceLengths[s.launch.Ordinal] = s.rows
	s.AddLaunch(s.launch)
}
