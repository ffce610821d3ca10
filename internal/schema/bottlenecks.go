package schema

import "kernlens/internal/table"

func bottleneckTables() []table.Info {
	return []table.Info{
		Bottlenecks.Info, CriticalEdges.Info, RegionInstructions.Info, BusyResources.Info,
		ResourcePressures.Info, Timelines.Info, ModelReports.Info,
	}
}

// RegionID identifies a code region of an llvm-mca report.
type RegionID struct {
	Origin
	Region int64 `col:"region" doc:"The region's place in its file, from 0; names can be empty or repeat."`
}

// OfRegion returns the key of any row about a region.
func (id RegionID) OfRegion() RegionID { return id }

// Bound says what limits a loop.
type Bound string

// The verdicts on a region.
const (
	ResourceBound Bound = "resource_bound"
	RegisterBound Bound = "register_bound"
	MemoryBound   Bound = "memory_bound"
	DispatchBound Bound = "dispatch_bound"
	Balanced      Bound = "balanced"
	NotAnalysed   Bound = "not_analysed"
)

// AnalysisForm is the form that llvm-mca's bottleneck analysis takes in a report. It is empty if there is none.
type AnalysisForm string

// The forms.
const (
	FullAnalysis AnalysisForm = "full"
	NoPressure   AnalysisForm = "no_pressure"
)

// Bottleneck is a row of [Bottlenecks].
type Bottleneck struct {
	RegionID
	Name         string `col:"name" doc:"From LLVM-MCA-BEGIN."`
	Report       int64  `col:"report" doc:"Its row in mca_reports."`
	CPU          string `col:"cpu" doc:"The CPU modelled; a text report does not say."`
	Instructions int64  `col:"instructions" doc:"Instructions in one iteration."`

	Verdict            Bound               `col:"verdict" doc:"resource_bound, register_bound, memory_bound, dispatch_bound, balanced or not_analysed."`
	LimitedBy          string              `col:"limited_by" doc:"The resources, registers or kind of stall behind the verdict, where the report names them."`
	Evidence           string              `col:"evidence" doc:"Why, in words."`
	CyclesPerIteration table.Null[float64] `col:"cycles_per_iteration" unit:"cycles" doc:"total_cycles over iterations."`
	ThroughputLimit    table.Null[float64] `col:"throughput_limit" unit:"cycles" doc:"The greatest of block_rthroughput, the use of the busiest unit and the time to dispatch."`
	ExcessCycles       table.Null[float64] `col:"excess_cycles" unit:"cycles" doc:"cycles_per_iteration less throughput_limit, and at least 0."`

	RegionSummary
	Analysis AnalysisForm `col:"analysis" doc:"llvm-mca's bottleneck analysis: full, no_pressure (which has no figures) or null if the report has none."`
	PressureCauses
	DispatchStalls
}

// RegionSummary is llvm-mca's summary view.
type RegionSummary struct {
	Iterations       table.Null[int64]   `col:"iterations" doc:"Iterations simulated."`
	TotalCycles      table.Null[int64]   `col:"total_cycles" unit:"cycles" doc:"Cycles of all iterations."`
	TotalUops        table.Null[int64]   `col:"total_uops" doc:"Micro-operations of all iterations."`
	DispatchWidth    table.Null[int64]   `col:"dispatch_width" doc:"Micro-operations that can be dispatched in a cycle."`
	IPC              table.Null[float64] `col:"ipc" doc:"Instructions per cycle."`
	UopsPerCycle     table.Null[float64] `col:"uops_per_cycle" doc:"Micro-operations per cycle."`
	BlockRThroughput table.Null[float64] `col:"block_rthroughput" unit:"cycles" doc:"Cycles per iteration if nothing waited for data and units shared their work evenly. Text has one decimal."`
}

// PressureCauses says in how many cycles the back end fell behind, and why. The causes overlap.
type PressureCauses struct {
	PressureShare table.Null[float64] `col:"pressure_share" doc:"Share of cycles in which pressure rose, rounded as llvm-mca prints it. The shares overlap: never add them."`
	ResourceShare table.Null[float64] `col:"resource_share" doc:"Share of cycles in which a busy resource raised it."`
	DataShare     table.Null[float64] `col:"data_share" doc:"Share of cycles in which a register or memory dependency raised it."`
	RegisterShare table.Null[float64] `col:"register_share" doc:"Share of cycles in which a register dependency raised it."`
	MemoryShare   table.Null[float64] `col:"memory_share" doc:"Share of cycles in which a memory dependency raised it."`

	PressureCycles table.Null[int64] `col:"pressure_cycles" unit:"cycles" doc:"The count behind pressure_share; from text, null unless only one count gives the percentage."`
	ResourceCycles table.Null[int64] `col:"resource_cycles" unit:"cycles" doc:"The count behind resource_share."`
	DataCycles     table.Null[int64] `col:"data_cycles" unit:"cycles" doc:"The count behind data_share."`
	RegisterCycles table.Null[int64] `col:"register_cycles" unit:"cycles" doc:"The count behind register_share."`
	MemoryCycles   table.Null[int64] `col:"memory_cycles" unit:"cycles" doc:"The count behind memory_share."`
}

// DispatchStalls is llvm-mca's dispatch statistics.
type DispatchStalls struct {
	StallRAT    table.Null[int64] `col:"stall_rat" unit:"cycles" doc:"Dispatch stalled with no physical register free or, in an in-order model, for an operand."`
	StallRCU    table.Null[int64] `col:"stall_rcu" unit:"cycles" doc:"Dispatch stalled with the reorder buffer full."`
	StallSchedQ table.Null[int64] `col:"stall_schedq" unit:"cycles" doc:"Dispatch stalled with the scheduler full."`
	StallLQ     table.Null[int64] `col:"stall_lq" unit:"cycles" doc:"Dispatch stalled with the load queue full."`
	StallSQ     table.Null[int64] `col:"stall_sq" unit:"cycles" doc:"Dispatch stalled with the store queue full."`
	StallGroup  table.Null[int64] `col:"stall_group" unit:"cycles" doc:"Dispatch stalled on the rules for a dispatch group."`
	StallUSH    table.Null[int64] `col:"stall_ush" unit:"cycles" doc:"Dispatch stalled on another hazard, such as AMDGPU's s_waitcnt."`
}

// Bottlenecks has one row per region.
var Bottlenecks = table.Declare[Bottleneck]("bottlenecks", "One row per code region in an llvm-mca report. The figures are a model's.")

// Dependency is the kind of an edge.
type Dependency string

// The kinds.
const (
	RegisterDependency Dependency = "register"
	MemoryDependency   Dependency = "memory"
	ResourceDependency Dependency = "resource"
)

// CriticalEdge is a row of [CriticalEdges].
type CriticalEdge struct {
	RegionID
	Step            int64               `col:"step" doc:"The edge's place in the sequence, from 0."`
	FromInstruction int64               `col:"from_instruction" doc:"The instruction waited for, as in region_instructions."`
	ToInstruction   int64               `col:"to_instruction" doc:"The instruction that waits."`
	LoopCarried     bool                `col:"loop_carried" doc:"The two belong to different iterations."`
	Kind            Dependency          `col:"kind" doc:"register, memory or resource."`
	Resource        string              `col:"resource" doc:"For a resource, its name, or its mask if the report has no name for it."`
	Register        string              `col:"register" doc:"For a register, its name; only text has it."`
	Probability     table.Null[float64] `col:"probability" doc:"For a resource, occurrences per iteration; only text has it."`
	FromID          int64               `col:"from_id" doc:"llvm-mca's FromID, among three copies of the loop."`
	ToID            int64               `col:"to_id" doc:"llvm-mca's ToID."`
	ResourceOrRegID table.Null[uint64]  `col:"resource_or_reg_id" doc:"llvm-mca's resource mask or register number; text has no register numbers."`
}

// CriticalEdges has one row per edge.
var CriticalEdges = table.Declare[CriticalEdge]("critical_edges", "One row per edge of a region's critical sequence.")

// RegionInstruction is a row of [RegionInstructions].
type RegionInstruction struct {
	RegionID
	Instruction int64  `col:"instruction" doc:"Its place in the region, from 0."`
	Assembly    string `col:"assembly" doc:"Its text, as written."`
	Limiting    bool   `col:"limiting" doc:"It is one of the instructions behind the region's verdict."`

	Uops        table.Null[int64]   `col:"uops" doc:"Micro-operations."`
	Latency     table.Null[int64]   `col:"latency" unit:"cycles" doc:"Cycles until its result is ready."`
	RThroughput table.Null[float64] `col:"rthroughput" unit:"cycles" doc:"Reciprocal throughput."`
	MayLoad     table.Null[bool]    `col:"may_load" doc:"It may read memory."`
	MayStore    table.Null[bool]    `col:"may_store" doc:"It may write memory."`
	SideEffects table.Null[bool]    `col:"side_effects" doc:"It has effects that the model leaves out."`

	Executions   table.Null[int64]   `col:"executions" doc:"Executions that the waits are averaged over. Text covers those past the timeline's cycle limit, and JSON may not."`
	OperandWait  table.Null[float64] `col:"operand_wait" unit:"cycles" doc:"Mean cycles from dispatch until its operands were ready."`
	ResourceWait table.Null[float64] `col:"resource_wait" unit:"cycles" doc:"Mean cycles from then until it was issued."`
}

// RegionInstructions has one row per instruction.
var RegionInstructions = table.Declare[RegionInstruction]("region_instructions", "One row per instruction of a region.")

// BusyResource is a row of [BusyResources].
type BusyResource struct {
	RegionID
	Resource string              `col:"resource" doc:"The resource; a busy group is charged to each member."`
	Share    table.Null[float64] `col:"share" doc:"Share of cycles in which it raised pressure, rounded as llvm-mca prints it. The shares overlap."`
	Cycles   table.Null[int64]   `col:"cycles" unit:"cycles" doc:"The count behind share; from text, null unless only one count gives the percentage."`
}

// BusyResources breaks down resource_share.
var BusyResources = table.Declare[BusyResource]("busy_resources", "One row per resource that llvm-mca's bottleneck analysis found busy in a region.")

// ResourcePressure is a row of [ResourcePressures].
type ResourcePressure struct {
	RegionID
	Instruction table.Null[int64]   `col:"instruction" doc:"The instruction; null in the rows for the whole iteration."`
	Resource    string              `col:"resource" doc:"The unit, such as HWPort5 or Zn3LSU.1."`
	Cycles      table.Null[float64] `col:"cycles" unit:"cycles" doc:"Cycles of use per iteration. Text has two decimals."`
}

// ResourcePressures has the use of each unit.
var ResourcePressures = table.Declare[ResourcePressure]("resource_pressure",
	"One row per unit that a region uses, and per unit that each of its instructions uses.")

// TimelineEntry is a row of [Timelines].
type TimelineEntry struct {
	RegionID
	Iteration   int64             `col:"iteration" doc:"From 0."`
	Instruction int64             `col:"instruction" doc:"As in region_instructions."`
	Dispatched  int64             `col:"dispatched" unit:"cycles" doc:"The cycle in which it was dispatched."`
	Ready       int64             `col:"ready" unit:"cycles" doc:"The cycle in which its operands were ready."`
	Issued      int64             `col:"issued" unit:"cycles" doc:"The cycle in which it was issued."`
	Executed    int64             `col:"executed" unit:"cycles" doc:"The cycle in which it finished."`
	Retired     table.Null[int64] `col:"retired" unit:"cycles" doc:"The cycle in which it retired; null past the timeline's cycle limit."`
}

// Timelines has one row per execution in a timeline.
var Timelines = table.Declare[TimelineEntry]("timeline", "One row per execution of an instruction in a JSON report's timeline.")

// ModelReport is a row of [ModelReports].
type ModelReport struct {
	Origin
	Report int64  `col:"report" doc:"The report's place in its file, from 0."`
	Format string `col:"format" doc:"mca-json or mca-text. Of what follows, text has only the resources."`
	CPU    string `col:"cpu" doc:"The CPU modelled."`
	SimulationParameters
	Resources string `col:"resources" doc:"The model's units in order, with spaces between them."`
}

// SimulationParameters are the flags of llvm-mca that its JSON records.
type SimulationParameters struct {
	MArch            string            `col:"march" doc:"-march."`
	MCPU             string            `col:"mcpu" doc:"-mcpu."`
	MTriple          string            `col:"mtriple" doc:"-mtriple."`
	Dispatch         table.Null[int64] `col:"dispatch" doc:"-dispatch, if given."`
	LoadQueue        table.Null[int64] `col:"lqueue" doc:"-lqueue, if given."`
	StoreQueue       table.Null[int64] `col:"squeue" doc:"-squeue, if given."`
	RegisterFileSize table.Null[int64] `col:"register_file_size" doc:"-register-file-size, if given."`
	NoAlias          table.Null[bool]  `col:"noalias" doc:"False if loads and stores could alias; null if the flag was left alone."`
}

// ModelReports has one row per run of llvm-mca.
var ModelReports = table.Declare[ModelReport]("mca_reports", "One row per llvm-mca report; a file may hold several.")
