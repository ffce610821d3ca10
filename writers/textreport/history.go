package textreport

import (
	"fmt"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

func (c *Changes) writeHistory(p *page) {
	total, series := c.total()
	word := "HISTORY"
	switch c.problems.run.ExitCode {
	case schema.ExitCheckFailed:
		word = "RECENT REGRESSION"
	case schema.ExitIncomplete:
		word = "INCOMPLETE HISTORY"
	}
	headline := fmt.Sprintf("%s: %s in %s series", word, counted(c.steps.total, "change point"), number(series))
	if c.steps.total > 0 {
		headline += fmt.Sprintf(": %s regressed, %s improved, %s inconclusive", number(total.Regressed), number(total.Improved), number(total.Inconclusive))
	}
	p.paragraph(0, headline)
	p.blank()
	p.paragraph(0, describeRuns(c.runs))
	if len(c.runs) < schema.MinRunsForStep {
		p.paragraph(2, fmt.Sprintf("A step in a noisy metric takes at least %d runs to show.", schema.MinRunsForStep))
	}
	c.writeMetrics(p, []string{"regressed", "improved", "inconclusive", "steady", "added", "removed"})
	c.writeSteps(p)
	c.writeSpikes(p)
}

// writeSpikes lists exact figures that varied without a step. A divergence for one night is how a race shows.
func (c *Changes) writeSpikes(p *page) {
	if c.spikes.total == 0 {
		return
	}
	p.blank()
	p.line(0, "EXACT FIGURES THAT VARIED WITHOUT A STEP")
	for _, s := range c.spikes.trim() {
		value := func(v table.Null[float64]) string {
			if place := int(v.V); s.Metric == schema.VerdictMetric && place >= 0 && place < len(schema.VerdictScale) {
				return string(schema.VerdictScale[place])
			}
			return metricValue(&s.MetricFacts, v, "", false)
		}
		writeFinding(p, 2, subjectTitle(&s.Subject), fmt.Sprintf("%s between %s and %s", s.Metric, value(s.Lowest), value(s.Highest)))
	}
	leftOut(p, 2, c.spikes.total-len(c.spikes.rows), "figure")
}

func (c *Changes) writeSteps(p *page) {
	if c.steps.total == 0 {
		return
	}
	p.blank()
	p.line(0, "CHANGE POINTS, under the first run after the step, latest first")
	run := int64(-1)
	for _, step := range c.steps.trim() {
		if step.RunOrdinal != run {
			run = step.RunOrdinal
			c.writeStepRun(p, run)
		}
		writeFinding(p, 4, subjectTitle(&step.Subject), describeStep(&step.MetricFacts, &step.Step)+", "+string(step.Verdict))
		if step.Reason != "" {
			p.paragraph(8, step.Reason)
		}
	}
	leftOut(p, 2, c.steps.total-len(c.steps.rows), "change point")
}

// writeStepRun names a run, and what set it apart from the one before.
func (c *Changes) writeStepRun(p *page, ordinal int64) {
	for _, run := range c.runs {
		if run.RunOrdinal == ordinal {
			p.paragraph(2, describeRun(run)+" at "+run.Source)
		}
	}
	for _, difference := range c.contexts {
		if difference.RunOrdinal.V == ordinal {
			p.paragraph(4, "with "+describeDifference(difference))
		}
	}
}
