package textreport

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/schema"
)

func (r *Report) writeVerdict(p *page) {
	s := r.run.Summary
	p.paragraph(0, r.headline())
	p.blank()
	run := []string{"Run " + r.run.Run}
	if s.Kernels > 0 {
		run = append(run, counted(s.Kernels, "recorded kernel"))
	}
	run = append(run, r.subjects()...)
	for _, label := range r.run.Labels {
		run = append(run, label.Key+"="+label.Value)
	}
	p.paragraph(0, strings.Join(run, ", "))
	if r.total > 0 {
		p.paragraph(2, fmt.Sprintf("Verdicts: %s diverged, %s not_comparable, %s within_tolerance, %s identical, %s not_replayed",
			number(s.Diverged), number(s.NotComparable), number(s.WithinTolerance), number(s.Identical), number(s.NotReplayed)))
	}
	p.paragraph(2, fmt.Sprintf("Files: %s read, %s skipped, %s failed", number(s.FilesRead), number(s.FilesSkipped), number(s.FilesFailed)))
	for _, build := range slices.Sorted(maps.Keys(r.otherBuilds)) {
		p.paragraph(2, "Replayed with the code of "+build+": "+number(r.otherBuilds[build]))
	}
	for _, caveat := range []struct {
		n    int
		text string
	}{
		{r.idle, "Matches that prove nothing, as the kernel changed nothing: "},
		{r.assumed, "Passes that assume one type throughout a buffer: "},
		{r.unequalInputs, "Kernels that start from different data: "},
		{r.ignoring, "Kernels with bytes left out, where the inputs already differ and neither side wrote: "},
	} {
		if caveat.n > 0 {
			p.paragraph(2, caveat.text+number(caveat.n))
		}
	}
	for _, e := range r.firstDifferences {
		text := fmt.Sprintf("First kernel whose inputs match and whose outputs do not: %s (%s)", e.title(), e.Verdict)
		if e.InputDifferences != "" {
			text += ". Its inputs do differ in structs that may hold pointers or padding: " + e.inputDifferences()
		}
		p.paragraph(2, text)
	}
}

// OtherBuild describes the code that was replayed in place of the recorded code, if any was.
func OtherBuild(code schema.ReplayedCode) string {
	if code.ReplayProducer == "" {
		return code.ReplayImage
	}
	return code.ReplayImage + ", built by " + code.ReplayProducer
}

func (r *Report) headline() string {
	s := r.run.Summary
	if r.total > 0 && s.NotReplayed == int64(r.total) && s.ExitCode == schema.ExitFine && len(r.subjects()) == 0 {
		return "NOTHING COMPARED: " + counted(s.NotReplayed, "kernel") + " recorded and not replayed"
	}
	var parts []string
	add := func(n int64, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	passed, of := s.Identical+s.WithinTolerance, " of "+counted(r.total, "comparison")
	add(s.Diverged, number(s.Diverged)+of+" diverged")
	add(s.BelowMinimum, counted(s.BelowMinimum, "kernel")+" below the minimum efficiency")
	add(s.OverLimit, counted(s.OverLimit, "kernel")+" over the argument limit")
	if s.ExitCode != schema.ExitCheckFailed {
		add(int64(r.total), number(passed)+of+" matched")
		add(s.WithinTolerance, number(s.WithinTolerance)+" within tolerance")
		add(s.MeetsMinimum, counted(s.MeetsMinimum, "kernel")+" at or above the minimum efficiency")
		add(s.WithinLimit, counted(s.WithinLimit, "kernel")+" within the argument limit")
	}
	add(s.NotComparable, number(s.NotComparable)+" not comparable")
	add(s.NotReplayed, number(s.NotReplayed)+" not replayed")
	add(s.NotMeasured+s.Unproven, counted(s.NotMeasured+s.Unproven, "kernel")+" not shown to meet the minimum efficiency")
	add(s.LimitUnknown, counted(s.LimitUnknown, "kernel")+" not shown to be within the argument limit")
	if len(parts) == 0 {
		parts = r.subjects()
	}
	add(s.KnownFailures, counted(s.KnownFailures, "known failure"))
	add(s.FilesFailed, counted(s.FilesFailed, "file")+" failed")
	if len(parts) == 0 {
		return "NOTHING MEASURED: no kernel, event or region in " + counted(s.FilesRead, "file") + " read"
	}
	return headlineWord(s) + ": " + strings.Join(parts, ", ")
}

func headlineWord(s schema.Summary) string {
	switch {
	case s.ExitCode == schema.ExitCheckFailed:
		return "FAIL"
	case s.ExitCode == schema.ExitIncomplete:
		return "INCOMPLETE"
	case s.KnownFailures > 0:
		return "NO NEW FAILURE"
	case s.Identical+s.WithinTolerance+s.MeetsMinimum+s.WithinLimit == 0:
		return "MEASURED"
	case s.NotReplayed+s.Unproven+s.LimitUnknown > 0:
		return "PARTLY VERIFIED"
	}
	return "PASS"
}

func (e *entry) name() string { return cmp.Or(e.KernelKey, path.Base(e.Source)) }

func (e *entry) title() string { return inFolder(e.name(), e.Source) }

func inFolder(name, source string) string {
	if folder := path.Dir(source); folder != "." {
		return name + " in " + folder
	}
	return name
}

func (r *Report) writeKernels(p *page) {
	if r.run.Kernels == 0 {
		return
	}
	listed := r.entries
	if r.total > r.limits.listed {
		listed = slices.DeleteFunc(slices.Clone(listed), func(e *entry) bool { return !e.notable })
	}
	const nameWidth, verdictWidth, noteWidth = 33, 16, 21
	row := func(ordinal, name, verdict, time, launches, note string) {
		p.line(0, strings.Join([]string{
			right(ordinal, 5), left(name, nameWidth), left(verdict, verdictWidth), right(time, 7), right(launches, 8), left(note, noteWidth),
		}, "  "))
	}
	p.blank()
	p.line(0, "KERNELS, in recording order where it is known")
	if len(listed) > 0 {
		row("#", "kernel", "verdict", "time", "launches", "note")
	}
	folder := "."
	for _, e := range listed {
		if next := path.Dir(e.Source); next != folder {
			folder = next
			p.paragraph(2, folder+"/")
		}
		row(known(e.launch.Ordinal, number), e.name(), string(e.Verdict), known(e.launch.TimeNS, duration),
			known(e.launch.Occurrences, compactCount), e.note())
	}
	leftOut(p, 2, r.total-len(listed), "comparison")
}

// compactCount fits eight columns.
func compactCount(n int64) string {
	if n >= 1e8 {
		return strconv.FormatFloat(float64(n), 'e', 2, 64)
	}
	return strconv.FormatInt(n, 10)
}

func (e *entry) note() string {
	switch {
	case e.KnownFailure && e.Verdict.Fails():
		return "known failure"
	case e.KnownFailure && e.Verdict != schema.NotReplayed:
		return "known failure is gone"
	case e.ReplayTeams.Valid:
		return fmt.Sprintf("at %s x %s", counted(e.ReplayTeams.V, "team"), known(e.ReplayThreads, number))
	case e.InputsMatch.Valid && !e.InputsMatch.V:
		return "inputs already differ"
	case e.AssumesType:
		return "assumes one type"
	case changedNothing(&e.Divergence):
		return "changed nothing"
	case e.LeadingPadding.V > 0:
		return "padding dropped"
	case len(e.buffers) > 0:
		return "in " + e.worstFirst()[0].Buffer.Buffer + strings.Repeat(", ...", min(len(e.buffers)-1, 1))
	case e.DifferingBytes.V > 0:
		return "in " + counted(e.DifferingBytes.V, "byte")
	case e.Verdict == schema.NotReplayed && e.RecordSnapshot == "":
		return "no record output"
	}
	return ""
}

func leftOut(p *page, indent, n int, noun string) {
	if n > 0 {
		p.paragraph(indent, fmt.Sprintf("Left out: %s. The tables and `kernlens report --all` have them.", counted(n, noun)))
	}
}

func (r *Report) writeProblems(p *page) {
	lines, omitted := r.Problems()
	if len(lines) == 0 {
		return
	}
	p.blank()
	p.line(0, "PROBLEMS")
	for _, line := range lines {
		p.paragraph(2, line)
	}
	leftOut(p, 2, omitted, "problem")
}

// Problems returns the first errors and warnings as printable lines, and how many more there are.
func (r *Report) Problems() (lines []string, omitted int) {
	for _, d := range slices.Concat(r.diagnostics[schema.Error], r.diagnostics[schema.Warning]) {
		place := d.Source
		if d.Line.Valid {
			place += ":" + strconv.FormatInt(d.Line.V, 10)
		} else if d.ByteOffset.Valid {
			place += ": byte " + strconv.FormatInt(d.ByteOffset.V, 10)
		}
		lines = append(lines, Printable(strings.TrimPrefix(fmt.Sprintf("%s: %s: %s", place, d.Severity, d.Message), ": ")))
	}
	return lines, max(int(r.run.Errors+r.run.Warnings)-len(lines), 0)
}
