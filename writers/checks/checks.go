// Package checks lists what a run checked and how each check came out. The
// JUnit, Markdown and HTML reports all draw on it, so that they agree with one
// another and with the exit code.
package checks

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/textreport"
)

// Outcome is what a check means for the run, from the most urgent to the least.
type Outcome int

// The outcomes.
const (
	Failed     Outcome = iota // exits 1
	Incomplete                // exits 3
	Known                     // would be one of those, but for the settings
	Unverified                // proves nothing either way
	Passed
	Measured // a figure that is held to nothing, and so is no check
)

// Outcomes lists those that a check can have.
var Outcomes = []Outcome{Failed, Incomplete, Known, Unverified, Passed}

func (o Outcome) String() string {
	return [...]string{"failed", "incomplete", "known failure", "not verified", "passed", "measured"}[o]
}

// unlessKnown keeps a known failure out of the exit code.
func (o Outcome) unlessKnown(known bool) Outcome {
	if known && o < Known {
		return Known
	}
	return o
}

// Check is one kernel, log or file, held to one rule. Its text is as the tables have it, unescaped.
type Check struct {
	// Kind is the rule: replay, a metric of compare, and so on.
	Kind    string
	Outcome Outcome
	// Verdict is the table's own word for the outcome.
	Verdict string
	// Name and Folder survive a rebuild; Source may not.
	Name, Folder, Source string
	// Message is one line, and Detail several. Either may be empty.
	Message, Detail string
}

// Summary is the verdict and the message.
func (c *Check) Summary() string {
	if c.Message == "" {
		return c.Verdict
	}
	return c.Verdict + ": " + c.Message
}

// Report is a result as CI sees it.
type Report struct {
	Run schema.Run
	// Text is the text report, which opens with Headline and Overview.
	Text, Headline, Overview string
	// Checks are in the order of the tables.
	Checks []Check
	// Findings are what to act on first, in that order.
	Findings []Finding

	explainer textreport.Explainer
}

// explained is how many comparisons of each verdict get paragraphs of detail.
const explained = 500

// Read makes the checks from a result's tables and its text report.
func Read(source *table.Source, text string) (*Report, error) {
	runs := slices.Collect(schema.Runs.From(source))
	if len(runs) == 0 {
		return nil, cmp.Or(source.Err(), errors.New("the result has no row in runs, and so no verdict"))
	}
	r := &Report{Run: *runs[0], Text: text}
	r.Headline, r.Overview = textreport.Opening(text)
	if r.Run.Diverged+r.Run.NotComparable+r.Run.WithinTolerance > 0 {
		r.explainer = textreport.NewExplainer(source, explained)
	}
	add(r, source, schema.Divergences, r.Replay)
	add(r, source, schema.Efficiencies, Lanes)
	add(r, source, schema.DeadArguments, Arguments)
	add(r, source, schema.Changes, Change)
	for p := range schema.Priorities.From(source) {
		r.Findings = append(r.Findings, newFinding(p))
	}
	r.addInputs(source)
	r.addRun()
	return r, source.Err()
}

func add[Row any](r *Report, source *table.Source, t *table.Table[Row], check func(*Row) Check) {
	for row := range t.From(source) {
		if c := check(row); c.Outcome != Measured {
			r.Checks = append(r.Checks, c)
		}
	}
}

// addInputs has a check for each file with errors.
func (r *Report) addInputs(source *table.Source) {
	const detailed = 20
	places := map[string]int{}
	for d := range schema.Diagnostics.From(source) {
		if d.Severity != schema.Error {
			continue
		}
		at, seen := places[d.Source]
		if !seen {
			at, places[d.Source] = len(r.Checks), len(r.Checks)
			r.Checks = append(r.Checks, Check{
				Kind: "input", Outcome: Incomplete, Verdict: string(schema.Failed), Name: cmp.Or(d.Source, "."), Source: d.Source, Message: problem(d),
			})
		}
		switch c := &r.Checks[at]; {
		case strings.Count(c.Detail, "\n") < detailed:
			c.Detail += textreport.Printable(problem(d)) + "\n"
		case strings.HasSuffix(c.Detail, "\n"):
			c.Detail += "The diagnostics table has more."
		}
	}
}

const wholeRun = "run"

// addRun stands for the whole run where no check explains its exit code, as in
// a later release's result, or where there is no check, which CI servers take for a fault.
func (r *Report) addRun() {
	outcome := r.Outcome()
	if len(r.Checks) > 0 && (outcome > Incomplete || r.Count(outcome) > 0) {
		return
	}
	verdict, message, _ := strings.Cut(r.Headline, ": ")
	r.Checks = append(r.Checks, Check{Kind: wholeRun, Outcome: outcome, Verdict: verdict, Name: "run", Message: message})
}

// MarkShard keeps one part of a run from passing for the whole.
func (r *Report) MarkShard(shard string) {
	r.Headline, r.Run.Run = "SHARD "+shard+": "+r.Headline, r.Run.Run+" (shard "+shard+")"
	r.Checks = append(r.Checks, Check{Kind: wholeRun, Outcome: Unverified, Verdict: "shard", Name: "the other shards", Message: "merge them to judge the run"})
}

// Outcome is that of the whole run. It is Passed only if every check passed.
func (r *Report) Outcome() Outcome {
	switch {
	case r.Run.ExitCode == schema.ExitIncomplete:
		return Incomplete
	case r.Run.ExitCode != schema.ExitFine:
		return Failed
	case r.Count(Known) > 0:
		return Known
	case len(r.Checks) == 0 || r.Count(Passed) < len(r.Checks):
		return Unverified
	}
	return Passed
}

// Count returns how many checks had an outcome.
func (r *Report) Count(outcome Outcome) (n int) {
	for i := range r.Checks {
		if r.Checks[i].Outcome == outcome {
			n++
		}
	}
	return n
}

// Group is the checks of one kind.
type Group struct {
	Kind   string
	Checks []*Check
	Counts [Measured]int
}

// Groups divides the checks by kind, in order of appearance.
func (r *Report) Groups() []Group {
	var groups []Group
	for i := range r.Checks {
		c := &r.Checks[i]
		at := slices.IndexFunc(groups, func(g Group) bool { return g.Kind == c.Kind })
		if at < 0 {
			at, groups = len(groups), append(groups, Group{Kind: c.Kind})
		}
		groups[at].Checks = append(groups[at].Checks, c)
		groups[at].Counts[c.Outcome]++
	}
	return groups
}

// Tally is the groups as a summary shows them. It is empty if nothing was checked.
// Of a long list, the groups that passed whole become one.
func (r *Report) Tally() []Group {
	const short = 6
	groups := slices.DeleteFunc(r.Groups(), func(g Group) bool { return g.Kind == wholeRun })
	if len(groups) <= short {
		return groups
	}
	others := Group{Kind: "the others"}
	groups = slices.DeleteFunc(groups, func(g Group) bool {
		if g.Counts[Passed] < len(g.Checks) {
			return false
		}
		others.Counts[Passed] += g.Counts[Passed]
		return true
	})
	if len(groups) == 0 {
		others.Kind = "all"
	}
	if others.Counts[Passed] > 0 {
		groups = append(groups, others)
	}
	return groups
}

// Urgent returns the first checks that are wanted, the worst first, and how many more there are.
func (r *Report) Urgent(limit int, wanted func(*Check) bool) (first []*Check, more int) {
	for _, outcome := range Outcomes {
		for i := range r.Checks {
			switch c := &r.Checks[i]; {
			case c.Outcome != outcome || !wanted(c):
			case len(first) < limit:
				first = append(first, c)
			default:
				more++
			}
		}
	}
	return first, more
}
