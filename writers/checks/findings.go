package checks

import (
	"path"

	"kernlens/internal/schema"
)

// Finding is a row of the findings table: the first or largest of its kind, whose name is the Verdict.
// Advice, which sets no exit code, has the outcome Measured.
type Finding struct {
	Check
	// Others counts the rest of its kind.
	Others int
}

func newFinding(p *schema.Priority) Finding {
	c := Check{Outcome: Measured, Verdict: string(p.Kind), Name: p.Subject, Folder: path.Dir(p.Source), Source: p.Source, Message: p.Message}
	if p.Kind.IsIncomplete() {
		c.Outcome = Incomplete
	} else if p.Fails {
		c.Outcome = Failed
	}
	return Finding{c, int(p.Others)}
}
