// Package ncu reads Nsight Compute's CSV: the details, raw and source pages, and the transposed raw export.
package ncu

import (
	"bytes"
	"cmp"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/csvrow"
	"kernlens/readers/launchset"
)

// Signatures are the names of the kernel's column or row.
var Signatures = []string{"Kernel Name", "Function Name"}

// page reads the rows under one header.
type page interface {
	// take reports whether the parser's present row is one of the page's.
	take() bool
	end()
}

type parser struct {
	*launchset.Set
	lines *textfile.Lines
	row   csvrow.Row
	page  page

	// A source page has a heading and a header for each launch.
	sourceKernel   []byte
	sourceLaunches int64
	sourceLengths  map[int64]int
}

// Read passes a dump's rows and then its kernels to emit. It fails only if emit does.
func Read(lines *textfile.Lines, emit func(schema.Counts) error) (schema.Dump, error) {
	p := &parser{Set: launchset.New(emit), lines: lines, sourceLengths: map[int64]int{}}
	for !p.Stopped() && lines.Next() {
		line := lines.Whole()
		if bytes.HasPrefix(line, []byte("==")) {
			continue // the profiler's own messages
		}
		if p.page != nil {
			if p.row.Split(line); p.page.take() {
				continue
			}
		}
		if !p.startPage(line) && p.Format != "" && !lines.Terminated() && looksCut(lines.Raw()) {
			p.fault("the dump is cut in this row")
		}
	}
	p.Fail(lines.Err())
	if p.turnTo(nil); p.sourceKernel != nil && p.Format != "" {
		p.fault("the dump is cut: this kernel has no instructions")
	}
	// LLVM's record report, for one, has a Kernel Name column too.
	if p.Format == "" {
		return schema.Dump{}, nil
	}
	return p.Close()
}

// looksCut tells the start of a row from a program's last words.
func looksCut(line []byte) bool {
	return len(line) > 0 && (line[0] == '"' || line[0] >= '0' && line[0] <= '9' && !bytes.ContainsRune(line[:min(len(line), 8)], ' '))
}

func (p *parser) fault(message string) { p.Fail(diag.AtLine(p.lines.Number(), message)) }

func (p *parser) check(err error) {
	if err != nil {
		p.fault(err.Error())
	}
}

func (p *parser) text(column int) string { return string(p.row.Cell(column)) }

func (p *parser) turnTo(next page) {
	if p.page != nil {
		p.page.end()
	}
	p.page = next
}

// startPage reports whether the line is a header or a source page's heading.
func (p *parser) startPage(line []byte) bool {
	lower := bytes.ToLower(line)
	if !bytes.Contains(lower, []byte("name")) && !bytes.Contains(lower, []byte("address")) && !bytes.Contains(lower[:min(len(lower), 4)], []byte("id")) {
		return false
	}
	_, ok := csvrow.ParseHeader(line, func(h csvrow.Header) bool {
		row := csvrow.Row{Separator: h.Separator}
		row.Split(line)
		format, next := p.pageFor(h, &row)
		if isHeading := next == nil && h.Find("kernel name") == 0 && h.Columns == 2; isHeading {
			p.sourceKernel = bytes.Clone(row.Cell(1))
		} else if next == nil {
			return false
		}
		p.turnTo(next)
		p.Format, p.row.Separator = cmp.Or(format, p.Format), h.Separator
		return true
	})
	return ok
}

func (p *parser) pageFor(h csvrow.Header, row *csvrow.Row) (schema.DumpFormat, page) {
	_, secondIsNumber := textfile.Decimal(row.Cell(1))
	switch {
	case h.Has("kernel name") && h.Has("metric name") && (h.Has("id") && h.Has("metric value") || h.Has("invocations") && h.Has("average")):
		return schema.NCUDetails, newDetailsPage(p, h)
	case h.Has("kernel name") && h.Has("id") && isRawHeader(h):
		return schema.NCURaw, newRawPage(p, h)
	case h.Has("address") && h.Has("source") && p.sourceKernel != nil:
		return schema.NCUSource, newSourcePage(p, h)
	case h.Find("id") == 0 && secondIsNumber:
		return "", newTransposedPage(p, row)
	}
	return "", nil
}
