package textreport

import (
	"fmt"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// What follows lends the text report's wording to the other formats.

// Opening returns a report's headline, and the lines that follow it up to the first section.
func Opening(report string) (headline, overview string) {
	headline, rest, _ := strings.Cut(report, "\n\n")
	overview, _, _ = strings.Cut(rest, "\n\n")
	return strings.Join(strings.Fields(headline), " "), strings.TrimRight(overview, "\n")
}

// FirstLines returns as many of a report's lines as fit in limit bytes, the last saying so if that is not all.
func FirstLines(report string, limit int) string {
	const cut = "[Cut to fit. `kernlens report` prints the rest.]\n"
	if report = strings.TrimRight(report, "\n") + "\n"; len(report) <= limit {
		return report
	}
	return report[:strings.LastIndexByte(report[:max(limit-len(cut), 0)], '\n')+1] + cut
}

// Explainer puts comparisons into words.
type Explainer struct{ report *Report }

// NewExplainer reads the details of the first comparisons of each verdict that differ.
func NewExplainer(source *table.Source, each int) Explainer {
	r := New(false)
	r.limits.listed, r.limits.detailed, r.sections = each, each, nil
	for _, t := range []table.Info{schema.Divergences.Info, schema.Launches.Info, schema.Buffers.Info, schema.WorstElements.Info} {
		for record := range source.Records(t.Name) {
			r.Add(record)
		}
	}
	return Explainer{r}
}

// Explain returns a line about a comparison and, if its details were read, the report's paragraphs on it.
// The zero Explainer has read none.
func (x Explainer) Explain(d *schema.Divergence) (line, detail string) {
	var e *entry
	if x.report != nil {
		e = x.report.detailedEntry(d.Comparison)
	}
	if e == nil {
		return (&entry{Divergence: *d}).line(), ""
	}
	var p page
	e.writeDetail(&p)
	return e.line(), p.String()
}

func (e *entry) line() string {
	var line string
	switch {
	case e.Verdict == schema.NotComparable:
		line = e.Reason
	case len(e.buffers) > 0:
		line = e.worstFirst()[0].line()
		if more := e.buffersWithVerdict[schema.Diverged] + e.buffersWithVerdict[schema.WithinTolerance] - 1; more > 0 {
			line += "; differences in " + counted(more, "more buffer")
		}
	case e.DifferingBytes.V > 0:
		line = fmt.Sprintf("%s of %s differing", number(e.DifferingBytes.V), counted(e.ComparedBytes.V, "byte"))
	}
	// The note falls back on where the differences are, which the line has said.
	rest := entry{Divergence: e.Divergence}
	rest.DifferingBytes = table.Null[int64]{}
	if note := rest.note(); line != "" && note != "" {
		return line + "; " + note
	} else if note != "" {
		return note
	}
	return line
}

func (b *buffer) line() string {
	n, state, noun := b.DifferingElements.V, "differing", "element"
	if b.RTol.Valid && b.Verdict.Fails() {
		n, state = b.OutOfTolerance.V, "out of tolerance"
	}
	if b.ElementType == "" {
		noun = "byte"
	}
	line := fmt.Sprintf("%s of %s %s in %s", number(n), counted(b.Elements, noun), state, b.Buffer.Buffer)
	if b.MaxAbs.Valid {
		mayNotBeFinite := b.RTol.Valid && b.Verdict.Fails() && !b.NeededATol.Valid
		line += ", largest " + strings.Repeat("finite ", count(mayNotBeFinite)) + "error " + amount(b.MaxAbs.V)
	}
	return line
}

// Number writes 2,000.
func Number[T int | int64](n T) string { return number(n) }

// Counted writes "1 kernel" or "2,000 kernels".
func Counted[T int | int64](n T, noun string) string { return counted(n, noun) }

// Amount writes a whole number whole, and any other with three digits.
func Amount(v float64) string { return amount(v) }

// Duration writes nanoseconds with three digits and a unit.
func Duration(ns int64) string { return duration(ns) }

// Percent writes a ratio, rounding a bound so that it stays one.
func Percent(ratio table.Null[float64], isBound bool) string { return percent(ratio, isBound) }

// Slots writes a count of lane slots, rounding a bound so that it stays one.
func Slots(n table.Null[float64], isBound bool) string { return slots(n, isBound) }

// Fit makes text printable, and drops its middle if it is wider than width.
func Fit(text string, width int) string {
	if text = Printable(text); len(text) <= width {
		return text
	}
	return shorten(text, width, "...")
}
