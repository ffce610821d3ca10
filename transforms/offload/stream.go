package offload

import (
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// source is a kind of line. Where several describe one operation, the lowest has the say.
type source uint8

const (
	fromCallbacks source = iota
	fromRecords
	fromInfo
	sources
)

var formatNames = [sources]string{"ompt-log", "trace-records", "info-log"}

// FormatName names a log by its kinds of line.
func FormatName(callbacks, records, info bool) string {
	var names []string
	for from, present := range [sources]bool{callbacks, records, info} {
		if present {
			names = append(names, formatNames[from])
		}
	}
	return strings.Join(names, "+")
}

// IsFormatName reports whether [FormatName] gave the name.
func IsFormatName(name string) bool {
	first, _, _ := strings.Cut(name, "+")
	return slices.Contains(formatNames[:], first)
}

type sourceSet uint8

func (s sourceSet) has(from source) bool { return s&(1<<from) != 0 }
func (s *sourceSet) add(from source)     { *s |= 1 << from }

// tally counts the lines that have one fault.
type tally struct {
	count, firstLine int64
	kind             schema.EventKind
}

func (t *tally) add(line int64, kind schema.EventKind) {
	if t.count++; t.count == 1 || line < t.firstLine {
		t.firstLine, t.kind = line, kind
	}
}

// stream is the lines of one rank, which may be of several runs, one after another.
type stream struct {
	log    *Log
	label  table.Null[int64]
	origin schema.Origin
	seen   sourceSet

	pairers [fromInfo]*pairer
	devices devices
	info    infoFollower
	joiner  joiner
	bill    bill

	// process counts the restarts that have left the queue, and restarts those that have entered it.
	process, restarts int64
	events            int64

	damaged                                       bool
	unfinished, unbegun, tangled, tooLate, killed tally
}

func newStream(l *Log, rank table.Null[int64]) *stream {
	s := &stream{log: l, label: rank, origin: l.origin}
	if rank.Valid {
		s.origin.Rank = rank
	}
	for from := range s.pairers {
		s.pairers[from] = &pairer{stream: s, source: source(from)}
	}
	s.info.stream, s.joiner.stream, s.bill.stream = s, s, s
	return s
}

// accepts reports whether lines of a kind can still be used: events that have left cannot be joined to better ones.
func (s *stream) accepts(from source, line int64) bool {
	if s.seen.has(from) {
		return true
	}
	if s.events > 0 && from < s.joiner.lead() {
		s.tooLate.add(line, "")
		return false
	}
	s.seen.add(from)
	s.joiner.meet(from)
	return true
}

func (s *stream) begin(from source, kind schema.EventKind, line int64) *event {
	e := s.log.push(s)
	e.source, e.Kind, e.Line = from, kind, line
	return e
}

func (s *stream) addCallback(line *schema.CallbackLine) {
	switch {
	case line.Kind == schema.DeviceStarts:
		if s.devices.started[line.Device] {
			s.restart()
		}
		s.devices.start(line.Device, line.Line)
		s.devices.mustStop = line.Opens
	case line.Kind == schema.DeviceStops:
		if !s.devices.stop(line.Device) {
			s.tangled.add(line.Line, "")
		}
	case line.Traced && s.accepts(fromRecords, max(line.Line, line.EndLine)):
		s.pairers[fromRecords].add(line)
	case !line.Traced && s.accepts(fromCallbacks, max(line.Line, line.EndLine)):
		s.pairers[fromCallbacks].add(line)
	}
}

// restart ends one process and starts the next.
func (s *stream) restart() {
	s.abandon()
	if s.pairers[fromCallbacks].used || s.pairers[fromRecords].used {
		s.restarts++
		s.log.push(s).restart = true
	}
	for _, p := range s.pairers {
		*p = pairer{stream: s, source: p.source}
	}
	s.devices = devices{host: s.devices.host}
}

func (s *stream) abandon() {
	for _, p := range s.pairers {
		p.abandon()
	}
	if t := s.devices.neverStopped(); t.count > 0 && s.devices.mustStop {
		s.killed.add(t.firstLine, "")
	}
}

// showsAll reports whether the log has lines for every kind of operation. LIBOMPTARGET_INFO is a mask.
func (s *stream) showsAll() bool {
	return s.seen.has(fromCallbacks) || s.seen.has(fromRecords) || !s.seen.has(fromInfo)
}

func (s *stream) showsKernels() bool {
	return s.showsAll() || s.info.showsRegions || s.info.showsLaunches
}

// isRecordingLog reports whether the log was made for the recordings beside it, which have no use for callbacks.
func (s *stream) isRecordingLog() bool { return s.log.besideRecordings && s.seen&^(1<<fromInfo) == 0 }

func (s *stream) complete() bool {
	return !s.damaged && s.unfinished.count+s.unbegun.count+s.tangled.count+s.tooLate.count+s.killed.count == 0 && !s.joiner.unrelated()
}

func (s *stream) problems() (problems []schema.Problem) {
	report := func(severity schema.Severity, t tally, message string) {
		if t.count == 0 {
			return
		}
		// What a recording's log lacks is for the divergence verdicts to judge.
		if s.isRecordingLog() {
			severity = schema.Warning
		}
		if s.label.Valid {
			message = fmt.Sprintf("rank %d: %s", s.label.V, message)
		}
		problems = append(problems, schema.Problem{Severity: severity, Message: message, Line: table.Some(t.firstLine)})
	}
	report(schema.Error, s.tangled, "several processes wrote this log at once, so their memory and waste cannot be told apart; "+
		"give each its own file, or label the lines with srun --label or mpirun --tag-output")
	if s.tangled.count == 0 {
		report(schema.Error, s.unfinished, s.unfinished.describe("never ends")+": the program stopped in it, or the log is cut")
		report(schema.Error, s.unbegun, s.unbegun.describe("never began")+": the log lacks some lines")
	}
	if s.unfinished.count == 0 {
		report(schema.Error, s.killed, "the run that starts here never exits: the program crashed or was killed, or the log is cut")
	}
	if s.complete() {
		report(schema.Warning, s.devices.neverStopped(), "the device that starts here never stops, so the program may have been killed or the log cut; "+
			"if so, the figures cover only a part of the run")
	}
	report(schema.Error, s.tooLate, "a second kind of line starts here, too far from the first to be joined, and is left out; give each kind its own file")
	if s.joiner.unrelated() {
		report(schema.Error, s.joiner.surplus, "lines of two kinds agree on no address, so they are of different runs, "+
			"and the places and launches are not to be trusted; give each run its own file")
		return problems
	}
	report(schema.Warning, s.joiner.surplus, fmt.Sprintf("lines of two kinds do not agree on %d operations, which are counted once; "+
		"they may be of different runs, or too far apart", s.joiner.surplus.count))
	return problems
}

func (t tally) describe(fault string) string {
	noun := " operation "
	if t.kind.IsRegion() {
		noun = " region "
	}
	if t.count == 1 {
		return "this " + string(t.kind) + noun + fault
	}
	return fmt.Sprintf("this %s%s%s (one of %d such events)", t.kind, noun, fault, t.count)
}

// devices tells a process's devices from its host.
type devices struct {
	started, stopped map[int64]bool
	host             table.Null[int64]
	firstLine        int64
	// mustStop is set if the tool logs a stop whenever the program exits.
	mustStop bool
}

func (d *devices) start(device, line int64) {
	if d.started == nil {
		d.started, d.firstLine = map[int64]bool{}, line
	}
	d.started[device] = true
	delete(d.stopped, device)
}

// stop reports whether this is the device's first stop.
func (d *devices) stop(device int64) bool {
	if d.stopped == nil {
		d.stopped = map[int64]bool{}
	}
	first := !d.stopped[device] || !d.started[device]
	d.stopped[device] = true
	return first
}

// neverStopped is all that shows a log to be cut between two regions.
func (d *devices) neverStopped() (t tally) {
	if len(d.started) > 0 && len(d.stopped) == 0 {
		t.add(d.firstLine, "")
	}
	return t
}

// isDevice judges the far side of a copy. Until an allocation names the host, only an Init line shows a device.
func (d *devices) isDevice(number int64) bool {
	if d.host.Valid {
		return number >= 0 && number != d.host.V
	}
	return d.started[number]
}
