package kernels

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Where an analysis has several rows for a kernel, the worst stands for them.
// Nothing is added up across files, as two files may describe one execution.

var worseLater = []schema.Verdict{schema.Identical, schema.WithinTolerance, schema.NotReplayed, schema.NotComparable, schema.Diverged}

func (j *Joiner) addVerdict(d *schema.ReplayOutcome) {
	if d.Kernel == "" {
		return
	}
	r := j.observation(d.Origin, d.KernelID)
	r.failures |= failureIf(d.Verdict.Fails() || d.Verdict == schema.NotReplayed, d.KnownFailure)
	if slices.Index(worseLater, d.Verdict) > slices.Index(worseLater, r.Verdict) {
		r.KernelRecording = schema.KernelRecording{RecordingSource: d.Source, Verdict: d.Verdict}
	}
}

type event struct {
	schema.Origin
	schema.KernelID
	Kind       schema.EventKind  `col:"kind"`
	DurationNS table.Null[int64] `col:"duration_ns"`
}

var (
	events       = table.View[event](schema.Events.Info)
	kernelColumn = schema.Events.Schema.FieldIndices("kernel")[0]
)

type loggedKernel struct {
	schema.Origin
	schema.KernelID
}

type launches struct {
	loggedKernel
	count int64
	time  table.Null[int64]
}

func (j *Joiner) addEvents(record arrow.Record) {
	if names := record.Column(kernelColumn); names.NullN() == names.Len() {
		return
	}
	if j.logs == nil {
		j.logs = map[loggedKernel]*launches{}
	}
	for _, e := range events.Narrow(record).Rows() {
		if e.Kind != schema.LaunchEvent || e.Kernel == "" {
			continue
		}
		key := loggedKernel{e.Origin, e.KernelID}
		l := j.logs[key]
		if l == nil {
			l = &launches{loggedKernel: key.detached(), time: table.Some[int64](0)}
			j.logs[l.loggedKernel], j.logOrder = l, append(j.logOrder, l)
		}
		l.count++
		l.time = table.If(l.time.Valid && e.DurationNS.Valid, l.time.V+e.DurationNS.V)
	}
}

// detached lets go of the batch, whose strings are those of thousands of events.
func (k loggedKernel) detached() loggedKernel {
	k.Run, k.Source, k.Kernel, k.KernelKey = strings.Clone(k.Run), strings.Clone(k.Source), strings.Clone(k.Kernel), strings.Clone(k.KernelKey)
	return k
}

func (j *Joiner) addLog(l *launches) {
	r := j.observation(l.Origin, l.KernelID)
	if most := r.LoggedLaunches.V; l.count > most || l.count == most && l.time.Valid && !r.KernelNS.Valid {
		r.KernelLog = schema.KernelLog{EventSource: l.Source, LoggedLaunches: table.Some(l.count), KernelNS: l.time}
	}
}

func (j *Joiner) addLanes(k *schema.Efficiency) {
	if k.Kernel == "" {
		return
	}
	r, counted := j.observation(k.Origin, k.KernelID), table.If(k.Complete && k.Launches.Valid, k.Launches.V)
	r.failures |= failureIf(k.Verdict.Fails(), k.KnownFailure)
	// One dump may have several rows for a kernel, each with launches of its own.
	if r.lastDump == k.Source {
		counted = table.If(counted.Valid && r.lastDumpLaunches.Valid, counted.V+r.lastDumpLaunches.V)
	}
	if r.lastDump, r.lastDumpLaunches = k.Source, counted; r.CounterSource == k.Source {
		r.CountedLaunches = counted
	}
	if r.CounterSource == "" || or(k.MaskEfficiency, math.Inf(1)) < or(r.MaskEfficiency, math.Inf(1)) {
		r.KernelLanes = schema.KernelLanes{
			CounterSource: k.Source, CountedLaunches: counted,
			MaskEfficiency: k.MaskEfficiency, WidthUtilization: k.WidthUtilization, IsUpperBound: table.Some(k.IsUpperBound),
		}
	}
}

func or[T comparable](value table.Null[T], unknown T) T {
	if value.Valid {
		return value.V
	}
	return unknown
}

func (j *Joiner) addBuild(k *schema.KernelArguments) {
	build := schema.KernelBuild{ArgumentSource: k.Source, DeadArgs: k.DeadArgs, DeadBytes: k.DeadBytes, LiveBytes: k.LiveBytes, OverLimit: k.OverLimit}
	r, isNew := j.built.row(k.Origin, k.KernelID, k.Kernel)
	if !isNew {
		// A dump does not say which build ran.
		build.DeadArgs, build.DeadBytes = agreed(r.DeadArgs, k.DeadArgs), agreed(r.DeadBytes, k.DeadBytes)
		if build.OverLimit = agreed(r.OverLimit, k.OverLimit); r.OverLimit.V || k.OverLimit.V {
			build.OverLimit = table.Some(true)
		}
		if or(r.LiveBytes, -1) >= or(k.LiveBytes, -1) {
			build.ArgumentSource, build.LiveBytes = r.ArgumentSource, r.LiveBytes
		}
	}
	r.KernelBuild, r.failures = build, r.failures|failureIf(k.OverLimit.V, k.KnownFailure)
}

func agreed[T comparable](a, b table.Null[T]) table.Null[T] { return table.If(a == b && a.Valid, a.V) }

func (j *Joiner) addRegion(b *schema.RegionOutcome) {
	if b.Name == "" {
		return
	}
	model := schema.KernelModel{
		ModelSource: b.Source, Region: table.Some(b.Region), ModelVerdict: b.Verdict, LimitedBy: b.LimitedBy,
		CyclesPerIteration: b.CyclesPerIteration, ExcessCycles: b.ExcessCycles,
	}
	r, _ := j.modelled.row(b.Origin, schema.KernelID{}, b.Name)
	r.KernelModel = worseModel(r.KernelModel, model)
}

// worseModel prefers a region with a verdict, and then the one further above its limit.
func worseModel(a, b schema.KernelModel) schema.KernelModel {
	aJudged, bJudged := a.ModelVerdict != schema.NotAnalysed, b.ModelVerdict != schema.NotAnalysed
	if a.ModelSource == "" || bJudged && !aJudged || aJudged == bJudged && cmp.Less(a.ExcessCycles.V, b.ExcessCycles.V) {
		return b
	}
	return a
}
