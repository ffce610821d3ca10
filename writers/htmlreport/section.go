package htmlreport

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

// section is one table of the page.
type section struct {
	ID, Title, Lead string

	columns []column
	// rows are the most urgent of total, in that order.
	rows  []row
	total int
	// undetailed counts the last rows, whose details did not fit.
	undetailed int
	// runs labels the axis of its series.
	runs []string

	packed
}

// dropEmptyColumns leaves out what no row knows.
func (s *section) dropEmptyColumns() {
	for i, c := range slices.Backward(s.columns) {
		if c.Kind == glanceColumn || slices.ContainsFunc(s.rows, func(r row) bool { return r.Cells[i].Text != "" }) {
			continue
		}
		s.columns = slices.Delete(s.columns, i, i+1)
		for j := range s.rows {
			s.rows[j].Cells = slices.Delete(s.rows[j].Cells, i, i+1)
		}
	}
}

type columnKind string

const (
	nameColumn    columnKind = "name"
	textColumn    columnKind = "text"
	wordColumn    columnKind = "word"
	pathColumn    columnKind = "path"
	verdictColumn columnKind = "verdict"
	numberColumn  columnKind = "number"
	// A glance is a small form of the row's first picture. It sorts by its cell's key.
	glanceColumn columnKind = "glance"
)

type column struct {
	Title string     `json:"title"`
	Kind  columnKind `json:"kind"`
}

// tone colours a verdict, and sorts it.
type tone int

// The first tones are the outcomes of checks. Those of findings that set no exit code follow.
const (
	measured = tone(checks.Measured)
	notable  = measured + 1
	better   = measured + 2
	worse    = measured + 3
)

type row struct {
	Tone   tone    `json:"o"`
	Cells  []cell  `json:"c"`
	Detail *detail `json:"d,omitzero"`
}

// detail is what a row shows when it is opened.
type detail struct {
	Figures []figure    `json:"figures,omitzero"`
	Text    string      `json:"text,omitzero"`
	Facts   [][2]string `json:"facts,omitzero"`
}

// fact adds a named value, unless that is empty.
func (d *detail) fact(name, value string) {
	if value != "" {
		d.Facts = append(d.Facts, [2]string{name, textreport.Fit(value, 2000)})
	}
}

func (d *detail) identify(origin schema.Origin, kernel schema.KernelID) {
	d.fact("symbol", kernel.Kernel)
	d.fact("source", origin.Source)
}

// figure is one picture. Exactly one of its pointers is set.
type figure struct {
	// Note says what the picture leaves out, or what it is made from where that varies.
	Note      string       `json:"note,omitzero"`
	Snapshot  *snapshotMap `json:"snapshot,omitzero"`
	Histogram *histogram   `json:"histogram,omitzero"`
	HeatMap   *heatMap     `json:"heatMap,omitzero"`
	Bars      *bars        `json:"bars,omitzero"`
	Arguments *arguments   `json:"arguments,omitzero"`
	Timeline  *timeline    `json:"timeline,omitzero"`
	Sequence  *sequence    `json:"sequence,omitzero"`
	// Listing is a sequence with no edges.
	Listing *sequence `json:"listing,omitzero"`
	Change  *change   `json:"change,omitzero"`
	Series  *series   `json:"series,omitzero"`
}

// bars is a few shares of a whole, which need not add up to it.
type bars struct {
	Title string `json:"title"`
	Bars  []bar  `json:"bars"`
}

type bar struct {
	Label string  `json:"label"`
	Share float64 `json:"share"`
	Text  string  `json:"text"`
}

// cell is unknown if it has no text.
type cell struct {
	Text string  `json:"t,omitzero"`
	Key  float64 `json:"k,omitzero"`
}

func text(s string) cell { return cell{Text: textreport.Fit(s, 400)} }

func integer(n table.Null[int64], format func(int64) string) cell {
	if !n.Valid {
		return cell{}
	}
	return cell{format(n.V), float64(n.V)}
}

func count(n table.Null[int64]) cell    { return integer(n, textreport.Number[int64]) }
func size(n table.Null[int64]) cell     { return integer(n, bytesText) }
func duration(n table.Null[int64]) cell { return integer(n, textreport.Duration) }

func bytesText(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// shown is a number with its own text.
func shown(v table.Null[float64], text string) cell {
	if !v.Valid {
		return cell{}
	}
	return cell{text, finite(v.V)}
}

func amount(v table.Null[float64]) cell { return shown(v, textreport.Amount(v.V)) }

func percent(v table.Null[float64], isBound bool) cell {
	return shown(v, textreport.Percent(v, isBound))
}

// finite is for sorting and drawing, as JSON has no other numbers.
func finite(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return max(min(v, math.MaxFloat64), -math.MaxFloat64)
}

// maxRows is more than a page has room for.
const maxRows = 100_000

// mostUrgent sorts the rows, equal ones staying in order, and keeps the first maxRows.
func mostUrgent[Row any](rows iter.Seq[*Row], order func(a, b *Row) int) (kept []*Row, total int) {
	trim := func() {
		slices.SortStableFunc(kept, order)
		kept = kept[:min(len(kept), maxRows)]
	}
	for row := range rows {
		total++
		if kept = append(kept, row); len(kept) == 2*maxRows {
			trim()
			// A row holds on to its whole batch.
			for i, row := range kept {
				kept[i] = new(*row)
			}
		}
	}
	trim()
	return kept, total
}

func descending[T cmp.Ordered](a, b T) int { return cmp.Compare(b, a) }

// trueFirst orders by a condition.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
