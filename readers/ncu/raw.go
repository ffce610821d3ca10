package ncu

import (
	"fmt"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/readers/csvrow"
)

// rawPage has a row of units and then a row for each launch.
type rawPage struct {
	*parser
	header csvrow.Header
	launchColumns
	columns [metricCount]int
	units   [metricCount]string
}

// isRawHeader wants a column that only ncu would write, as other tables have an ID and a Kernel Name too.
func isRawHeader(h csvrow.Header) bool {
	for _, names := range metricNames {
		if h.Has(names...) {
			return true
		}
	}
	return h.Has("context") && h.Has("stream")
}

func newRawPage(p *parser, h csvrow.Header) *rawPage {
	r := &rawPage{parser: p, header: h, launchColumns: launchColumnsOf(h)}
	for m, names := range metricNames {
		r.columns[m] = h.Find(names...)
	}
	return r
}

func (r *rawPage) take() bool {
	_, hasID := csvrow.WholeNumber(r.Row.Cell(r.id))
	switch fits := r.header.Fits(&r.Row); {
	case hasID && fits:
		l := r.newLaunch(r.launchColumns)
		for m, column := range r.columns {
			r.check(l.set(metric(m), r.units[m], r.value(column)))
		}
		r.AddLaunch(l.row())
	case hasID && r.mayBeOurs():
		r.Fault(fmt.Sprintf("this row is cut or malformed: it has %d cells for %d columns", r.Row.Cells, r.header.Columns))
	case fits && len(r.Row.Cell(r.id))+len(r.Row.Cell(r.kernel)) == 0 && r.Row.Filled() > 0:
		for m, column := range r.columns {
			r.units[m] = r.text(column)
		}
	default:
		return false
	}
	return true
}

func (r *rawPage) resembles() bool {
	return r.Row.Cells >= r.header.Columns && len(r.Row.Cell(r.kernel)) > 0
}

func (r *rawPage) end() {}

// transposedPage has a row for each metric, written "name [unit]", and a column for each launch.
type transposedPage struct {
	*parser
	launches []launch
	names    [][]byte
	// errs wait until the file is known to be ncu's.
	errs      []error
	sawMetric bool
}

func newTransposedPage(p *parser, ids *csvrow.Row) *transposedPage {
	t := &transposedPage{parser: p, launches: make([]launch, ids.Filled()-1)}
	for i := range t.launches {
		id, hasID := csvrow.WholeNumber(ids.Cell(i + 1))
		t.launches[i].Launch, t.launches[i].Launches = table.If(hasID, id), 1
	}
	return t
}

func (t *transposedPage) take() bool {
	name, unit, _ := strings.Cut(strings.ToLower(t.text(0)), "[")
	name, unit = strings.TrimSpace(name), strings.TrimSuffix(unit, "]")
	if name == "id" {
		return false
	}
	if !t.Lines.Terminated() && t.Row.Filled() > 0 && (t.Row.OpenQuote || t.Row.Cells <= len(t.launches)) {
		t.errs = append(t.errs, diag.AtLine(t.Lines.Number(), "the dump is cut in this row"))
	}
	t.sawMetric = t.sawMetric || strings.Contains(name, "__")
	// Grid Size is a triple here, and the raw names hold the counts.
	m, isMetric := metricsByName[name]
	isMetric = isMetric && !strings.Contains(name, " ")
	for i := range t.launches {
		switch {
		case name == "function name" && len(t.names) == i:
			t.names = append(t.names, []byte(t.text(i+1)))
		case name == "device name":
			t.launches[i].Device = t.text(i + 1)
		case isMetric:
			if err := t.launches[i].set(m, unit, t.value(i+1)); err != nil {
				t.errs = append(t.errs, diag.AtLine(t.Lines.Number(), err.Error()))
			}
		}
	}
	return true
}

func (t *transposedPage) resembles() bool { return false }

func (t *transposedPage) end() {
	if !t.sawMetric || len(t.names) == 0 {
		return
	}
	t.Format = schema.NCUTransposed
	for _, err := range t.errs {
		t.Fail(err)
	}
	for i := range t.launches {
		t.launches[i].DumpKernel = t.Kernel(t.names[i])
		t.AddLaunch(t.launches[i].row())
	}
}
