package schema

import "kernlens/internal/table"

// Verdict is the outcome of comparing a replay with its recording.
type Verdict string

// The verdicts.
const (
	Identical       Verdict = "identical"
	WithinTolerance Verdict = "within_tolerance"
	Diverged        Verdict = "diverged"
	NotComparable   Verdict = "not_comparable"
	NotReplayed     Verdict = "not_replayed"
)

// Fails reports whether the verdict sets the exit code.
func (v Verdict) Fails() bool { return v == Diverged || v == NotComparable }

// Comparison identifies one replay of one instance.
type Comparison struct {
	Origin
	KernelID
	Replay string `col:"replay" doc:"The output compared with the recording, a path like source; null if there is none."`
}

// Divergence is a row of [Divergences].
type Divergence struct {
	Comparison
	Verdict      Verdict `col:"verdict" doc:"identical, within_tolerance, diverged, not_comparable or not_replayed."`
	Reason       string  `col:"reason" doc:"Why the verdict is not_comparable."`
	KnownFailure bool    `col:"known_failure" doc:"The settings keep this kernel out of the exit code."`
	AssumesType  bool    `col:"assumes_type" doc:"The pass rests on a buffer that may be mixed holding one type throughout."`

	ComparedBytes  table.Null[int64] `col:"compared_bytes" unit:"bytes" doc:"Length of the record output."`
	DifferingBytes table.Null[int64] `col:"differing_bytes" unit:"bytes" doc:"Bytes in which the two outputs differ."`
	DifferingRuns  table.Null[int64] `col:"differing_runs" doc:"Stretches of adjacent differing bytes."`
	FirstOffset    table.Null[int64] `col:"first_offset" unit:"bytes" doc:"First differing byte."`
	LastOffset     table.Null[int64] `col:"last_offset" unit:"bytes" doc:"Last differing byte."`

	WrittenBytes       table.Null[int64] `col:"written_bytes" unit:"bytes" doc:"Bytes that the recorded kernel changed: input against record output."`
	WrittenRuns        table.Null[int64] `col:"written_runs" doc:"Stretches of adjacent written bytes."`
	FirstWrittenOffset table.Null[int64] `col:"first_written_offset" unit:"bytes" doc:"First written byte."`
	LastWrittenOffset  table.Null[int64] `col:"last_written_offset" unit:"bytes" doc:"Last written byte."`

	LeadingPadding table.Null[int64] `col:"leading_padding" unit:"bytes" doc:"Bytes dropped from the start of an old-layout replay to align it."`
	ReplayTeams    table.Null[int64] `col:"replay_teams" doc:"Teams of a replay at another launch size than the recorded one."`
	ReplayThreads  table.Null[int64] `col:"replay_threads" doc:"Threads of a replay at another launch size than the recorded one."`

	InputsMatch         table.Null[bool]  `col:"inputs_match" doc:"diff: the recorded inputs are equal; null if only structs that may hold pointers differ."`
	InputDifferences    string            `col:"input_differences" doc:"diff: the buffers, globals and arguments that differed before the launch."`
	InputDifferingBytes table.Null[int64] `col:"input_differing_bytes" unit:"bytes" doc:"diff: bytes in which the input snapshots differ."`
	IgnoredBytes        table.Null[int64] `col:"ignored_bytes" unit:"bytes" doc:"diff: differing bytes left out because neither kernel wrote their element."`
	FirstDifference     bool              `col:"first_difference" doc:"diff: the folder's first kernel whose inputs match and whose outputs do not."`

	InputSnapshot  string `col:"input_snapshot" doc:"The recording's input, a path like source."`
	RecordSnapshot string `col:"record_snapshot" doc:"The recording's output, a path like source."`

	ReplayedCode
}

// ReplayedCode is what kernlens replay ran.
type ReplayedCode struct {
	ReplayImage       string `col:"replay_image" doc:"The file given to kernlens replay --image; null for the recorded code."`
	ReplayImageSHA256 string `col:"replay_image_sha256" doc:"SHA-256 of the device image that kernlens replay ran."`
	ReplayProducer    string `col:"replay_producer" doc:"The compiler of replay_image, from DWARF."`
}

// Divergences has one row per instance and replay.
var Divergences = table.Declare[Divergence]("divergence", "One row per instance and replay.")

// Outside names bytes that belong to no known buffer.
const Outside = "(outside buffers)"

// Buffer is a row of [Buffers].
type Buffer struct {
	Comparison
	Buffer       string     `col:"buffer" doc:"The source variable, with its section unless that starts at 0; else argN, @offset or (outside buffers)."`
	Argument     string     `col:"argument" doc:"The kernel's own name for the buffer."`
	Verdict      Verdict    `col:"verdict" doc:"As in divergence, for this buffer alone."`
	ElementType  string     `col:"element_type" doc:"i8 to i64, u8 to u64, f16, bf16, f32 or f64; if null, the elements are bytes."`
	DeclaredType string     `col:"declared_type" doc:"The argument's type as its source spells it."`
	TypeFrom     Provenance `col:"type_from" doc:"settings or dwarf."`
	ExtentFrom   Provenance `col:"extent_from" doc:"settings, log, inferred (up to the next pointer argument) or file (a raw diff)."`
	ByteOffset   int64      `col:"byte_offset" unit:"bytes" doc:"Start in the snapshot."`
	Bytes        int64      `col:"bytes" unit:"bytes" doc:"Length."`
	Elements     int64      `col:"elements" doc:"Length in elements."`

	WrittenElements   table.Null[int64] `col:"written_elements" doc:"Elements that the recorded kernel changed."`
	DifferingElements table.Null[int64] `col:"differing_elements" doc:"Elements whose bits differ."`
	OutOfTolerance    table.Null[int64] `col:"out_of_tolerance" doc:"Elements that fail."`
	MissedWrites      table.Null[int64] `col:"missed_writes" doc:"Differing elements that the recording wrote and the replay left unchanged."`
	StrayWrites       table.Null[int64] `col:"stray_writes" doc:"Differing elements that the replay wrote and the recording left unchanged."`
	FirstIndex        table.Null[int64] `col:"first_index" doc:"First differing element. Indices count from the buffer's start."`
	LastIndex         table.Null[int64] `col:"last_index" doc:"Last differing element."`

	MaxAbs        table.Null[float64] `col:"max_abs" doc:"Largest absolute error. Columns from here to max_error cover differing finite pairs."`
	MaxAbsIndex   table.Null[int64]   `col:"max_abs_index" doc:"Its element; ties go to the lowest index."`
	MaxAbsInteger table.Null[uint64]  `col:"max_abs_integer" doc:"max_abs for integers, exact beyond 2^53."`
	MaxRel        table.Null[float64] `col:"max_rel" doc:"Largest error relative to the recorded value, skipping a recorded 0."`
	MaxRelIndex   table.Null[int64]   `col:"max_rel_index" doc:"Its element."`
	MaxULP        table.Null[uint64]  `col:"max_ulp" doc:"Largest distance between floats in representable steps; 0 and -0 are one position."`
	MaxULPIndex   table.Null[int64]   `col:"max_ulp_index" doc:"Its element."`
	MinError      table.Null[float64] `col:"min_error" doc:"Lowest signed error: replay minus record."`
	MaxError      table.Null[float64] `col:"max_error" doc:"Highest signed error."`

	RTol       table.Null[float64] `col:"rtol" doc:"Relative tolerance applied; null where the comparison is exact."`
	ATol       table.Null[float64] `col:"atol" doc:"Absolute tolerance applied."`
	MayBeMixed bool                `col:"may_be_mixed" doc:"These floats may include other types, so a differing zero, subnormal or NaN fails."`
	NeededATol table.Null[float64] `col:"needed_atol" doc:"Smallest atol that would pass a failing buffer; null if none would."`

	BufferMap
}

// The resolution of a [BufferMap].
const (
	Slices        = 64
	SizedPerSlice = 64
)

// BufferMap says where in a buffer things happened, and how large the errors are.
type BufferMap struct {
	SliceElements     table.Null[int64]  `col:"slice_elements" doc:"Length of the slices, at most 64, into which the buffer is cut; the last may be shorter."`
	WrittenSlices     table.Null[uint64] `col:"written_slices" doc:"Bit i is set if the recorded kernel changed an element of slice i."`
	DifferingBySlice  []int64            `col:"differing_by_slice" doc:"differing_elements in each slice; null if there are none."`
	FailingBySlice    []int64            `col:"failing_by_slice" doc:"out_of_tolerance in each slice; null if there are none."`
	HistogramElements table.Null[int64]  `col:"histogram_elements" doc:"Elements behind error_histogram: each slice's first 64 within tolerance, and its first 64 out of it."`
	ErrorHistogram    []int64            `col:"error_histogram" doc:"Their finite pairs, by distance in ULPs or between integers: 0, 1, 2-3, 4-7 and so on."`

	FailingHistogramElements table.Null[int64] `col:"failing_histogram_elements" doc:"Those of histogram_elements that are out of tolerance."`
	FailingHistogram         []int64           `col:"failing_histogram" doc:"Their share of error_histogram."`
}

// Buffers has one row per buffer of a comparison.
var Buffers = table.Declare[Buffer]("divergence_buffers",
	"One row per buffer of an instance and replay. Bytes outside buffers have a row where they were written or differ.")

// WorstElement is a row of [WorstElements].
type WorstElement struct {
	Comparison
	Buffer         string              `col:"buffer" doc:"As in divergence_buffers."`
	Ordinal        int64               `col:"ordinal" doc:"Place from the worst, at 0: failing elements first, then by absolute error, then by index."`
	ElementIndex   int64               `col:"element_index" doc:"Index from the buffer's start."`
	Element        string              `col:"element" doc:"The element in the source's terms, such as idx[203], or pos[2]+4 for byte 4 of a struct."`
	ByteOffset     int64               `col:"byte_offset" unit:"bytes" doc:"Its place in the snapshot."`
	OutOfTolerance bool                `col:"out_of_tolerance" doc:"Whether it fails."`
	InputText      string              `col:"input_text" doc:"Its value before the recorded launch, as exact text."`
	RecordText     string              `col:"record_text" doc:"The recorded value, as exact text."`
	ReplayText     string              `col:"replay_text" doc:"The replayed value, as exact text."`
	RecordValue    table.Null[float64] `col:"record_value" doc:"The recorded value; null where a double cannot hold it exactly."`
	ReplayValue    table.Null[float64] `col:"replay_value" doc:"The replayed value; null where a double cannot hold it exactly."`
	Error          table.Null[float64] `col:"signed_error" doc:"Replay minus record, for a finite pair."`
	RelError       table.Null[float64] `col:"rel_error" doc:"Absolute error relative to the recorded value."`
	ULP            table.Null[uint64]  `col:"ulp" doc:"Distance between floats in representable steps."`
}

// WorstElements has the worst differing elements of each buffer.
var WorstElements = table.Declare[WorstElement]("divergence_elements", "One row for each of a buffer's worst differing elements.")
