// Package trace writes offload events as Trace Event JSON, which Perfetto opens.
//
// Each device of each run is a process of the trace, and each host thread a
// track in it. Events with no time are drawn apart, against the log's line numbers.
package trace

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// run is one process of a log.
type run struct {
	schema.Origin
	process int64
}

// Survey is what must be known of the logs before their first event is written.
type Survey struct {
	wanted pattern.Pattern
	logs   map[schema.Origin]schema.EventLog
	starts map[run]int64
	rows   []schema.Event
}

// NewSurvey starts a survey of the logs whose source matches.
func NewSurvey(wanted pattern.Pattern) *Survey {
	return &Survey{wanted: wanted, logs: map[schema.Origin]schema.EventLog{}, starts: map[run]int64{}}
}

// Add takes in rows of event_logs and events.
func (s *Survey) Add(record arrow.Record) error {
	for _, log := range schema.EventLogs.Match(record).Rows() {
		if log.Events > 0 && s.wanted.Match(log.Source) {
			s.logs[log.Origin] = log
		}
	}
	s.rows = schema.Events.Match(record).RowsInto(s.rows)
	for i := range s.rows {
		if e := &s.rows[i]; e.BeginNS.Valid {
			if start, known := s.starts[run{e.Origin, e.Process}]; !known || e.BeginNS.V < start {
				s.starts[run{e.Origin, e.Process}] = e.BeginNS.V
			}
		}
	}
	return nil
}

// Empty reports whether no wanted log has an event.
func (s *Survey) Empty() bool { return len(s.logs) == 0 }

// groupKey identifies a process of the trace.
type groupKey struct {
	run
	device table.Null[int64]
	timed  bool
}

type group struct {
	id      int64
	start   int64
	threads map[table.Null[int64]]lanes
}

// Writer writes one trace, an event to a line.
type Writer struct {
	out    *bufio.Writer
	survey *Survey
	groups map[groupKey]*group
	// ids counts groups and tracks together, since viewers take a tid to be unique in the trace.
	ids   int64
	entry entry
}

// NewWriter starts a trace of the surveyed logs.
func NewWriter(w io.Writer, survey *Survey) *Writer {
	return &Writer{out: bufio.NewWriterSize(w, 64<<10), survey: survey, groups: map[groupKey]*group{}, entry: entry(`{"displayTimeUnit":"ns","traceEvents":[`)}
}

// Write adds rows of events.
func (w *Writer) Write(record arrow.Record) error {
	rows := schema.Events.Match(record).RowsInto(w.survey.rows)
	w.survey.rows = rows
	for i := range rows {
		if g := w.groupOf(&rows[i]); g != nil {
			w.add(g, &rows[i])
		}
		if _, err := w.out.Write(w.entry); err != nil {
			return err
		}
		w.entry = w.entry[:0]
	}
	return nil
}

// Close ends the trace.
func (w *Writer) Close() error {
	if _, err := w.out.Write(append(w.entry, "\n]}\n"...)); err != nil {
		return err
	}
	return w.out.Flush()
}

// groupOf returns nil for an event of a log that is not wanted.
func (w *Writer) groupOf(e *schema.Event) *group {
	key := groupKey{run{e.Origin, e.Process}, e.Device, e.BeginNS.Valid}
	if g := w.groups[key]; g != nil {
		return g
	}
	log, wanted := w.survey.logs[e.Origin]
	if !wanted {
		return nil
	}
	if w.ids++; w.ids > 1 {
		w.entry = append(w.entry, ',')
	}
	g := &group{id: w.ids, start: w.survey.starts[key.run], threads: map[table.Null[int64]]lanes{}}
	w.groups[key] = g
	w.entry.name("process_name", g.id, g.id, groupName(key, log))
	return g
}

func groupName(key groupKey, log schema.EventLog) string {
	name := log.Source
	if log.Rank.Valid {
		name += fmt.Sprintf(", rank %d", log.Rank.V)
	}
	if log.Processes > 1 {
		name += fmt.Sprintf(", process %d", key.process)
	}
	name += ", " + numbered("device", key.device)
	if !log.Complete {
		name += " (INCOMPLETE)"
	}
	if !key.timed {
		name += " (no times: 1 us is one line of the log)"
	}
	return name
}

func numbered(noun string, n table.Null[int64]) string {
	if !n.Valid {
		return "unknown " + noun
	}
	return noun + " " + strconv.FormatInt(n.V, 10)
}

const nsPerLine = 1000

// spanOf also returns the phase that draws the event: a slice, a slice with no end, or an instant.
func (g *group) spanOf(e *schema.Event) (s span, phase string) {
	s, phase = span{e.BeginNS.V - g.start, e.BeginNS.V - g.start + e.DurationNS.V, e.Kind.IsRegion(), e.RegionID.V}, "X"
	if !e.BeginNS.Valid {
		s.begin, s.end = e.Line*nsPerLine, (max(e.Line, e.EndLine.V)+1)*nsPerLine
	}
	switch {
	case e.Unfinished:
		s.end, phase = math.MaxInt64, "B"
	case e.BeginNS.Valid && !e.DurationNS.Valid:
		phase = "i"
	}
	return s, phase
}

func (w *Writer) add(g *group, e *schema.Event) {
	s, phase := g.spanOf(e)
	tracks := g.threads[e.Thread]
	track := tracks.find(s)
	if track == nil {
		name := numbered("thread", e.Thread)
		if len(tracks) > 0 {
			name += fmt.Sprintf(" (overlap %d)", len(tracks))
		}
		w.ids++
		track = &lane{id: w.ids}
		g.threads[e.Thread] = append(tracks, track)
		w.entry = append(w.entry, ',')
		w.entry.name("thread_name", g.id, track.id, name)
	}
	track.put(s)
	w.entry = append(w.entry, ',')
	w.entry.event(e, phase, g.id, track.id, s)
}

func title(e *schema.Event) string {
	detail := e.Variable
	if e.Kind.IsRegion() || e.Kind == schema.LaunchEvent {
		detail = cmp.Or(e.KernelKey, e.Place)
	}
	if detail == "" {
		return string(e.Kind)
	}
	return string(e.Kind) + " " + detail
}
