package pipeline_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/pipeline"
)

type traceEvent struct {
	Ph, Name, Cat string
	Pid, Tid      int64
	TS, Dur       float64
	Args          struct {
		Name, Variable string
		Line, Bytes    int64
	}
}

func (e traceEvent) span() (begin, end int64) {
	if begin = int64(math.Round(e.TS * 1000)); e.Ph == "B" {
		return begin, math.MaxInt64
	}
	return begin, begin + int64(math.Round(e.Dur*1000))
}

// exportTrace returns the events of each track, under "PROCESS / TRACK", and checks that a viewer can nest them.
func exportTrace(t *testing.T, path, source string) map[string][]traceEvent {
	t.Helper()
	var text bytes.Buffer
	check(t, pipeline.ExportTrace(t.Context(), &text, path, source, configs.Settings{}))
	var document struct{ TraceEvents []traceEvent }
	check(t, json.Unmarshal(text.Bytes(), &document))
	names, tracks := map[int64]string{}, map[string][]traceEvent{}
	for _, e := range document.TraceEvents {
		if e.Ph == "M" {
			names[e.Tid] = e.Args.Name
		} else {
			name := names[e.Pid] + " / " + names[e.Tid]
			tracks[name] = append(tracks[name], e)
		}
	}
	for name, events := range tracks {
		var ends []int64
		for _, e := range slices.SortedStableFunc(slices.Values(events), func(a, b traceEvent) int { return cmp.Compare(a.TS, b.TS) }) {
			begin, end := e.span()
			ends = slices.DeleteFunc(ends, func(open int64) bool { return open <= begin })
			if begin < 0 || len(ends) > 1 || len(ends) == 1 && end > ends[0] {
				t.Errorf("%s: line %d does not nest", name, e.Args.Line)
			}
			ends = append(ends, end)
		}
	}
	return tracks
}

func TestTraceHoldsEveryEventOnce(t *testing.T) {
	own, _ := filepath.Glob(eventSamples + "/*/*.log")
	shared, _ := filepath.Glob(sharedEventSamples + "/public*/*.log")
	for _, log := range append(own, shared...) {
		var got, want []string
		for _, e := range rows(analyze(t, pipeline.Options{}, log), schema.Events) {
			want = append(want, fmt.Sprint(e.Line, e.Kind, e.Bytes.V, e.Variable))
		}
		for _, events := range exportTrace(t, log, "") {
			for _, e := range events {
				got = append(got, fmt.Sprint(e.Args.Line, e.Cat, e.Args.Bytes, e.Args.Variable))
			}
		}
		equal(t, log, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
}

func TestTraceKeepsTheLogsTimes(t *testing.T) {
	result := filepath.Join(t.TempDir(), "result")
	analyze(t, pipeline.Options{Output: result}, eventSamples)
	tracks := exportTrace(t, result, "loop_transfers/timed.log")
	equal(t, "tracks", len(tracks), 1)
	// Lines 6 to 8 have t=22549881451402, 22549881459637 and 22549881471309.
	alloc := tracks["loop_transfers/timed.log, device 0 / thread 27902"][1]
	equal(t, "the first allocation", []float64{alloc.TS, alloc.Dur}, []float64{8.235, 11.672})

	threads := map[string]bool{}
	for word := range strings.FieldsSeq(eventSample(t, "nowait_threads/timed.log")) {
		if id, found := strings.CutPrefix(word, "tid="); found {
			threads["nowait_threads/timed.log, device 0 / thread "+id] = true
		}
	}
	for name := range exportTrace(t, result, "nowait_threads/timed.log") {
		equal(t, name, threads[name], true)
		delete(threads, name)
	}
	equal(t, "threads with no track", len(threads), 0)
}

func TestTraceOfACutLogSaysSo(t *testing.T) {
	lines := slices.Collect(strings.Lines(eventSample(t, "loop_transfers/emi.log")))
	events := exportTrace(t, eventLog(t, strings.Join(lines[:10], "")), "")["run.log, device 0 (INCOMPLETE) (no times: 1 us is one line of the log) / thread 0"]
	equal(t, "events", len(events), 3)
	equal(t, "the region's phase", events[0].Ph, "B")
}

func TestTraceNeedsAnEvent(t *testing.T) {
	var text bytes.Buffer
	if err := pipeline.ExportTrace(t.Context(), &text, eventSamples, "absent", configs.Settings{}); err == nil || text.Len() > 0 {
		t.Errorf("got %q, %v", &text, err)
	}
}
