package textreport

import (
	"fmt"

	"kernlens/internal/schema"
)

func (c *Changes) writeHistory(p *page) {
	total, series := c.total()
	word := "HISTORY"
	if c.problems.run.ExitCode == schema.ExitIncomplete {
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
