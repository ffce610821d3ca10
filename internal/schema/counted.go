package schema

import "kernlens/internal/table"

// DumpFormat is a kind of counter dump.
type DumpFormat string

// The kinds of dump.
const (
	GTPinChannels DumpFormat = "gtpin-simdprof-hlif"
	GTPinPlain    DumpFormat = "gtpin-simdprof"
	Instcount     DumpFormat = "pti-instcount-text"
	NCUDetails    DumpFormat = "ncu-details"
	NCURaw        DumpFormat = "ncu-raw"
	NCUTransposed DumpFormat = "ncu-transposed"
	NCUSource     DumpFormat = "ncu-source"
	RocprofWide   DumpFormat = "rocprof-wide"
	RocprofLong   DumpFormat = "rocprof-long"
)

// IsGTPin reports whether the dump is of basic blocks.
func (f DumpFormat) IsGTPin() bool { return f == GTPinChannels || f == GTPinPlain }

// IsNVIDIA reports whether the dump tells active lanes from those that are also predicated on.
func (f DumpFormat) IsNVIDIA() bool {
	return f == NCUDetails || f == NCURaw || f == NCUTransposed || f == NCUSource
}

// GTPinChannelCount is the length of a block's channel counts.
const GTPinChannelCount = 32

// Counts is a part of a dump. A kernel's row comes with or after the last of its other rows.
type Counts struct {
	Format       DumpFormat
	Blocks       table.Batch[ReadBlock]
	Instructions table.Batch[ReadInstruction]
	Launches     table.Batch[ReadLaunch]
	Kernels      table.Batch[ReadKernel]
}

// DumpKernel says whose row it is.
type DumpKernel struct {
	Ordinal int64             `col:"ordinal" doc:"Place in the dump."`
	Name    string            `col:"name" doc:"As written."`
	Width   table.Null[int64] `col:"width" doc:"SIMD width, where the dump gives it."`
}

// ReadKernel is a row of [ReadKernels].
type ReadKernel struct {
	DumpKernel
	Runs     table.Null[int64] `col:"runs" doc:"Launches, for a dump that has no row for each."`
	Complete bool              `col:"complete" doc:"Its rows are whole and their sums agree."`
	MayBeCut bool              `col:"may_be_cut" doc:"Its listing has no instruction that ends a thread."`
	MayWrap  bool              `col:"may_wrap" doc:"A count is large enough to suggest that 32 bits overflowed."`
}

// ReadKernels ends kernels.
var ReadKernels = table.Declare[ReadKernel]("read_kernels", "One row per kernel in a dump.")

// ReadBlock is a row of [ReadBlocks].
type ReadBlock struct {
	DumpKernel
	BlockCounts
	Sound bool `col:"sound" doc:"Its channel counts add up to its total."`
}

// ReadBlocks holds GTPin's blocks.
var ReadBlocks = table.Declare[ReadBlock]("read_blocks", "One row per block in a dump.")

// LaneCounters are counts as read.
type LaneCounters struct {
	Issues table.Null[uint64] `col:"issues" doc:"Instructions issued."`
	Active table.Null[uint64] `col:"active" doc:"Active lanes."`
	PredOn table.Null[uint64] `col:"pred_on" doc:"Active lanes that were not predicated off."`
}

// Plus adds counters.
func (c LaneCounters) Plus(other LaneCounters) LaneCounters {
	return LaneCounters{table.Sum(c.Issues, other.Issues), table.Sum(c.Active, other.Active), table.Sum(c.PredOn, other.PredOn)}
}

// ReadInstruction is a row of [ReadInstructions].
type ReadInstruction struct {
	DumpKernel
	InstructionFacts
	LaneCounters
}

// ReadInstructions holds counted instructions.
var ReadInstructions = table.Declare[ReadInstruction]("read_instructions", "One row per instruction in a dump.")

// ReadLaunch is a row of [ReadLaunches].
type ReadLaunch struct {
	DumpKernel
	LaunchFacts
	LaneCounters
	ActiveShare table.Null[float64] `col:"active_share" doc:"The profiler's own ratio of active lanes."`
	PredOnShare table.Null[float64] `col:"pred_on_share" doc:"The same for lanes that were not predicated off."`
	LowShare    table.Null[float64] `col:"low_share" doc:"In a summary, the lowest pred_on_share of a launch."`
	HighShare   table.Null[float64] `col:"high_share" doc:"In a summary, the highest."`
}

// ReadLaunches holds profiled launches.
var ReadLaunches = table.Declare[ReadLaunch]("read_launches", "One row per launch in a dump.")

// Dump is what a reader says of a whole file. With no format, the file is not its own.
type Dump struct {
	Format DumpFormat
	// Faults make the file failed; Doubts are warnings.
	Faults, Doubts []error
}

// maxFaults keeps a file of garbage from filling the diagnostics.
const maxFaults = 10

// Fail notes a fault, unless it is nil.
func (d *Dump) Fail(err error) {
	if err != nil && len(d.Faults) < maxFaults {
		d.Faults = append(d.Faults, err)
	}
}

// Doubt notes a warning.
func (d *Dump) Doubt(err error) {
	if len(d.Doubts) < maxFaults {
		d.Doubts = append(d.Doubts, err)
	}
}
