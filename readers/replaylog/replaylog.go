// Package replaylog reads the output of llvm-omp-kernel-replay, as it is or in the journal of kernlens replay.
//
// None of the tool's lines names the kernel, so a run has a descriptor only if
// a line before it, such as the echoed command, names one.
package replaylog

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

const (
	tool       = "llvm-omp-kernel-replay"
	toolPrefix = "[" + tool + "]"
	suffix     = schema.DescriptorSuffix
)

// Signatures are the words of which such a log has at least one.
var Signatures = []string{tool, suffix}

var (
	timeLine       = regexp.MustCompile(`^replay time \((\d+)\): (\d+) ns$`)
	descriptorName = regexp.MustCompile(`[\w.$-]+\.json\b`)
	launchOption   = regexp.MustCompile(`-num-(teams|threads)[= ]["']?(\d+)`)
	exitLine       = regexp.MustCompile(`(?i)\bexit(?:ed)?(?: with)?(?: exit)?[ _]?(?:status|code)?[ :=]+(-?\d+)\b`)
	pathLike       = regexp.MustCompile(`\S*[/=]\S*`)
	crashWords     = regexp.MustCompile(`(?i)\b(segmentation fault|core dumped|aborted|killed|terminated|bus error|` +
		`illegal instruction|floating point exception|timed out|stack dump|program arguments:|fatal error|llvm error|` +
		`memory access fault|command not found|sig(segv|abrt|bus|ill|fpe|kill|term))`)
)

// Log is what one file holds.
type Log struct {
	// Found reports whether the file is such a log.
	Found bool
	Runs  table.Batch[schema.ReplayRun]
}

type parser struct {
	file         string
	isDescriptor func(name string) bool
	line         int64
	runs         []schema.ReplayRun
	open         *run
	sawEnd       bool // so the log holds the tool's standard output
	journal      journal
	found        bool
	err          error
}

type run struct {
	schema.ReplayRun
	isCommand, ended, mismatched, exited bool
	// jobCrash is a crash that the launcher reported while the run was open, which may be another rank's.
	jobCrash string
}

// Read reads a log. isDescriptor says which names belong to the recordings beside it.
func Read(file string, lines *textfile.Lines, isDescriptor func(name string) bool) (Log, error) {
	all := ranks{whole: newParser(file, isDescriptor), byRank: map[int64]*parser{}}
	for lines.Next() {
		all.add(lines.Number(), lines.Bytes())
	}
	runs, err := all.end()
	return Log{Found: all.whole.found || len(runs) > 0, Runs: schema.ReplayRuns.Batch(runs)}, cmp.Or(lines.Err(), err)
}

func newParser(file string, isDescriptor func(name string) bool) *parser {
	return &parser{file: file, isDescriptor: isDescriptor, journal: journal{started: map[string]bool{}}}
}

func (p *parser) add(number int64, line []byte) {
	if p.line = number; p.journalLine(line) {
		return
	}
	if _, message, ok := bytes.Cut(line, []byte(toolPrefix)); ok {
		p.toolLine(string(bytes.TrimSpace(message)))
	} else if p.open != nil || bytes.Contains(line, []byte(suffix)) {
		p.otherLine(string(line))
	}
}

// end returns the runs. A command with nothing after it proves a crash only if other runs left their last line in the log.
func (p *parser) end(logHasEnds bool) []schema.ReplayRun {
	p.finish()
	runs := slices.DeleteFunc(p.runs, func(r schema.ReplayRun) bool { return r.Evidence == silent && !logHasEnds })
	runs = append(runs, p.journal.neverStarted()...)
	slices.SortStableFunc(runs, func(a, b schema.ReplayRun) int { return cmp.Compare(a.Line, b.Line) })
	return runs
}

const (
	silent     = "the tool printed nothing"
	unfinished = "the tool's last line is missing"
)

func (p *parser) toolLine(message string) {
	p.found = true
	lower := strings.ToLower(message)
	isTime := strings.HasPrefix(lower, "replay time")
	timed := timeLine.FindStringSubmatch(lower)
	r := p.open
	// After its end, or out of sequence, a line belongs to a further run that nothing names.
	if r == nil || r.ended || r.exited || timed != nil && timed[1] != strconv.Itoa(len(r.TimesNS)+1) {
		p.finish()
		p.start("", "", false)
		r = p.open
	}
	switch {
	case isTime:
		p.addTime(timed)
	case strings.Contains(lower, "failed to verify"):
		r.mismatched = true
	case strings.HasPrefix(lower, "error"):
		r.crash(message)
	case strings.HasPrefix(lower, "replay done") || strings.Contains(lower, "verified"):
		r.ended, p.sawEnd = true, true
	}
}

func (p *parser) addTime(match []string) {
	if match != nil {
		if ns, err := strconv.ParseInt(match[2], 10, 64); err == nil {
			p.open.TimesNS = append(p.open.TimesNS, ns)
			return
		}
	}
	p.err = cmp.Or(p.err, error(diag.AtLine(p.line, "this replay time is cut or malformed")))
}

func (p *parser) otherLine(line string) {
	// The runtime's own lines are full of users' variable names, and a row of the record report starts no run.
	if strings.Contains(line, " info: ") || strings.Contains(line, suffix+",") || isOurs(line) {
		return
	}
	crash := crashIn(line)
	names := slices.Compact(descriptorName.FindAllString(line, -1))
	isCommand := strings.Contains(line, tool)
	namesRun := len(names) > 0 && (isCommand || slices.ContainsFunc(names, p.isDescriptor))
	status := exitLine.FindStringSubmatch(line)
	if isAftermath := crash != "" || status != nil; namesRun && (!isAftermath || p.open == nil || p.open.Descriptor != names[0]) {
		p.finish()
		if len(names) == 1 {
			p.start(names[0], line, isCommand)
		}
	}
	switch r := p.open; {
	case r == nil || r.exited:
	case crash != "":
		r.crash(crash)
	case status != nil:
		r.exited = true
		if status[1] != "0" && (status[1] != "1" || !r.mismatched) {
			r.crash(fmt.Sprintf("exit status %s", status[1]))
		}
	}
}

func crashIn(line string) string {
	return strings.TrimSuffix(crashWords.FindString(pathLike.ReplaceAllString(line, "")), ":")
}

// isOurs recognises where a saved report of ours names a descriptor, as it may go on to quote a crash.
func isOurs(line string) bool {
	return strings.HasPrefix(line, "recording: ") || strings.HasPrefix(line, "kernlens: ")
}

func (p *parser) start(descriptor, line string, isCommand bool) {
	p.open = &run{ReplayRun: schema.ReplayRun{File: p.file, Line: p.line, Descriptor: descriptor}, isCommand: isCommand}
	for _, option := range launchOption.FindAllStringSubmatch(line, -1) {
		n, err := strconv.ParseInt(option[2], 10, 64)
		size := &p.open.Teams
		if option[1] == "threads" {
			size = &p.open.Threads
		}
		// To the tool, 0 means as recorded.
		*size = table.If(err == nil && n > 0, n)
	}
}

func (r *run) crash(evidence string) { r.Evidence = cmp.Or(r.Evidence, evidence) }

func (p *parser) finish() {
	r := p.open
	if p.open = nil; r == nil {
		return
	}
	switch {
	case r.Evidence != "":
	case p.journal.running && !r.ended:
		r.Evidence = notEnded
	case p.journal.running:
		r.Outcome = schema.Saved
	case r.mismatched:
		r.Outcome = schema.Mismatched
	case r.ended || r.exited:
		r.Outcome = schema.Finished
	case r.jobCrash != "":
		r.Evidence = r.jobCrash
	case len(r.TimesNS) > 0:
		r.Evidence = unfinished
	case r.isCommand:
		r.Evidence = silent
	default:
		return
	}
	if r.Evidence != "" {
		r.Outcome = schema.Crashed
	}
	p.journal.running = false
	p.runs = append(p.runs, r.ReplayRun)
}
