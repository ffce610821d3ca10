package kernels_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/google/go-cmp/cmp"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/kernels"
)

const (
	smooth      = "__omp_offloading_fe00_1_smooth_l3"
	otherSmooth = "__omp_offloading_fe00_2_smooth_l3"
	smoothLater = "__omp_offloading_fe00_1_smooth_l9"
)

func identify(source, symbol string) (schema.Origin, schema.KernelID) {
	folder, file, _ := strings.Cut(source, "/")
	return schema.RootPlace("run", "", "").Child(folder).Origin(file), schema.KernelID{Kernel: symbol, KernelKey: kernelname.ProfiledKey(symbol)}
}

func recorded(source, symbol string, verdict schema.Verdict) arrow.Record {
	row := schema.Divergence{Verdict: verdict}
	row.Origin, row.KernelID = identify(source, symbol)
	return schema.Divergences.Batch([]schema.Divergence{row}).Record()
}

func launched(source, symbol string, times ...table.Null[int64]) arrow.Record {
	rows := make([]schema.Event, len(times))
	for i, time := range times {
		rows[i] = schema.Event{Kind: schema.LaunchEvent, DurationNS: time}
		rows[i].Origin, rows[i].KernelID = identify(source, symbol)
	}
	return schema.Events.Batch(rows).Record()
}

func counted(source, symbol string, launches int64, efficiency float64) arrow.Record {
	row := schema.Efficiency{Complete: true, Launches: table.Some(launches)}
	row.MaskEfficiency = table.Some(efficiency)
	row.Origin, row.KernelID = identify(source, symbol)
	return schema.Efficiencies.Batch([]schema.Efficiency{row}).Record()
}

func built(source, symbol string, dead, live int64) arrow.Record {
	row := schema.KernelArguments{DeadArgs: table.Some(dead / 8), DeadBytes: table.Some(dead), LiveBytes: table.Some(live), OverLimit: table.Some(live > 2048)}
	row.Origin, row.KernelID = identify(source, symbol)
	return schema.DeadArguments.Batch([]schema.KernelArguments{row}).Record()
}

func modelled(source, name string) arrow.Record {
	row := schema.Bottleneck{Name: name, Verdict: schema.Balanced}
	row.Origin, _ = identify(source, "")
	return schema.Bottlenecks.Batch([]schema.Bottleneck{row}).Record()
}

func join(t *testing.T, records ...arrow.Record) (rows []schema.Kernel) {
	t.Helper()
	var j kernels.Joiner
	for _, record := range records {
		j.Add(record)
	}
	if err := j.Emit(func(b table.Batch[schema.Kernel]) error { rows = append(rows, b.Rows()...); return nil }); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestJoinsOnlyOnEvidence(t *testing.T) {
	type inputs = []arrow.Record
	type joined = []string // each row's sources, and its evidence
	untimed := table.Null[int64]{}
	recording, dump := recorded("a/r", smooth, schema.Identical), counted("a/c", "_ZTS1K", 1, 1)
	for name, c := range map[string]struct {
		records inputs
		want    joined
	}{
		"one folder":         {inputs{recording, launched("a/e", smooth, untimed), counted("a/c", smooth+".kd", 1, 1)}, joined{"a/r a/e a/c symbol"}},
		"a folder a kind":    {inputs{recording, counted("b/c", smooth, 1, 1), modelled("c/m", smooth)}, joined{"a/r b/c c/m symbol"}},
		"another file":       {inputs{recording, counted("a/c", otherSmooth, 1, 1)}, joined{"a/r", "a/c"}},
		"two builds":         {inputs{recording, recorded("b/r", smooth, schema.Identical), counted("c/c", smooth, 1, 1)}, joined{"a/r", "b/r", "c/c"}},
		"two ranks":          {inputs{recorded("rank-0/r", smooth, schema.Identical), counted("rank-1/c", smooth, 1, 1)}, joined{"rank-0/r", "rank-1/c"}},
		"a function's name":  {inputs{recording, modelled("b/m", "smooth")}, joined{"a/r b/m name"}},
		"two in a function":  {inputs{recording, recorded("a/s", smoothLater, schema.Identical), modelled("a/m", "smooth")}, joined{"a/r", "a/s"}},
		"and one's key":      {inputs{recording, recorded("a/s", smoothLater, schema.Identical), modelled("a/m", "smooth:9")}, joined{"a/r", "a/s a/m name"}},
		"two programs":       {inputs{recording, recorded("b/r", otherSmooth, schema.Identical), modelled("c/m", "smooth:3")}, joined{"a/r", "b/r"}},
		"the nearer program": {inputs{recording, recorded("b/r", otherSmooth, schema.Identical), modelled("b/m", "smooth")}, joined{"a/r", "b/r b/m name"}},
		"a demangled name":   {inputs{counted("a/c", "Typeinfo name for K", 1, 1), built("b/so", "_ZTS1K", 8, 8)}, joined{"a/c b/so name"}},
		"one build, 2 dumps": {inputs{dump, counted("b/c", "_ZTS1K", 1, 1), built("c/so", "_ZTS1K", 8, 8)}, joined{"a/c c/so symbol", "b/c c/so symbol"}},
		"which build ran?":   {inputs{dump, built("b/so", "_ZTS1K", 8, 8), built("c/so", "_ZTS1K", 0, 16)}, joined{"a/c", "b/so", "c/so"}},
		"an overload":        {inputs{counted("a/c", "_Z1fi", 1, 1), built("a/so", "_Z1fd", 8, 8)}, joined{"a/so", "a/c"}},
		"a plain name":       {inputs{counted("a/c", "gemm", 1, 1), counted("b/c", "gemm", 1, 1)}, joined{"a/c", "b/c"}},
	} {
		rows := join(t, c.records...)
		var got joined
		for _, k := range rows {
			line := fmt.Sprintln(k.RecordingSource, k.EventSource, k.CounterSource, k.ArgumentSource, k.ModelSource, k.JoinedBy)
			got = append(got, strings.Join(strings.Fields(line), " "))
		}
		if difference := cmp.Diff(c.want, got); difference != "" {
			t.Errorf("%s (-want +got):\n%s", name, difference)
		}
		slices.SortStableFunc(c.records, func(a, b arrow.Record) int { return strings.Compare(table.NameOf(a), table.NameOf(b)) })
		if difference := cmp.Diff(rows, join(t, c.records...)); difference != "" {
			t.Errorf("%s depends on the order of the tables:\n%s", name, difference)
		}
	}
}

func TestTheWorstRowStandsForTheOthers(t *testing.T) {
	some := table.Some[int64]
	got := join(t,
		recorded("a/1", smooth, schema.Identical), recorded("a/2", smooth, schema.Diverged), recorded("a/3", smooth, schema.NotReplayed),
		launched("a/info", smooth, table.Null[int64]{}, some(1)), launched("a/timed", smooth, some(30), some(12)),
		counted("a/details", "_ZTS1K", 5, 0.5), counted("a/raw", "_ZTS1K", 5, 0.25), built("a/so", "_ZTS1K", 16, 8),
		counted("a/raw", "_ZTS1L", 5, 1), built("a/so", "_ZTS1L", 16, 8), built("a/debug", "_ZTS1L", 0, 4000),
	)
	k, l, s := got[0], got[1], got[2]
	if s.Verdict != schema.Diverged || s.Source != "a/2" || s.LoggedLaunches != some(2) || s.KernelNS != some(42) {
		t.Errorf("smooth: %+v", s)
	}
	if k.MaskEfficiency.V != 0.25 || k.SavedArgs != some(10) || k.SavedBytes != some(80) {
		t.Errorf("two exports of five launches: %+v", k)
	}
	if l.SavedBytes.Valid || l.DeadBytes.Valid || l.LiveBytes != some(4000) || !l.OverLimit.V {
		t.Errorf("two builds that differ: %+v", l)
	}
}

func TestLaunchesOfOneDumpAreAddedUp(t *testing.T) {
	k := join(t, counted("a/1", "K", 1, 0.5), counted("a/2", "K", 2, 0.75), counted("a/2", "K", 3, 0.25))[0]
	if k.CounterSource != "a/2" || k.CountedLaunches.V != 5 {
		t.Errorf("%+v", k.KernelLanes)
	}
}
