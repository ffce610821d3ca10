package pipeline_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

const eventSamples, sharedEventSamples = "../testdata/events", "../../shared/captures/events"

type eventTotal struct {
	Count int64
	Bytes *int64
}

// eventAnswers is a sample's expected.json, which was worked out from its program's source.
type eventAnswers struct {
	HostDevice  int64                              `json:"host_device_num"`
	Regions     map[schema.EventKind]int64         `json:"regions"`
	Launches    map[string]int64                   `json:"launches_by_device"`
	ToDevice    eventTotal                         `json:"to_device"`
	FromDevice  eventTotal                         `json:"from_device"`
	Allocations eventTotal                         `json:"allocations"`
	Deletes     int64                              `json:"deletes"`
	MapEntries  eventTotal                         `json:"info_log_map_entries"`
	Peaks       map[string]int64                   `json:"peak_bytes_by_device"`
	Patterns    map[schema.WastePattern]eventTotal `json:"patterns"`
	Traced      *struct {
		Kernel     int64 `json:"kernel_ns"`
		ToDevice   int64 `json:"to_device_ns"`
		FromDevice int64 `json:"from_device_ns"`
		Alloc      int64 `json:"alloc_ns"`
		Delete     int64 `json:"delete_ns"`
	} `json:"trace_records"`
}

func TestEventSamples(t *testing.T) {
	for name, root := range map[string]string{"own": eventSamples, "shared": sharedEventSamples} {
		t.Run(name, func(t *testing.T) {
			logs, _ := filepath.Glob(root + "/*/*.log")
			if len(logs) == 0 {
				t.Skip(root + " is absent")
			}
			for _, log := range logs {
				t.Run(strings.TrimPrefix(log, root+"/"), func(t *testing.T) {
					checkEventAnswers(t, analyze(t, pipeline.Options{}, log), filepath.Dir(log), filepath.Base(log))
				})
			}
		})
	}
}

func checkEventAnswers(t *testing.T, o *outcome, folder, name string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	check(t, err)
	var want eventAnswers
	check(t, json.Unmarshal(text, &want))
	equal(t, "diagnostics", rows(o, schema.Diagnostics), nil)
	log := only(t, rows(o, schema.EventLogs), func(l schema.EventLog) bool { return l.Complete && l.Processes == 1 })
	equal(t, "regions", map[schema.EventKind]int64{
		schema.TargetEvent: log.TargetRegions.V, schema.EnterDataEvent: log.EnterDataRegions.V,
		schema.ExitDataEvent: log.ExitDataRegions.V, schema.UpdateEvent: log.UpdateRegions.V,
	}, want.Regions)
	hidden := false
	if strings.HasPrefix(name, "info") {
		// What such a log does not show, it must not judge.
		hidden = want.MapEntries.Count != want.Allocations.Count
		want.Allocations, want.Deletes = want.MapEntries, want.MapEntries.Count
	} else {
		equal(t, "host", log.HostDevice, some(want.HostDevice))
	}
	if hidden {
		want.Peaks = map[string]int64{}
		delete(want.Patterns, schema.RepeatedAllocation)
		delete(want.Patterns, schema.UnusedAllocation)
	}
	if name != "timed.log" {
		delete(want.Patterns, schema.DuplicateTransfer)
		delete(want.Patterns, schema.RoundTrip)
	}
	checkEventBill(t, o, want)
	equal(t, "patterns decided", len(rows(o, schema.Wastes)), len(want.Patterns))
	for _, w := range rows(o, schema.Wastes) {
		if equal(t, string(w.Pattern), w.Operations, want.Patterns[w.Pattern].Count); want.Patterns[w.Pattern].Bytes != nil {
			equal(t, string(w.Pattern)+" bytes", w.Bytes, *want.Patterns[w.Pattern].Bytes)
		}
	}
}

func checkEventBill(t *testing.T, o *outcome, want eventAnswers) {
	t.Helper()
	launches, peaks := map[string]int64{}, map[string]int64{}
	var byDevice, bySite, byEvent [7]int64
	add := func(sums *[7]int64, d schema.Traffic) {
		for i, n := range []table.Null[int64]{d.ToDeviceCount, d.ToDeviceBytes, d.FromDeviceCount, d.FromDeviceBytes, d.Allocations, d.AllocatedBytes, d.Deletes} {
			sums[i] += n.V
		}
	}
	for _, d := range rows(o, schema.DataMovements) {
		device := strconv.FormatInt(d.Device.V, 10)
		if add(&byDevice, d.Traffic); d.Launches.V > 0 {
			launches[device] = d.Launches.V
		}
		if d.PeakBytes.Valid {
			peaks[device] = d.PeakBytes.V
		}
		if ns := want.Traced; ns != nil {
			equal(t, "times", []int64{d.KernelNS.V, d.ToDeviceNS.V, d.FromDeviceNS.V, d.AllocNS.V, d.DeleteNS.V},
				[]int64{ns.Kernel, ns.ToDevice, ns.FromDevice, ns.Alloc, ns.Delete})
		}
	}
	for _, s := range rows(o, schema.DataSites) {
		add(&bySite, s.Traffic)
	}
	for _, e := range rows(o, schema.Events) {
		if at, found := map[schema.EventKind]int{schema.ToDeviceEvent: 0, schema.FromDeviceEvent: 2, schema.AllocEvent: 4}[e.Kind]; found {
			byEvent[at], byEvent[at+1] = byEvent[at]+1, byEvent[at+1]+e.Bytes.V
		} else if e.Kind == schema.DeleteEvent {
			byEvent[6]++
		}
	}
	sums := [7]int64{
		want.ToDevice.Count, *want.ToDevice.Bytes, want.FromDevice.Count, *want.FromDevice.Bytes, want.Allocations.Count, *want.Allocations.Bytes, want.Deletes,
	}
	equal(t, "sums by device, site and event", [][7]int64{byDevice, bySite, byEvent}, [][7]int64{sums, sums, sums})
	if equal(t, "launches", launches, want.Launches); want.Peaks != nil {
		equal(t, "peaks", peaks, want.Peaks)
	}
}

func eventSample(t *testing.T, name string) string {
	t.Helper()
	return string(capture{t, eventSamples}.read(name))
}

// eventLog saves a text as run.log, and returns its path.
func eventLog(t *testing.T, text string) string {
	t.Helper()
	c := capture{t, t.TempDir()}
	c.write("run.log", []byte(text))
	return c.file("run.log")
}
