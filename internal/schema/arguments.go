package schema

import "kernlens/internal/table"

func argumentTables() []table.Info {
	return []table.Info{DeadArguments.Info, Parameters.Info, Properties.Info}
}

// BuiltKernel identifies one build of a SYCL kernel. Its source is the first file that shows that build.
type BuiltKernel struct {
	Origin
	KernelID
	Variant int64 `col:"variant" doc:"Tells apart a folder's rows for one kernel, whose masks or live sizes differ; from 0."`
}

// SizeSource says where a kernel's argument sizes came from.
type SizeSource string

// The sources, best first.
const (
	FromOptRecord  SizeSource = "opt_record"
	FromHeader     SizeSource = "header"
	FromIR         SizeSource = "ir"
	FromSPIRV      SizeSource = "spirv"
	FromSignatures SizeSource = "inferred"
)

// KernelArguments is a row of [DeadArguments].
type KernelArguments struct {
	BuiltKernel
	Targets    string            `col:"targets" doc:"The targets that have this build, in order of name and joined by commas; null if no file says."`
	SourceFile string            `col:"source_file" doc:"The file that defines the kernel, from the header or the optimisation record."`
	Line       table.Null[int64] `col:"line" doc:"Its line there."`
	IsTwin     bool              `col:"is_twin" doc:"A range-rounding twin. A launch uses it or the user's kernel, so leave it out of sums."`

	HasMask   bool              `col:"has_mask" doc:"The compiler recorded which arguments are dead."`
	TotalArgs table.Null[int64] `col:"total_args" doc:"Arguments before elimination."`
	DeadArgs  table.Null[int64] `col:"dead_args" doc:"Arguments removed; null if no file is from after elimination."`

	TotalBytes table.Null[int64] `col:"total_bytes" unit:"bytes" doc:"Sum of the arguments' sizes before elimination."`
	DeadBytes  table.Null[int64] `col:"dead_bytes" unit:"bytes" doc:"Removed from each launch."`
	LiveBytes  table.Null[int64] `col:"live_bytes" unit:"bytes" doc:"Passed at each launch, without any padding that a driver adds."`
	SizesFrom  SizeSource        `col:"sizes_from" doc:"opt_record, header, ir or spirv, which are exact; or inferred, from the binary's kernel_signatures."`

	LimitBytes   int64            `col:"limit_bytes" unit:"bytes" doc:"The limit on live bytes, from the settings."`
	OverLimit    table.Null[bool] `col:"over_limit" doc:"Whether the live bytes pass the limit; null if the files do not decide it."`
	KnownFailure bool             `col:"known_failure" doc:"The settings keep this kernel out of the exit code."`
}

// IsNearLimit reports whether the live bytes are within the limit, and within 10% of it.
func (k *KernelArguments) IsNearLimit() bool {
	return k.LiveBytes.Valid && !k.OverLimit.V && float64(k.LiveBytes.V) >= 0.9*float64(k.LimitBytes)
}

// DeadArguments has one row per SYCL kernel and mask in a folder.
var DeadArguments = table.Declare[KernelArguments]("dead_arguments", "One row per SYCL kernel and mask in a folder.")

// Declaration is what the source says about an argument.
type Declaration struct {
	Name     string `col:"name" doc:"The captured variable or field, from the optimisation record."`
	TypeName string `col:"type_name" doc:"Its type, from the optimisation record."`
	Object   string `col:"object" doc:"accessor, stream, sampler or another SYCL object that the argument belongs to; null for plain data and pointers."`
	Part     string `col:"part" doc:"For an accessor or a stream: pointer, access range, memory range, offset or flush size."`
}

// Parameter is a row of [Parameters].
type Parameter struct {
	BuiltKernel
	Ordinal int64             `col:"ordinal" doc:"Place before elimination, from 0."`
	Dead    table.Null[bool]  `col:"dead" doc:"Whether it was removed."`
	Bytes   table.Null[int64] `col:"bytes" unit:"bytes" doc:"Its size."`
	Declaration
}

// Parameters has one row per argument of a SYCL kernel.
var Parameters = table.Declare[Parameter]("parameters", "One row per argument of a row in dead_arguments.")

// PropertyType is the number that a property file gives a value's type.
type PropertyType = int64

// The types.
const (
	NumberProperty PropertyType = 1
	BytesProperty  PropertyType = 2
)

// PropertyValue is one property of a device image, or an empty set.
type PropertyValue struct {
	Image   int64             `col:"image" doc:"The device image's place in its file, from 0."`
	SetName string            `col:"set_name" doc:"The property set."`
	Name    string            `col:"name" doc:"The property's key; null for a set that is empty."`
	Type    table.Null[int64] `col:"value_type" doc:"1 for a number, 2 for bytes."`
	Text    string            `col:"value_text" doc:"The value as a property file spells it."`
}

// Property is a row of [Properties].
type Property struct {
	Origin
	PropertyValue
}

// Properties has one row per property of a SYCL device image.
var Properties = table.Declare[Property]("sycl_properties", "One row per property in a property file or a binary, and per mask in IR.")
