// Package measures reduces the tables of one run to what compare and history follow: subjects, and the metrics of each.
package measures

import (
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/stats"
)

// Source is the stored tables of a run.
type Source struct {
	// Read passes some columns of a table to visit, in batches.
	Read func(columns table.Info, visit func(arrow.Record) error) error
	// Rows returns the length of a table.
	Rows func(table string) int64
	// Prefixes start the sources below each of the run's paths.
	Prefixes []string
	// KeepRepetitions asks for [Run.Repetitions].
	KeepRepetitions bool
}

// Measure is one value of one subject's metric.
type Measure struct {
	Value        float64
	Subject      int32
	Metric       Metric
	IsUpperBound bool
}

// Run is what one run measured.
type Run struct {
	Subjects []Subject
	// Measures has at most one value for each subject and metric.
	Measures []Measure
	// Repetitions has the values of which a measure is the median, if there are several.
	Repetitions []Measure
	// Compilers and Devices are sorted.
	Compilers, Devices []string
	// Failed holds the folders in which an input was not read whole. One that could not be listed stands for all below it too.
	Failed Failures
}

// Failures is the places where a run could not read its input.
type Failures struct{ folders, trees map[string]bool }

// Reach reports whether a subject in this folder may be missing because of a failure.
func (f Failures) Reach(folder string) bool {
	if f.folders[folder] {
		return true
	}
	for ; len(f.trees) > 0 && !f.trees[folder]; folder = path.Dir(folder) {
		if folder == path.Dir(folder) {
			return false
		}
	}
	return f.trees[folder]
}

// extraction is a run being read.
type extraction struct {
	Source
	*Run
	failedFiles, compilers, devices map[string]bool
}

// Extract reads the columns that it needs.
func Extract(source Source) (*Run, error) {
	e := &extraction{Source: source, Run: new(Run), failedFiles: map[string]bool{}, compilers: map[string]bool{}, devices: map[string]bool{}}
	for _, step := range []func() error{e.failures, e.recordings, e.counterDumps, e.arguments, e.offloadLogs, e.models} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	e.Compilers, e.Devices = slices.Sorted(maps.Keys(e.compilers)), slices.Sorted(maps.Keys(e.devices))
	return e.Run, nil
}

// each visits the rows of a view.
func each[Row any](e *extraction, view *table.Table[Row], visit func(*Row)) error {
	return e.Read(view.Info, func(record arrow.Record) error {
		rows := view.Match(record).Rows()
		for i := range rows {
			visit(&rows[i])
		}
		return nil
	})
}

// origin is the columns of [schema.Origin] that vary within a run.
type origin struct {
	Source string            `col:"source"`
	Rank   table.Null[int64] `col:"rank"`
}

type diagnosticRow struct {
	Source   string          `col:"source"`
	Severity schema.Severity `col:"severity"`
}

var diagnosticView = table.View[diagnosticRow](schema.Diagnostics.Info)

func (e *extraction) failures() error {
	e.Failed = Failures{folders: map[string]bool{}, trees: map[string]bool{}}
	return each(e, diagnosticView, func(d *diagnosticRow) {
		switch {
		case d.Severity != schema.Error:
		case d.Source == "" || d.Source == "." || strings.HasSuffix(d.Source, "/"):
			e.Failed.trees[strings.Clone(e.folderOf(d.Source))] = true
		default:
			e.markCut(d.Source)
		}
	})
}

func (e *extraction) markCut(source string) {
	e.failedFiles[source], e.Failed.folders[strings.Clone(e.folderOf(source))] = true, true
}

// folderOf returns the folder of a source below its PATH.
func (e *extraction) folderOf(source string) string {
	below := source
	for _, prefix := range e.Prefixes {
		if rest, found := strings.CutPrefix(source, prefix); found && len(rest) < len(below) {
			below = rest
		}
	}
	return path.Dir(below)
}

// addFromFile adds a subject that comes from one file that stands alone, and returns its number.
func (e *extraction) addFromFile(o origin, id Identity, symbol string) int32 {
	id.Folder, id.Place = e.folderOf(o.Source), o.Source
	return e.add(Subject{Identity: id, Symbol: symbol, Source: o.Source, Rank: o.Rank, Cut: e.failedFiles[o.Source]})
}

func (e *extraction) add(s Subject) int32 {
	if last := len(e.Subjects) - 1; s.Device != "" && (last < 0 || e.Subjects[last].Device != s.Device) {
		e.devices[strings.Clone(s.Device)] = true
	}
	e.Subjects = append(e.Subjects, s)
	return int32(len(e.Subjects) - 1)
}

// measure notes a value if it is known. A part of an input would make any cost look lower, so it gives none.
func measure[T int64 | float64](e *extraction, subject int32, metric Metric, value table.Null[T]) {
	e.note(Measure{Value: float64(value.V), Subject: subject, Metric: metric}, value.Valid)
}

func (e *extraction) note(m Measure, known bool) {
	if known && !e.Subjects[m.Subject].Cut && !math.IsNaN(m.Value) && !math.IsInf(m.Value, 0) {
		e.Measures = append(e.Measures, m)
	}
}

// maxRepetitions bounds what one run adds to a test. More would only sharpen its view of that one run.
const maxRepetitions = 50

// measureRepeated notes the median of a subject's times, which are in the order in which they were taken.
func (e *extraction) measureRepeated(subject int32, metric Metric, times []float64) {
	if len(times) == 0 || e.Subjects[subject].Cut {
		return
	}
	// A first time far above all the others is warm-up.
	const warmUp = 1.2
	if len(times) > 1 && times[0] > warmUp*slices.Max(times[1:]) {
		times = times[1:]
	}
	if kept := min(len(times), maxRepetitions); e.KeepRepetitions && kept > 1 {
		for i := range kept {
			e.Repetitions = append(e.Repetitions, Measure{Value: times[i*len(times)/kept], Subject: subject, Metric: metric})
		}
	}
	measure(e, subject, metric, table.Some(stats.Median(times)))
}

// timings gathers the times of launches under keys, in order of first appearance.
type timings[K comparable] struct {
	at       map[K]int
	subjects []int32
	times    [][]float64
}

// add calls newSubject for a key that is new.
func (t *timings[K]) add(key K, ns float64, newSubject func() int32) {
	at, seen := t.at[key]
	if !seen {
		if t.at == nil {
			t.at = map[K]int{}
		}
		at, t.subjects, t.times = len(t.times), append(t.subjects, newSubject()), append(t.times, nil)
		t.at[key] = at
	}
	t.times[at] = append(t.times[at], ns)
}

func (t *timings[K]) measure(e *extraction, metric Metric) {
	for i, subject := range t.subjects {
		e.measureRepeated(subject, metric, t.times[i])
	}
}
