// Package textreport renders the stored tables as text for people.
//
// A report keeps only the rows that it will print, so its memory does not grow
// with the run. It gives the same text whether tables arrive interleaved, as
// during a run, or one after another, as from a result folder.
package textreport

import (
	"io"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
)

// limits bound each part of a report.
type limits struct {
	listed      int // comparisons; past it, only those that need attention
	detailed    int // comparisons of each verdict, or things that a section explains
	buffers     int // differing buffers of each verdict in a comparison
	elements    int // rows under one thing that is explained
	counted     int // rows in a section's ranking
	diagnostics int // of each severity
}

// Report gathers batches of the tables in [schema.Stored].
type Report struct {
	limits   limits
	run      schema.Run
	sections []section
	digest   digest

	entries  []*entry
	bySource map[string][]*entry
	seen     map[class]int
	total    int
	// described counts the entries that have met their launch.
	described int

	anyDetail                              bool
	idle, assumed, unequalInputs, ignoring int
	otherBuilds                            map[string]int // comparisons by the build that was replayed
	firstDifferences                       []*entry
	diagnostics                            map[schema.Severity][]schema.Diagnostic
}

// class keeps known failures from crowding out new ones.
type class struct {
	verdict schema.Verdict
	known   bool
}

// entry is one comparison that may be printed.
type entry struct {
	schema.Divergence
	launch             schema.Launch
	notable, detailed  bool
	buffers            []*buffer
	buffersWithVerdict map[schema.Verdict]int
}

type buffer struct {
	schema.Buffer
	worst []schema.WorstElement
}

// New returns an empty report; a complete one leaves nothing out.
func New(complete bool) *Report {
	l := limits{listed: 100, detailed: 10, buffers: 5, elements: 5, counted: 20, diagnostics: 20}
	if complete {
		l = limits{math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt}
	}
	return &Report{
		limits: l, sections: newSections(l), digest: digest{limit: l.detailed},
		bySource: map[string][]*entry{}, seen: map[class]int{}, otherBuilds: map[string]int{},
		diagnostics: map[schema.Severity][]schema.Diagnostic{},
	}
}

// Tables names the tables that a report reads.
func Tables() []string {
	names := []string{schema.Divergences.Name, schema.Launches.Name, schema.Buffers.Name, schema.WorstElements.Name}
	for _, s := range newSections(limits{}) {
		names = append(names, slices.DeleteFunc(s.tables(), func(name string) bool { return slices.Contains(names, name) })...)
	}
	return append(names, schema.Kernels.Name, schema.Priorities.Name, schema.Diagnostics.Name, schema.Runs.Name)
}

// Add takes in one batch.
func (r *Report) Add(record arrow.Record) {
	divergences := schema.Divergences.Match(record).Rows()
	for i := range divergences {
		r.addDivergence(&divergences[i])
	}
	if r.described < len(r.entries) {
		for _, launch := range schema.Launches.Match(record).Rows() {
			for _, e := range r.bySource[launch.Source] {
				e.launch = launch
				r.described++
			}
		}
	}
	if r.anyDetail {
		buffers := schema.Buffers.Match(record).Rows()
		for i := range buffers {
			r.addBuffer(&buffers[i])
		}
		for _, element := range schema.WorstElements.Match(record).Rows() {
			r.addElement(element)
		}
	}
	r.digest.add(record)
	for _, s := range r.sections {
		s.add(record)
	}
	for _, d := range schema.Diagnostics.Match(record).Rows() {
		if len(r.diagnostics[d.Severity]) < r.limits.diagnostics {
			r.diagnostics[d.Severity] = append(r.diagnostics[d.Severity], d)
		}
	}
	for _, run := range schema.Runs.Match(record).Rows() {
		r.run = run
	}
}

func (r *Report) addDivergence(d *schema.Divergence) {
	c := class{d.Verdict, d.KnownFailure && d.Verdict.Fails()}
	r.total++
	r.seen[c]++
	r.idle += count(changedNothing(d))
	r.ignoring += count(d.IgnoredBytes.V > 0)
	r.assumed += count(d.AssumesType)
	if d.ReplayImage != "" && d.Verdict != schema.NotComparable {
		r.otherBuilds[OtherBuild(d.ReplayedCode)]++
	}
	r.unequalInputs += count(d.InputsMatch.Valid && !d.InputsMatch.V)

	differs := d.Verdict.Fails() || d.Verdict == schema.WithinTolerance
	listed := r.limits.listed
	if !d.Verdict.Fails() {
		listed = r.limits.detailed
	}
	notable := differs && r.seen[c] <= listed
	isFirst := d.FirstDifference && len(r.firstDifferences) < r.limits.detailed
	if !notable && !isFirst && r.total > r.limits.listed {
		return
	}
	e := &entry{Divergence: *d, notable: notable || isFirst, detailed: differs && r.seen[c] <= r.limits.detailed || isFirst}
	r.entries, r.bySource[d.Source] = append(r.entries, e), append(r.bySource[d.Source], e)
	r.anyDetail = r.anyDetail || e.detailed
	if isFirst {
		r.firstDifferences = append(r.firstDifferences, e)
	}
}

func changedNothing(d *schema.Divergence) bool {
	return d.Verdict == schema.Identical && (d.WrittenBytes.Valid && d.WrittenBytes.V == 0 || d.ComparedBytes.V == 0)
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (r *Report) detailedEntry(c schema.Comparison) *entry {
	for _, e := range r.bySource[c.Source] {
		if e.detailed && e.Replay == c.Replay {
			return e
		}
	}
	return nil
}

func (r *Report) addBuffer(b *schema.Buffer) {
	e := r.detailedEntry(b.Comparison)
	if e == nil || b.DifferingElements.V == 0 {
		return
	}
	if e.buffersWithVerdict == nil {
		e.buffersWithVerdict = map[schema.Verdict]int{}
	}
	if e.buffersWithVerdict[b.Verdict]++; e.buffersWithVerdict[b.Verdict] <= r.limits.buffers {
		e.buffers = append(e.buffers, &buffer{Buffer: *b})
	}
}

func (r *Report) addElement(element schema.WorstElement) {
	e := r.detailedEntry(element.Comparison)
	if e == nil || !element.OutOfTolerance {
		return
	}
	for _, b := range e.buffers {
		if at := element.ByteOffset - b.ByteOffset; at >= 0 && at < b.Bytes && len(b.worst) < r.limits.elements {
			b.worst = append(b.worst, element)
		}
	}
}

// Write renders the report: the verdict, the kernels, and then the details.
func (r *Report) Write(w io.Writer) error {
	var p page
	r.writeVerdict(&p)
	// One analysis already leads with its worst.
	if len(r.subjects())+count(r.total > 0) > 1 {
		r.digest.write(&p)
	}
	r.writeKernels(&p)
	r.writeDetails(&p)
	for _, s := range r.sections {
		if s.subject(r.run.Summary) != "" {
			s.write(&p, r.run.Summary)
		}
	}
	r.writeProblems(&p)
	_, err := w.Write(p.Bytes())
	return err
}
