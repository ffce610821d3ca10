package schema

import (
	"fmt"
	"math"

	"kernlens/internal/table"
)

func dumpTables() []table.Info {
	return []table.Info{Efficiencies.Info, HotSpots.Info, ChannelBlocks.Info, CounterLaunches.Info, CounterInstructions.Info}
}

// CountedKernel identifies a kernel in a counter dump.
type CountedKernel struct {
	Origin
	KernelID
	KernelOrdinal int64 `col:"kernel_ordinal" doc:"The kernel's place in its dump, from 0; names can repeat."`
}

// Lanes says how well some issued instructions filled their lanes.
type Lanes struct {
	Issues      table.Null[uint64] `col:"issues" doc:"Instructions issued, each by one hardware thread or warp. GTPin: a lower bound. AMD: SQ_ACTIVE_INST_VALU."`
	ActiveLanes table.Null[uint64] `col:"active_lanes" doc:"Lanes that were on, over those issues; null if the dump has only ratios. AMD: SQ_THREAD_CYCLES_VALU."`
	PredOnLanes table.Null[uint64] `col:"pred_on_lanes" doc:"NVIDIA: the active lanes that were not predicated off."`
	LaneSlots   table.Null[uint64] `col:"lane_slots" doc:"Lanes that the issued instructions offered. GTPin: a lower bound."`

	WidthUtilization table.Null[float64] `col:"width_utilization" doc:"Share of the SIMD width that did work."`
	MaskEfficiency   table.Null[float64] `col:"mask_efficiency" doc:"Share of the offered lanes that did work: the measure of divergence."`
	ActiveEfficiency table.Null[float64] `col:"active_efficiency" doc:"NVIDIA and AMD: share of lanes that were active, even if predicated off."`
	IsUpperBound     bool                `col:"is_upper_bound" doc:"The ratios are upper bounds, and the idle and masked slots lower bounds."`

	IdleSlots   table.Null[float64] `col:"idle_slots" doc:"SIMD width times issues, less the lanes that did work; as precise as the ratios."`
	MaskedSlots table.Null[float64] `col:"masked_slots" doc:"The idle slots that an instruction offered and a mask turned off."`
	NarrowSlots table.Null[float64] `col:"narrow_slots" doc:"The other idle slots, lost to instructions narrower than the SIMD width. GTPin: an estimate."`
}

// Percent spells a ratio of [Lanes]. It rounds a bound up, so that it stays one.
func Percent(ratio float64, isUpperBound bool) string {
	if isUpperBound {
		return fmt.Sprintf("at most %.2f%%", math.Ceil(ratio*1e4-1e-9)/100)
	}
	return fmt.Sprintf("%.2f%%", ratio*100)
}

// Gate is the outcome of holding a kernel to a minimum efficiency.
type Gate string

// The outcomes. A kernel with no minimum has none.
const (
	MeetsMinimum Gate = "meets_minimum"
	BelowMinimum Gate = "below_minimum"
	Unproven     Gate = "unproven"
	NotMeasured  Gate = "not_measured"
)

// Fails reports whether the outcome sets the exit code.
func (g Gate) Fails() bool { return g == BelowMinimum || g == NotMeasured }

// Efficiency is a row of [Efficiencies].
type Efficiency struct {
	CountedKernel
	Format       DumpFormat        `col:"format" doc:"The kind of dump, as in inputs."`
	Complete     bool              `col:"complete" doc:"False if the kernel's part of the dump is cut or inconsistent."`
	SIMDWidth    table.Null[int64] `col:"simd_width" doc:"Compiled SIMD width, warp size or wave size. instcount: the largest execution size."`
	WidthAssumed bool              `col:"width_assumed" doc:"The dump gives no wave size, and 64 is assumed."`
	Launches     table.Null[int64] `col:"launches" doc:"Launches that were counted."`
	DurationNS   table.Null[int64] `col:"duration_ns" unit:"ns" doc:"Their total time under the profiler."`
	Blocks       table.Null[int64] `col:"blocks" doc:"GTPin: rows in channel_blocks."`
	Lanes
	ChannelCounts []uint64            `col:"channel_counts" doc:"GTPin: the blocks' channel_counts, summed."`
	WorstLaunch   table.Null[float64] `col:"min_launch_efficiency" doc:"Lowest mask_efficiency of any launch."`
	BestLaunch    table.Null[float64] `col:"max_launch_efficiency" doc:"Highest mask_efficiency of any launch."`
	Note          string              `col:"note" doc:"Why a figure is missing or in doubt, and what to do about it."`

	MinEfficiency table.Null[float64] `col:"min_efficiency" doc:"The minimum for mask_efficiency, from the settings."`
	Verdict       Gate                `col:"verdict" doc:"meets_minimum, below_minimum, unproven (only a bound meets it) or not_measured; null with no minimum."`
	KnownFailure  bool                `col:"known_failure" doc:"The settings keep this kernel out of the exit code."`
}

// Efficiencies has one row per kernel in a counter dump.
var Efficiencies = table.Declare[Efficiency]("efficiency", "One row per kernel in a counter dump.")

// HotSpot is a row of [HotSpots].
type HotSpot struct {
	CountedKernel
	Ordinal     int64               `col:"ordinal" doc:"Place by idle slots or, where those are unknown, by work; from 0."`
	Block       table.Null[int64]   `col:"block" doc:"The basic block."`
	ByteOffset  table.Null[uint64]  `col:"byte_offset" unit:"bytes" doc:"For an instruction, its place in the kernel."`
	Description string              `col:"description" doc:"The instruction, or the block's range of instruction ids."`
	Share       table.Null[float64] `col:"share" doc:"Its share of the kernel's idle slots or, where those are unknown, of its work."`
	Lanes
}

// HotSpots has each kernel's most wasteful blocks or instructions.
var HotSpots = table.Declare[HotSpot]("lane_hot_spots", "The ten blocks or instructions of each kernel that idle most lanes, over all its launches.")

// ChannelBlock is a row of [ChannelBlocks].
type ChannelBlock struct {
	CountedKernel
	BlockCounts
	Instructions int64              `col:"instructions" doc:"Instructions in the block."`
	Executions   table.Null[uint64] `col:"executions" doc:"A lower bound on how often the block ran."`
	Lanes
}

// BlockCounts is a block as GTPin prints it.
type BlockCounts struct {
	Block         int64    `col:"block" doc:"The basic block's id."`
	Head          int64    `col:"head" doc:"Id of its first instruction."`
	Tail          int64    `col:"tail" doc:"Id of its last instruction."`
	Channels      uint64   `col:"channels" doc:"Channels executed; a SEND counts as one."`
	ChannelCounts []uint64 `col:"channel_counts" doc:"32 counts, by position within the instruction and not by work-item; null for plain simdprof."`
	Complete      bool     `col:"complete" doc:"False if its kernel's part of the dump is cut or inconsistent."`
}

// ChannelBlocks has one row per basic block.
var ChannelBlocks = table.Declare[ChannelBlock]("channel_blocks", "One row per basic block in a GTPin dump.")

// CounterLaunch is a row of [CounterLaunches].
type CounterLaunch struct {
	CountedKernel
	LaunchFacts
	Lanes
}

// LaunchFacts is what a profiler says about a launch, apart from its lanes.
type LaunchFacts struct {
	Launch        table.Null[int64] `col:"launch" doc:"The profiler's id for it; on a source page, its place in the file."`
	Launches      int64             `col:"launches" doc:"1, except in a per-kernel summary."`
	Device        string            `col:"device" doc:"The profiler's name for the device."`
	GridBlocks    table.Null[int64] `col:"grid_blocks" doc:"NVIDIA: blocks in the grid."`
	GridWorkItems table.Null[int64] `col:"grid_work_items" doc:"AMD: work-items in the grid."`
	BlockThreads  table.Null[int64] `col:"block_threads" doc:"Threads in a block or workgroup."`
	DurationNS    table.Null[int64] `col:"duration_ns" unit:"ns" doc:"Time under the profiler."`
}

// CounterLaunches has one row per profiled launch.
var CounterLaunches = table.Declare[CounterLaunch]("counter_launches", "One row per launch in an NVIDIA or AMD dump.")

// CounterInstruction is a row of [CounterInstructions].
type CounterInstruction struct {
	CountedKernel
	InstructionFacts
	Lanes
}

// InstructionFacts places an instruction.
type InstructionFacts struct {
	Launch        table.Null[int64] `col:"launch" doc:"As in counter_launches; null for instcount, which sums over launches."`
	Block         table.Null[int64] `col:"block" doc:"Its basic block, where the dump marks them."`
	ByteOffset    uint64            `col:"byte_offset" unit:"bytes" doc:"Its place from the kernel's first instruction."`
	Instruction   string            `col:"instruction" doc:"Its disassembly."`
	ExecutionSize table.Null[int64] `col:"execution_size" doc:"Lanes that it offers."`
}

// CounterInstructions has one row per counted instruction.
var CounterInstructions = table.Declare[CounterInstruction]("counter_instructions",
	"One row per instruction in an instcount dump, and per instruction and launch on an Nsight Compute source page.")
