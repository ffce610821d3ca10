// Package markdown writes a run's checks for a job summary or a pull request comment.
//
// Text from the inputs appears only in code spans and fences, where it cannot
// become a link, a mention or markup.
package markdown

import (
	"fmt"
	"io"
	"strings"

	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

// MaxBytes fits a GitHub comment, which is smaller than a job summary.
const MaxBytes = 65_000

// The table of checks has at most listed rows. Those that prove nothing only fill it up to listedUnverified.
const (
	listed           = 30
	listedUnverified = 10
)

// Write renders the report: the verdict, the findings, the counts, the checks that need attention, and the text report, folded.
func Write(w io.Writer, r *checks.Report) error {
	var page strings.Builder
	mark := [...]string{checks.Failed: "❌", checks.Incomplete: "⚠️", checks.Known: "➖", checks.Unverified: "➖", checks.Passed: "✅"}[r.Outcome()]
	fmt.Fprintf(&page, "## %s %s\n\n", mark, plain.Replace(r.Headline))
	// With nothing checked, the text report is all that there is to read, and stays unfolded.
	var opening, closing string
	if tally := r.Tally(); len(tally) > 0 {
		page.WriteString(fenced(r.Overview, MaxBytes/16))
		writeFindings(&page, r.Findings)
		writeCounts(&page, tally)
		writeUrgent(&page, r)
		opening, closing = "<details><summary>Text report</summary>\n\n", "</details>\n"
	} else {
		writeFindings(&page, r.Findings)
	}
	text := fenced(r.Text, MaxBytes-page.Len()-len(opening)-len(closing))
	_, err := io.WriteString(w, page.String()+opening+text+closing)
	return err
}

var plain = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "<", "&lt;", "&", "&amp;")

func writeFindings(page *strings.Builder, findings []checks.Finding) {
	if len(findings) == 0 {
		return
	}
	page.WriteString("### Act on first\n\n")
	for i, f := range findings {
		fmt.Fprintf(page, "%d. **%s** %s", i+1, plain.Replace(f.Verdict), span(f.Name, 100))
		if f.Folder != "." {
			page.WriteString(" in " + span(f.Folder, 80))
		}
		page.WriteString(": " + span(f.Message, 300))
		if f.Others > 0 {
			fmt.Fprintf(page, " (and %s more)", textreport.Number(f.Others))
		}
		page.WriteString("\n")
	}
	page.WriteString("\n")
}

func writeCounts(page *strings.Builder, tally []checks.Group) {
	page.WriteString("| check |")
	for _, outcome := range checks.Outcomes {
		fmt.Fprintf(page, " %s |", outcome)
	}
	page.WriteString("\n|---|" + strings.Repeat("--:|", len(checks.Outcomes)) + "\n")
	for _, g := range tally {
		fmt.Fprintf(page, "| %s |", cell(g.Kind, 40))
		for outcome, n := range g.Counts {
			if n > 0 && checks.Outcome(outcome) < checks.Known {
				fmt.Fprintf(page, " **%s** |", textreport.Number(n))
			} else {
				fmt.Fprintf(page, " %s |", textreport.Number(n))
			}
		}
		page.WriteString("\n")
	}
	page.WriteString("\n")
}

func writeUrgent(page *strings.Builder, r *checks.Report) {
	urgent, more := r.Urgent(listed, func(c *checks.Check) bool { return c.Outcome < checks.Passed })
	if len(urgent) == 0 {
		return
	}
	page.WriteString("| outcome | check | of | in | finding |\n|---|---|---|---|---|\n")
	for i, c := range urgent {
		row := fmt.Sprintf("| %s | %s | %s | %s | %s |\n", c.Outcome, cell(c.Kind, 40), cell(c.Name, 100), cell(c.Folder, 80), cell(c.Summary(), 240))
		if page.Len()+len(row) > MaxBytes/2 || c.Outcome == checks.Unverified && i >= listedUnverified {
			more += len(urgent) - i
			break
		}
		page.WriteString(row)
	}
	if more > 0 {
		fmt.Fprintf(page, "\nLeft out: %s that did not pass. The JUnit report has them all.\n", textreport.Counted(more, "more check"))
	}
	page.WriteString("\n")
}

// cell is a code span for a table.
func cell(text string, width int) string { return strings.ReplaceAll(span(text, width), "|", `\|`) }

func span(text string, width int) string {
	if text = textreport.Fit(text, width); text == "" {
		return ""
	}
	ticks := fence(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// fenced is a code block of at most limit bytes, cut between lines.
func fenced(text string, limit int) string {
	ticks := fence(text, 3)
	return ticks + "text\n" + textreport.FirstLines(text, limit-2*len(ticks)-len("text\n\n\n")) + ticks + "\n\n"
}

// fence returns more backticks than the text has in a row.
func fence(text string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}
