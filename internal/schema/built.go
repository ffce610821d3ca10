package schema

import "kernlens/internal/table"

// SyclFile is what a reader found in one of a SYCL build's files.
type SyclFile struct {
	Name         string
	Sightings    table.Batch[Sighting]
	Declarations table.Batch[Declared]
	Signatures   table.Batch[SignatureRow]
	Properties   table.Batch[PropertyValue]
}

// Stage says how far a build had come when a file was written.
type Stage string

// The stages.
const (
	// BeforeElimination says nothing about which arguments die.
	BeforeElimination Stage = "before"
	// AfterElimination shows the kernel as it is launched: with no mask, nothing was removed.
	AfterElimination Stage = "after"
	// EitherStage is IR with no mask, which is from before elimination or from a build without it.
	EitherStage Stage = "either"
)

// Sighting is a row of [Sightings].
type Sighting struct {
	Kernel  string `col:"kernel" doc:"The kernel's symbol."`
	Stage   Stage  `col:"stage" doc:"before, after or either."`
	Target  string `col:"target" doc:"The device architecture."`
	IsESIMD bool   `col:"is_esimd" doc:"Its image holds explicit SIMD kernels."`
	// Mask has a byte for each argument, so that it can be a map's key.
	Mask       string            `col:"mask" doc:"For each argument, 1 if it is dead and 0 if it is live."`
	SizesFrom  SizeSource        `col:"sizes_from" doc:"The kind of file, if it gives sizes."`
	Sizes      []int64           `col:"sizes" doc:"Of the arguments that the kernel has at this stage."`
	SourceFile string            `col:"source_file" doc:"The file that defines the kernel."`
	Line       table.Null[int64] `col:"line" doc:"Its line there."`
}

// The characters of a [Sighting]'s mask.
const (
	LiveMark = '0'
	DeadMark = '1'
)

// Sightings has one row each time that a file mentions a SYCL kernel.
var Sightings = table.Declare[Sighting]("sightings", "One row each time that a file mentions a SYCL kernel.")

// Declared is a row of [Declarations].
type Declared struct {
	Sighting int64 `col:"sighting" doc:"The row in the file's sightings, whose arguments these are in order."`
	Declaration
}

// Declarations has one row per argument that a file describes.
var Declarations = table.Declare[Declared]("declarations", "One row per argument that a file describes.")

// SignatureRow is a row of [SignatureRows]: one captured variable, as the host code describes it to the runtime.
type SignatureRow struct {
	Kind   int64 `col:"kind" doc:"kernel_param_kind_t."`
	Info   int64 `col:"info" doc:"A size or, for an accessor, its target and dimensions."`
	Offset int64 `col:"closure_offset" doc:"Its place in the host's closure."`
	First  bool  `col:"starts_array" doc:"It starts a source file's array."`
}

// SignatureRows holds the kernel_signatures arrays of a binary.
var SignatureRows = table.Declare[SignatureRow]("signature_rows", "One row per entry of a binary's kernel_signatures arrays.")

// PropertyValues holds a file's properties, in order.
var PropertyValues = table.Declare[PropertyValue]("property_values", "One row per property in a file.")
