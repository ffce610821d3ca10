// Package instcount reads the text of pti-gpu's instcount tool, alone or amid other output.
package instcount

import (
	"bytes"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// Signatures are words of the tool's first line and of each kernel's.
var Signatures = []string{"invocations", "(runs"}

const batchRows = 2048

var (
	kernelLine = regexp.MustCompile(`^=== (.+?) ?\(runs (\d{1,18}) times(?:, collected (\d{1,18}) times)?\)`)
	blockLine  = regexp.MustCompile(`^/// Basic block #(\d{1,18})`)
	tileLine   = regexp.MustCompile(`^--- Tile #\d+ of (\d{1,4}) collected`)
	rowStart   = regexp.MustCompile(`^\[ ?\d+ ?(\||\] ?0x|$)`)
)

type parser struct {
	schema.Dump
	lines *textfile.Lines

	kernels      []schema.ReadKernel
	instructions []schema.ReadInstruction
	ordinal      int64
	kernel       *kernel
}

type kernel struct {
	schema.ReadKernel
	line  int64
	rows  []schema.ReadInstruction
	block table.Null[int64]
	// Each tile repeats the listing; next is the place in the present one.
	tiles, listings, next int
	unterminated          bool // its last row has no line end
}

// Read passes a dump's kernels to emit, each with its instructions. It fails only if emit does.
func Read(lines *textfile.Lines, emit func(schema.Counts) error) (schema.Dump, error) {
	p := parser{lines: lines}
	flush := func() error {
		counts := schema.Counts{Format: p.Format, Instructions: schema.ReadInstructions.Batch(p.instructions), Kernels: schema.ReadKernels.Batch(p.kernels)}
		p.instructions, p.kernels = p.instructions[:0], p.kernels[:0]
		return emit(counts)
	}
	for lines.Next() {
		p.line(lines.Bytes())
		if len(p.instructions)+len(p.kernels) >= batchRows {
			if err := flush(); err != nil {
				return p.Dump, err
			}
		}
	}
	p.Fail(lines.Err())
	if p.endKernel(); p.Format != "" && p.ordinal == 0 {
		p.Fail(diag.AtLine(lines.Number(), "the dump is cut: it has no kernel"))
	}
	return p.Dump, flush()
}

func (p *parser) fault(line int64, message string) {
	p.Fail(diag.AtLine(line, message))
	p.kernel.Complete = false
}

func number(digits []byte) int64 {
	n, _ := textfile.Decimal(digits) // the patterns admit only what fits
	return int64(n)
}

func (p *parser) line(line []byte) {
	k := p.kernel
	// A program's last output may have had no line end.
	if end := bytes.IndexByte(line, ']'); k != nil && end > 0 && p.rowEndingAt(line, end) {
		return
	}
	if bytes.Contains(line, []byte("[ Instruction count")) {
		p.Format = schema.Instcount
	} else if match := kernelLine.FindSubmatch(line); match != nil {
		p.endKernel()
		runs := match[2]
		if match[3] != nil {
			runs = match[3]
		}
		id := schema.DumpKernel{Ordinal: p.ordinal, Name: string(match[1])}
		p.kernel = &kernel{ReadKernel: schema.ReadKernel{DumpKernel: id, Runs: table.Some(number(runs)), Complete: true}, line: p.lines.Number(), tiles: 1}
		p.Format, p.ordinal = schema.Instcount, p.ordinal+1
	} else if match := blockLine.FindSubmatch(line); match != nil && k != nil {
		k.block = table.Some(number(match[1]))
	} else if match := tileLine.FindSubmatch(line); match != nil && k != nil {
		k.tiles = max(int(number(match[1])), 1)
	} else if k != nil && (rowStart.Match(line) || !p.lines.Terminated() && (bytes.HasPrefix(line, []byte("=== ")) || string(line) == "[")) {
		p.fault(p.lines.Number(), "this line is cut or malformed")
	}
}

func (p *parser) rowEndingAt(line []byte, end int) bool {
	if later := bytes.Index(line, []byte("] 0x")); later > end {
		end = later
	}
	start := bytes.LastIndexByte(line[:end], '[')
	return start >= 0 && p.row(line[start:])
}

// row reads "[ count| lanes] 0xoffset : disassembly", and reports whether the line is one.
func (p *parser) row(line []byte) bool {
	counts, rest, _ := bytes.Cut(line[1:], []byte("]"))
	countText, lanesText, hasLanes := bytes.Cut(counts, []byte("|"))
	offsetText, text, hasText := bytes.Cut(rest, []byte(":"))
	issues, isCount := textfile.Decimal(bytes.TrimSpace(countText))
	lanes, isLanes := textfile.Decimal(bytes.TrimSpace(lanesText))
	hex, isHex := bytes.CutPrefix(bytes.TrimSpace(offsetText), []byte("0x"))
	offset, err := strconv.ParseUint(string(hex), 16, 64)
	if !isCount || hasLanes && !isLanes || !hasText || !isHex || err != nil {
		return false
	}
	row := schema.ReadInstruction{LaneCounters: schema.LaneCounters{Issues: table.Some(issues), Active: table.If(hasLanes, lanes)}}
	row.ByteOffset, row.Block, row.Instruction = offset, p.kernel.block, string(bytes.TrimSpace(text))
	if row.Instruction == "no assembly" {
		row.Instruction = ""
	}
	row.ExecutionSize = executionSize(row.Instruction)
	if high, slots := bits.Mul64(issues, uint64(row.ExecutionSize.V)); row.ExecutionSize.Valid && high == 0 && lanes > slots {
		p.fault(p.lines.Number(), fmt.Sprintf("%d lanes are active, and the instruction offered only %d", lanes, slots))
	}
	p.add(row)
	return true
}

// executionSize finds "(16|M0)". Jumps and waits show no size, and have one lane.
func executionSize(disassembly string) table.Null[int64] {
	before, _, hasSize := strings.Cut(disassembly, "|M")
	if !hasSize {
		return table.If(disassembly != "", int64(1))
	}
	size, err := strconv.ParseInt(before[strings.LastIndexByte(before, '(')+1:], 10, 16)
	return table.If(err == nil && size > 0, size)
}

// add starts a row in the first listing, and adds to it in the later ones.
func (p *parser) add(row schema.ReadInstruction) {
	k := p.kernel
	if len(k.rows) == 0 || row.ByteOffset == k.rows[0].ByteOffset {
		p.checkListingEnded()
		k.listings, k.next = k.listings+1, 0
	}
	switch {
	case k.listings == 1:
		k.rows = append(k.rows, row)
	case k.next < len(k.rows) && k.rows[k.next].ByteOffset == row.ByteOffset:
		sum := &k.rows[k.next]
		sum.Issues.V += row.Issues.V
		sum.Active = table.If(sum.Active.Valid || row.Active.Valid, sum.Active.V+row.Active.V)
	default:
		p.fault(p.lines.Number(), "this tile's listing differs from the first")
	}
	k.next, k.unterminated = k.next+1, !p.lines.Terminated()
}

func (p *parser) checkListingEnded() {
	if k := p.kernel; k.next < len(k.rows) {
		p.fault(p.lines.Number(), "a tile's listing is cut")
	}
}

func (p *parser) endKernel() {
	k := p.kernel
	if k == nil {
		return
	}
	p.checkListingEnded()
	// The tool prints every tile's listing once for each tile.
	repeats := uint64(1)
	switch {
	case k.listings == k.tiles*k.tiles:
		repeats = uint64(k.tiles)
	case k.listings != k.tiles && k.Runs.V > 0:
		p.fault(k.line, fmt.Sprintf("this kernel is cut or repeated: it has %d listings for %d tiles", k.listings, k.tiles))
	}
	sized, ends := true, false
	for _, row := range k.rows {
		sized, ends = sized && row.ExecutionSize.Valid, ends || strings.Contains(row.Instruction, "EOT")
		k.Width.V = max(k.Width.V, row.ExecutionSize.V)
	}
	if k.Width = table.If(sized && len(k.rows) > 0, k.Width.V); k.unterminated && !ends {
		p.fault(p.lines.Number(), "the dump is cut in this row")
	}
	k.MayBeCut = k.Width.Valid && !ends
	for _, row := range k.rows {
		row.DumpKernel, row.Issues.V, row.Active.V = k.DumpKernel, row.Issues.V/repeats, row.Active.V/repeats
		p.instructions = append(p.instructions, row)
	}
	p.kernels, p.kernel = append(p.kernels, k.ReadKernel), nil
}
