// Package htmlreport writes a result as one HTML page that needs no network.
//
// The verdict is plain HTML. Each analysis is a [section]: a table whose rows
// carry the data of their pictures, which the page's script draws on demand.
// The script makes text nodes only, so nothing from the inputs becomes markup.
package htmlreport

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"

	"kernlens/internal/table"
	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	style string
	//go:embed drawing.js
	drawingScript string
	//go:embed figures.js
	figuresScript string
	//go:embed tables.js
	tablesScript string
)

// MaxBytes bounds a page, however large the result.
const MaxBytes = 5_000_000

const (
	// sectionBytes leaves room for the verdict, the text report and the script.
	sectionBytes = MaxBytes - 700_000
	textBytes    = 100_000
	listedFirst  = 5
)

type page struct {
	Report   *checks.Report
	Word     string
	Headline string
	Overview string
	Text     string
	Groups   []checks.Group
	Outcomes []checks.Outcome
	Urgent   []checks.Finding
	Sections []*section

	Policy string
	Style  template.CSS
	Script template.JS
}

// Write renders the report and the tables behind it.
func Write(w io.Writer, source *table.Source, r *checks.Report) error {
	sections := slices.Concat(
		changeSections(source), historySections(source), runSections(source),
		replaySections(source, r), laneSections(source), argumentSections(source),
		trafficSections(source), bottleneckSections(source), kernelSections(source), problemSections(source),
	)
	if err := source.Err(); err != nil {
		return err
	}
	sections = slices.DeleteFunc(sections, func(s *section) bool { return len(s.rows) == 0 })
	if err := pack(sections, sectionBytes); err != nil {
		return err
	}
	script := drawingScript + figuresScript + tablesScript
	p := page{
		Report: r, Overview: textreport.FirstLines(r.Overview, textBytes/10), Text: textreport.FirstLines(r.Text, textBytes),
		Groups: r.Tally(), Urgent: urgent(r), Outcomes: checks.Outcomes, Sections: sections, Style: template.CSS(style), Script: template.JS(script),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + hash(style) + "; script-src " + hash(script),
	}
	p.Word, p.Headline, _ = strings.Cut(r.Headline, ": ")
	t, err := template.New("page").Funcs(template.FuncMap{"fit": textreport.Fit, "number": textreport.Number[int]}).Parse(pageSource)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

// urgent lists the findings and, ahead of those that only advise, the first checks that set the exit code and have no finding.
func urgent(r *checks.Report) []checks.Finding {
	first, more := r.Urgent(listedFirst, func(c *checks.Check) bool {
		return c.Outcome <= checks.Incomplete && !slices.ContainsFunc(r.Findings, func(f checks.Finding) bool { return f.Verdict == c.Verdict })
	})
	all := slices.Clone(r.Findings)
	for _, c := range first {
		all = append(all, checks.Finding{Check: *c})
	}
	if more > 0 {
		all[len(all)-1].Others = more
	}
	slices.SortStableFunc(all, func(a, b checks.Finding) int {
		return trueFirst(a.Outcome != checks.Measured, b.Outcome != checks.Measured)
	})
	return all
}

// hash lets one inline style or script, and no other, through the page's content security policy.
func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
