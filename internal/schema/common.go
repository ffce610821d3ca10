// Package schema declares every table, once. The Arrow and Parquet schemas,
// their metadata and docs/tables.md all come from these structs.
//
// Stored tables go into result folders. The others carry what readers found
// to the transforms.
package schema

import (
	"slices"

	"kernlens/internal/table"
)

// Stored lists the tables of a result folder in the order in which a run emits
// them. Details follow the verdicts that they explain, so that a consumer can
// choose what to keep as rows go by.
func Stored() []table.Info {
	return slices.Concat(
		[]table.Info{Divergences.Info, Launches.Info, Buffers.Info, WorstElements.Info, Arguments.Info, Globals.Info, ReplayTimes.Info},
		dumpTables(), argumentTables(), eventTables(), bottleneckTables(), joinedTables(),
		[]table.Info{Inputs.Info, Diagnostics.Info, Runs.Info},
	)
}

// KernelID names a kernel.
type KernelID struct {
	Kernel    string `col:"kernel" doc:"The kernel's symbol, as written."`
	KernelKey string `col:"kernel_key" doc:"Function and line, which survive a rebuild and a fresh checkout."`
}

// Status says what became of a file.
type Status string

// The statuses.
const (
	Read    Status = "read"
	Skipped Status = "skipped"
	Failed  Status = "failed"
)

// Input is a row of [Inputs].
type Input struct {
	Origin
	Format string `col:"format" doc:"What the file is; null if it is none of ours. A log of several kinds has them joined by +."`
	Status Status `col:"status" doc:"read, skipped or failed."`
}

// Inputs has one row per file seen.
var Inputs = table.Declare[Input]("inputs", "One row per file seen.")

// Severity says whether a problem made a file fail.
type Severity string

// The severities.
const (
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Problem is something wrong at a place in a file.
type Problem struct {
	Severity   Severity          `col:"severity" doc:"warning or error."`
	Message    string            `col:"message" doc:"What is wrong."`
	Line       table.Null[int64] `col:"line" doc:"Line in a text file, from 1."`
	ByteOffset table.Null[int64] `col:"byte_offset" unit:"bytes" doc:"Place in the file."`
}

// Diagnostic is a row of [Diagnostics].
type Diagnostic struct {
	Origin
	Problem
}

// Diagnostics has one row per problem.
var Diagnostics = table.Declare[Diagnostic]("diagnostics", "One row per problem.")

// Finding is a problem with a file of the folder at hand. An error makes the file failed.
type Finding struct {
	File string
	Problem
}
