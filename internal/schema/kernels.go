package schema

import (
	"slices"

	"kernlens/internal/table"
)

// joinedTables are made last, from the other tables of a whole run.
func joinedTables() []table.Info { return []table.Info{Kernels.Info, Priorities.Info} }

// IsJoined reports whether a table is made from the others, so that a merge makes it anew.
func IsJoined(name string) bool {
	return name == Runs.Name || slices.ContainsFunc(joinedTables(), func(t table.Info) bool { return t.Name == name })
}

// ReplayOutcome is what the joined tables need of a row in [Divergences].
type ReplayOutcome struct {
	Comparison
	Verdict         Verdict `col:"verdict"`
	Reason          string  `col:"reason"`
	KnownFailure    bool    `col:"known_failure"`
	FirstDifference bool    `col:"first_difference"`
}

// RegionOutcome is what they need of a row in [Bottlenecks].
type RegionOutcome struct {
	RegionID
	Name               string              `col:"name"`
	Verdict            Bound               `col:"verdict"`
	LimitedBy          string              `col:"limited_by"`
	CyclesPerIteration table.Null[float64] `col:"cycles_per_iteration"`
	ThroughputLimit    table.Null[float64] `col:"throughput_limit"`
	ExcessCycles       table.Null[float64] `col:"excess_cycles"`
}

// The views that decode only those columns.
var (
	ReplayOutcomes = table.View[ReplayOutcome](Divergences.Info)
	RegionOutcomes = table.View[RegionOutcome](Bottlenecks.Info)
)

// Evidence is the reason to take several inputs to be about one kernel.
type Evidence string

// The kinds of evidence.
const (
	BySymbol Evidence = "symbol"
	ByName   Evidence = "name"
)

// Kernel is a row of [Kernels].
type Kernel struct {
	Origin
	KernelID
	Analyses     int64    `col:"analyses" doc:"How many of the five sources below it has."`
	JoinedBy     Evidence `col:"joined_by" doc:"symbol if all its inputs give the same one; name if one gives only a name that no other kernel has."`
	KnownFailure bool     `col:"known_failure" doc:"It does not pass some check, and the settings keep each such result out of the exit code."`
	KernelRecording
	KernelLog
	KernelLanes
	KernelBuild
	KernelModel
	SavedArgs  table.Null[int64] `col:"saved_args" doc:"dead_args times counted_launches."`
	SavedBytes table.Null[int64] `col:"saved_bytes" unit:"bytes" doc:"dead_bytes times counted_launches."`
}

// KernelRecording is a kernel's worst row in [Divergences].
type KernelRecording struct {
	RecordingSource string  `col:"recording_source" doc:"Its recording with the worst verdict."`
	Verdict         Verdict `col:"verdict" doc:"That verdict: diverged, then not_comparable, not_replayed, within_tolerance and identical."`
}

// KernelLog sums a kernel's launches in [Events].
type KernelLog struct {
	EventSource    string            `col:"event_source" doc:"The offload log that shows most of its launches."`
	LoggedLaunches table.Null[int64] `col:"logged_launches" doc:"Its launches there."`
	KernelNS       table.Null[int64] `col:"kernel_ns" unit:"ns" doc:"Their time, if each has one."`
}

// KernelLanes is a kernel's worst row in [Efficiencies].
type KernelLanes struct {
	CounterSource    string              `col:"counter_source" doc:"The counter dump with its lowest mask_efficiency."`
	CountedLaunches  table.Null[int64]   `col:"counted_launches" doc:"Its launches there; null if the dump is incomplete."`
	MaskEfficiency   table.Null[float64] `col:"mask_efficiency" doc:"As in efficiency."`
	WidthUtilization table.Null[float64] `col:"width_utilization" doc:"As in efficiency."`
	IsUpperBound     table.Null[bool]    `col:"is_upper_bound" doc:"As in efficiency."`
}

// KernelBuild is a kernel's largest row in [DeadArguments].
type KernelBuild struct {
	ArgumentSource string            `col:"argument_source" doc:"The source of its SYCL build with most live bytes."`
	DeadArgs       table.Null[int64] `col:"dead_args" doc:"As in dead_arguments; null if its builds differ."`
	DeadBytes      table.Null[int64] `col:"dead_bytes" unit:"bytes" doc:"As in dead_arguments; null if its builds differ."`
	LiveBytes      table.Null[int64] `col:"live_bytes" unit:"bytes" doc:"As in dead_arguments."`
	OverLimit      table.Null[bool]  `col:"over_limit" doc:"Whether any build is over the limit; null if one may be."`
}

// KernelModel is a kernel's worst row in [Bottlenecks].
type KernelModel struct {
	ModelSource        string              `col:"model_source" doc:"The llvm-mca report with the region, named after it, that is furthest above its limit."`
	Region             table.Null[int64]   `col:"region" doc:"That region."`
	ModelVerdict       Bound               `col:"model_verdict" doc:"Its verdict in bottlenecks."`
	LimitedBy          string              `col:"limited_by" doc:"As in bottlenecks."`
	CyclesPerIteration table.Null[float64] `col:"cycles_per_iteration" unit:"cycles" doc:"As in bottlenecks."`
	ExcessCycles       table.Null[float64] `col:"excess_cycles" unit:"cycles" doc:"As in bottlenecks."`
}

// Kernels joins the analyses.
var Kernels = table.Declare[Kernel]("kernels", "One row per kernel of a folder, with what each analysis says about it.")

// Concern is a kind of finding.
type Concern string

// The concerns.
const (
	DivergedConcern      Concern = "diverged"
	OverLimitConcern     Concern = "over_limit"
	BelowMinimumConcern  Concern = "below_minimum"
	NotComparableConcern Concern = "not_comparable"
	NotReplayedConcern   Concern = "not_replayed"
	NotMeasuredConcern   Concern = "not_measured"
	FailedInputConcern   Concern = "failed"
	NearLimitConcern     Concern = "near_limit"
	WasteConcern         Concern = "waste"
	MaskedLanesConcern   Concern = "masked_lanes"
	StalledLoopConcern   Concern = "stalled_loop"
)

// IsIncomplete reports whether a concern leaves something unchecked, rather than failing a check.
func (c Concern) IsIncomplete() bool {
	return c == NotComparableConcern || c == NotMeasuredConcern || c == FailedInputConcern
}

// Priority is a row of [Priorities].
type Priority struct {
	Origin
	KernelID
	Ordinal int64   `col:"ordinal" doc:"Its place, from 0: what sets the exit code comes first."`
	Kind    Concern `col:"kind" doc:"diverged, over_limit, below_minimum, not_replayed, not_comparable, not_measured, failed, near_limit, waste, masked_lanes or stalled_loop."`
	Fails   bool    `col:"fails" doc:"Whether it sets the exit code."`
	Subject string  `col:"subject" doc:"The kernel, variable or region, or else the file."`
	Message string  `col:"message" doc:"What is wrong with it."`
	Others  int64   `col:"others" doc:"How many more there are of its kind."`
}

// Priorities says what to act on first.
var Priorities = table.Declare[Priority]("findings", "One row per kind of finding, for the first or largest of that kind. Known failures are left out.")
