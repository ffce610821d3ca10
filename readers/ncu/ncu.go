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
	// resembles reports whether a row that it did not take is one of its own all the same, but damaged.
	resembles() bool
	end()
}

type parser struct {
	*launchset.Set
	page page
	// quoted is set if the header is, as ncu writes it.
	quoted bool

	// A source page has a heading and a header for each launch.
	sourceKernel   []byte
	sourceLaunches int64
	sourceLengths  map[int64]int
}

// Read passes a dump's rows and then its kernels to emit. It fails only if emit does.
func Read(lines *textfile.Lines, emit func(schema.Counts) error) (schema.Dump, error) {
	p := &parser{Set: launchset.New(lines, emit), sourceLengths: map[int64]int{}}
	for !p.Stopped() && lines.Next() {
		line := lines.Whole()
		if bytes.HasPrefix(line, []byte("==")) {
			if bytes.HasPrefix(line, []byte("==ERROR==")) {
				p.Doubt(diag.AtLine(lines.Number(), "the profiler reported an error, so launches may be missing"))
			}
			continue
		}
		if p.page != nil {
			if p.Row.Split(line); p.page.take() {
				continue
			}
		}
		switch {
		case p.startPage(line) || p.Format == "":
		case !lines.Terminated() && looksCut(lines.Raw()):
			p.Fault("the dump is cut in this row")
		case p.page != nil && p.page.resembles():
			p.Fault("this row is damaged: its ID or address is not a number")
		}
	}
	if p.turnTo(nil); p.sourceKernel != nil && p.Format != "" {
		p.Fault("the dump is cut: this kernel has no instructions")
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

// mayBeOurs tells a damaged row from a program's own line of numbers.
func (p *parser) mayBeOurs() bool { return p.Row.Cells > 2 && (!p.quoted || p.Lines.Whole()[0] == '"') }

func (p *parser) check(err error) {
	if err != nil {
		p.Fault(err.Error())
	}
}

func (p *parser) text(column int) string { return string(p.Row.Cell(column)) }

func (p *parser) value(column int) string { return string(p.Value(column)) }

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
		if next == nil {
			name := headingName(h, &row)
			if name == nil {
				return false
			}
			p.sourceKernel = bytes.Clone(name)
		}
		p.turnTo(next)
		p.quoted = line[0] == '"'
		p.Format, p.Row.Separator = cmp.Or(format, p.Format), h.Separator
		return true
	})
	return ok
}

// headingName returns the kernel's name if the row holds just that and its label.
func headingName(h csvrow.Header, row *csvrow.Row) (name []byte) {
	label := h.Find("kernel name")
	for i := 0; label >= 0 && i < h.Columns; i++ {
		if cell := row.Cell(i); i != label && len(cell) > 0 {
			if name != nil {
				return nil
			}
			name = cell
		}
	}
	return name
}

func (p *parser) pageFor(h csvrow.Header, row *csvrow.Row) (schema.DumpFormat, page) {
	_, secondIsNumber := csvrow.WholeNumber(row.Cell(1))
	switch {
	case h.Has("kernel name") && h.Has("metric name") && (h.Has("id") && h.Has("metric value") || h.Has("invocations") && h.Has("average")):
		return schema.NCUDetails, newDetailsPage(p, h)
	case h.Has("kernel name") && h.Has("id") && isRawHeader(h):
		return schema.NCURaw, newRawPage(p, h)
	case h.Has("address") && h.Has("source") && (p.sourceKernel != nil || h.Has("instructions executed", "inst_executed")):
		return schema.NCUSource, newSourcePage(p, h)
	case h.Find("id") == 0 && secondIsNumber:
		return "", newTransposedPage(p, row)
	}
	return "", nil
}
