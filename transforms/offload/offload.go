// Package offload turns the lines of an offload log into a timeline and a bill.
//
// Each kind of line is first made into events on its own (callbacks.go,
// info.go). They wait in one queue until they have ended and, where a log has
// several kinds, have met their twins (join.go). As they leave it they are
// billed (bill.go, memory.go), searched for waste (waste.go) and emitted.
// Memory grows with distinct addresses and payloads, and not with events.
package offload

import (
	"cmp"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/launcher"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

const (
	// window is how many events may wait for an end or a twin.
	window = 1 << 15
	// shortWindow lets later lines settle the device of a torn one.
	shortWindow = 256
	batchRows   = 1024
)

// event is a row in the making.
type event struct {
	schema.Event
	stream *stream
	source source
	// open is set until its end is seen, or given up.
	open bool
	// parked is set if it left the queue while open. Its row follows when it ends.
	parked bool
	// restart marks no event, but the place where another process starts.
	restart bool
	// inKernel is set if it is known to belong to a kernel region, wherever that ends.
	inKernel bool
	slot     uint64
	twins
}

// Log follows one log file.
type Log struct {
	origin           schema.Origin
	besideRecordings bool
	streams          map[table.Null[int64]]*stream
	recent           *stream

	queue  []*event
	head   int
	spare  []*event
	parked int
	// mixed is set once some stream has lines of several kinds.
	mixed, started bool
	tooManyRanks   bool

	callbacks []schema.CallbackLine
	info      []schema.InfoLine
	rows      []schema.Event
	records   []arrow.Record
}

// NewLog starts a log.
func NewLog(origin schema.Origin, besideRecordings bool) *Log {
	return &Log{origin: origin, besideRecordings: besideRecordings, streams: map[table.Null[int64]]*stream{}}
}

// Add takes in the log's next lines, and returns the events that are ready.
func (l *Log) Add(lines schema.OffloadLines) []arrow.Record {
	l.callbacks, l.info = lines.Callbacks.RowsInto(l.callbacks), lines.Info.RowsInto(l.info)
	for callbacks, info := l.callbacks, l.info; len(callbacks)+len(info) > 0; l.drain() {
		if len(info) == 0 || len(callbacks) > 0 && cmp.Or(callbacks[0].Line, callbacks[0].EndLine) < info[0].Line {
			if s := l.streamOf(callbacks[0].Rank); s != nil {
				s.addCallback(&callbacks[0])
			}
			callbacks = callbacks[1:]
		} else {
			if s := l.streamOf(info[0].Rank); s != nil {
				s.info.add(&info[0])
			}
			info = info[1:]
		}
	}
	return l.takeRecords()
}

// End returns the remaining rows of every table, and what is wrong with the log.
// Damaged says that some of its lines could not be read.
func (l *Log) End(damaged bool) ([]arrow.Record, []schema.Problem) {
	if len(l.streams) == 0 && !l.besideRecordings {
		l.streamOf(table.Null[int64]{}).seen.add(fromInfo)
	}
	streams := slices.SortedFunc(maps.Values(l.streams), func(a, b *stream) int { return compareNull(a.origin.Rank, b.origin.Rank) })
	for _, s := range streams {
		s.damaged = damaged
		s.abandon()
		s.info.abandon()
	}
	for l.head < len(l.queue) {
		l.release()
	}
	l.flushRows()
	var problems []schema.Problem
	if l.tooManyRanks {
		problems = append(problems, schema.Problem{Severity: schema.Error, Message: launcher.TooManyRanks})
	}
	for _, s := range streams {
		s.bill.endProcess()
		if s.events > 0 || !l.besideRecordings {
			l.records = append(l.records, s.tables()...)
		}
		problems = append(problems, s.problems()...)
	}
	return l.takeRecords(), problems
}

func compareNull[T cmp.Ordered](a, b table.Null[T]) int {
	switch {
	case a.Valid == b.Valid:
		return cmp.Compare(a.V, b.V)
	case a.Valid:
		return -1
	}
	return 1
}

func (l *Log) takeRecords() []arrow.Record {
	records := l.records
	l.records = nil
	return records
}

// streamOf returns nil for a rank past the limit.
func (l *Log) streamOf(rank table.Null[int64]) *stream {
	if l.recent == nil || l.recent.label != rank {
		if l.streams[rank] == nil {
			if len(l.streams) >= launcher.MaxRanks {
				l.tooManyRanks = true
				return nil
			}
			l.streams[rank] = newStream(l, rank)
		}
		l.recent = l.streams[rank]
	}
	return l.recent
}

// push puts a blank event at the end of the queue.
func (l *Log) push(s *stream) *event {
	var e *event
	if n := len(l.spare); n > 0 {
		e, l.spare = l.spare[n-1], l.spare[:n-1]
		*e = event{}
	} else {
		e = new(event)
	}
	if l.head > len(l.queue)/2 && len(l.queue) == cap(l.queue) {
		l.queue, l.head = slices.Delete(l.queue, 0, l.head), 0
	}
	e.stream, l.queue = s, append(l.queue, e)
	return e
}

// drain lets go of the events that have nothing to wait for. The first ones wait to see which kinds of line the log has.
func (l *Log) drain() {
	for held := len(l.queue) - l.head; held > shortWindow; held-- {
		if held <= window && (l.mixed || !l.started || l.queue[l.head].open) {
			return
		}
		l.release()
	}
}

func (l *Log) release() {
	e := l.queue[l.head]
	l.queue[l.head], l.head, l.started = nil, l.head+1, true
	s := e.stream
	if e.restart {
		s.bill.endProcess()
		s.process++
		return
	}
	if !s.joiner.settle(e) {
		return
	}
	// An end that is so far off will not come.
	if e.open && l.parked == window {
		s.pairers[e.source].giveUp(e)
	}
	e.Origin, e.Process = s.origin, s.process
	s.events++
	s.bill.add(e)
	if e.open {
		e.parked = true
		l.parked++
		return
	}
	l.emit(e)
	// An INFO event may still be referred to.
	if e.source != fromInfo && !l.mixed {
		l.spare = append(l.spare, e)
	}
}

// closed is called when an open event has ended or been given up.
func (l *Log) closed(e *event) {
	if e.open = false; e.parked {
		l.parked--
		e.stream.bill.addEnd(e)
		l.emit(e)
	}
}

func (l *Log) emit(e *event) {
	if l.rows = append(l.rows, e.Event); len(l.rows) == batchRows {
		l.flushRows()
	}
}

func (l *Log) flushRows() {
	if len(l.rows) > 0 {
		l.records = append(l.records, schema.Events.Drain(&l.rows))
	}
}
