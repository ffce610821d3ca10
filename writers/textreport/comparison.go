package textreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

func (c *Changes) writeComparison(p *page) {
	p.paragraph(0, c.comparisonHeadline())
	p.blank()
	for _, side := range []schema.Side{schema.BaseSide, schema.NewSide} {
		runs := slices.DeleteFunc(slices.Clone(c.runs), func(r schema.ComparedRun) bool { return r.Side != side })
		p.paragraph(0, left(string(side)+":", 6)+describeRuns(runs))
	}
	for _, difference := range c.contexts {
		p.paragraph(2, describeDifference(difference))
	}
	c.writeMetrics(p, []string{"regressed", "improved", "inconclusive", "unchanged", "added", "removed"})
	for _, verdict := range []schema.ChangeVerdict{schema.Regressed, schema.Improved, schema.Inconclusive, schema.Added, schema.Removed} {
		list := c.changes[verdict]
		if list.total == 0 && (verdict != schema.Inconclusive || len(c.undersampled) == 0) {
			continue
		}
		p.blank()
		p.line(0, strings.ToUpper(string(verdict)))
		if verdict == schema.Inconclusive {
			c.writeShortages(p)
		}
		for _, row := range list.trim() {
			writeChange(p, row)
		}
		leftOut(p, 2, list.total-len(list.rows), "row")
	}
}

func (c *Changes) comparisonHeadline() string {
	total, all := c.total()
	word := "NO REGRESSION"
	switch exitCode := c.problems.run.ExitCode; {
	case exitCode == schema.ExitCheckFailed:
		word = "FAIL"
	case exitCode == schema.ExitIncomplete:
		word = "INCOMPLETE"
	case c.knownFailures > 0:
		word = "NO NEW FAILURE"
	case total.Inconclusive > 0:
		word = "NO REGRESSION SHOWN"
	}
	text := fmt.Sprintf("%s: %s of %s regressed", word, number(total.Regressed), counted(all-total.Added-total.Removed, "figure"))
	add := func(n int, what string) {
		if n > 0 {
			text += ", " + number(n) + " " + what
		}
	}
	add(c.knownFailures, "of them known")
	add(int(total.Improved), "improved")
	add(int(total.Inconclusive), "inconclusive")
	add(c.changes[schema.Added].total, "added")
	add(c.changes[schema.Removed].total, "removed")
	return text
}

func describeRuns(runs []schema.ComparedRun) string {
	switch len(runs) {
	case 0:
		return "no run"
	case 1:
		return describeRun(runs[0])
	}
	return fmt.Sprintf("%s, from %s to %s", counted(len(runs), "run"), describeRun(runs[0]), describeRun(runs[len(runs)-1]))
}

// describeRun leaves the date to history, which orders by it.
func describeRun(run schema.ComparedRun) string {
	if run.Side != "" {
		return run.Source
	}
	date := strings.TrimSuffix(run.Date.Format("2006-01-02 15:04"), " 00:00")
	if strings.Contains(run.Name, date) {
		return run.Name
	}
	return run.Name + " (" + date + ")"
}

func describeDifference(d schema.ContextChange) string {
	value := func(text string) string { return shorten(cmp.Or(text, "(none)"), 2*pageWidth, "...") }
	return fmt.Sprintf("%s: %s -> %s", strings.TrimSpace(string(d.Kind)+" "+d.Name), value(d.Base), value(d.New))
}

func (c *Changes) writeMetrics(p *page, headings []string) {
	const nameWidth = 26
	row := func(name, threshold string, cells []string) {
		line := []string{left(name, nameWidth), right(threshold, 9)}
		for i, cell := range cells {
			line = append(line, right(cell, max(len(headings[i]), 7)+2))
		}
		p.line(0, strings.Join(line, ""))
	}
	p.blank()
	row("METRIC", "threshold", headings)
	for _, m := range c.metrics {
		threshold := strconv.FormatFloat(100*m.Threshold.V, 'g', 4, 64) + "%"
		if m.Threshold.V == 0 && !m.Noisy || m.Metric == schema.VerdictMetric {
			threshold = "exact"
		}
		row(m.Metric, threshold, []string{
			number(m.Regressed), number(m.Improved), number(m.Inconclusive), number(m.Unchanged), number(m.Added), number(m.Removed),
		})
	}
}

func (c *Changes) writeShortages(p *page) {
	order := func(a, b shortage) int {
		return cmp.Or(cmp.Compare(a.metric, b.metric), cmp.Compare(a.reason, b.reason))
	}
	for _, s := range slices.SortedFunc(maps.Keys(c.undersampled), order) {
		p.paragraph(2, fmt.Sprintf("%s, %s: %s", s.metric, counted(c.undersampled[s], "figure"), s.reason))
	}
}

func subjectTitle(s *schema.Subject) string {
	title := s.KernelKey
	if title == "" {
		title = cmp.Or(s.Variant, s.Source)
	} else if s.Variant != "" {
		title += " (" + s.Variant + ")"
	}
	if title = shorten(title, 2*pageWidth, "..."); s.Folder != "." && s.Folder != "" {
		title += " in " + s.Folder
	}
	return title
}

func writeChange(p *page, row *schema.Change) {
	title := subjectTitle(&row.Subject)
	if row.BaseKernelKey != row.KernelKey && row.BaseKernelKey != "" {
		title += ", was " + row.BaseKernelKey
	}
	text := describeStep(&row.MetricFacts, &row.Step)
	if row.PValue.Valid {
		text += fmt.Sprintf("; p = %s, adjusted %s, n = %d and %d", rounded(row.PValue.V), rounded(row.QValue.V), row.BaseSamples, row.NewSamples)
	}
	if row.KnownFailure && row.Verdict == schema.Regressed {
		text += "; known failure"
	}
	writeFinding(p, 2, title, text)
	if row.BaseLow.Valid && row.NewLow.Valid {
		value := func(v table.Null[float64]) string { return metricValue(&row.MetricFacts, v, "", false) }
		p.paragraph(6, fmt.Sprintf("95%% intervals: %s to %s, and %s to %s", value(row.BaseLow), value(row.BaseHigh), value(row.NewLow), value(row.NewHigh)))
	}
	if row.Reason != "" {
		p.paragraph(6, row.Reason)
	}
}

// writeFinding puts both on one line if they fit.
func writeFinding(p *page, indent int, title, text string) {
	if line := Printable(title + ": " + text); indent+columns.StringWidth(line) <= pageWidth {
		p.line(indent, line)
		return
	}
	p.paragraph(indent, title+":")
	p.paragraph(indent+4, text)
}

func describeStep(metric *schema.MetricFacts, s *schema.Step) string {
	base, next := metricValue(metric, s.Base, s.BaseText, s.BaseIsBound), metricValue(metric, s.New, s.NewText, s.NewIsBound)
	switch {
	case !s.Base.Valid:
		return metric.Metric + " " + next
	case !s.New.Valid:
		return metric.Metric + " was " + base
	case base == next && s.Base != s.New:
		base, next = exact(s.Base.V), exact(s.New.V)
	}
	text := fmt.Sprintf("%s %s -> %s", metric.Metric, base, next)
	if change := 100 * s.RelativeChange.V; s.RelativeChange.Valid && !s.BaseIsBound && !s.NewIsBound {
		format := " (%+.1f%%)"
		if max(change, -change) < 0.1 {
			format = " (%+.1g%%)"
		}
		text += fmt.Sprintf(format, change)
	}
	return text
}

func metricValue(metric *schema.MetricFacts, value table.Null[float64], text string, isBound bool) string {
	switch {
	case text != "":
		return text
	case metric.Unit == "ns":
		return duration(int64(value.V))
	case metric.Unit == "ratio":
		return percent(value, isBound)
	}
	return number(int64(value.V))
}
