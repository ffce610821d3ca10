// Package schema declares every table, once. The Arrow and Parquet schemas,
// their metadata and docs/tables.md all come from these structs.
//
// Stored tables go into result folders. The others carry what readers found
// to the transforms.
package schema

import (
	"time"

	"kernlens/internal/table"
)

// Stored lists the tables of a result folder in the order in which a run emits
// them. Details follow the verdicts that they explain, so that a consumer can
// choose what to keep as rows go by.
func Stored() []table.Info {
	return []table.Info{
		Divergences.Info, Launches.Info, Buffers.Info, WorstElements.Info, Arguments.Info,
		Globals.Info, ReplayTimes.Info,
		Efficiencies.Info, HotSpots.Info, ChannelBlocks.Info, CounterLaunches.Info, CounterInstructions.Info,
		Inputs.Info, Diagnostics.Info, Runs.Info,
	}
}

// Origin starts every stored row.
type Origin struct {
	Run    string `col:"run" doc:"Name of the run."`
	Source string `col:"source" doc:"The input's path below its PATH; with several, after enough of that PATH to tell them apart. For a kernel, its descriptor."`
}

// KernelID names a kernel.
type KernelID struct {
	Kernel    string `col:"kernel" doc:"The kernel's symbol, as written."`
	KernelKey string `col:"kernel_key" doc:"Function and line, which survive a rebuild and a fresh checkout."`
}

// Run is a row of [Runs].
type Run struct {
	Origin
	Date        time.Time    `col:"date" doc:"When the run started, in UTC."`
	Labels      []table.Pair `col:"labels" doc:"Labels given with --label."`
	ToolVersion string       `col:"tool_version" doc:"Version of kernlens."`
	Command     string       `col:"command" doc:"analyze or diff."`
	Summary
}

// Summary counts what a run found.
type Summary struct {
	ExitCode        int64 `col:"exit_code" doc:"0 fine, 1 a check failed, 3 something was unreadable or could not be checked."`
	Kernels         int64 `col:"kernels" doc:"Rows in launches."`
	Identical       int64 `col:"identical" doc:"Rows in divergence with this verdict."`
	WithinTolerance int64 `col:"within_tolerance" doc:"Rows in divergence with this verdict."`
	Diverged        int64 `col:"diverged" doc:"Rows in divergence with this verdict."`
	NotComparable   int64 `col:"not_comparable" doc:"Rows in divergence with this verdict."`
	NotReplayed     int64 `col:"not_replayed" doc:"Rows in divergence with this verdict."`
	CountedKernels  int64 `col:"counted_kernels" doc:"Rows in efficiency."`
	MeetsMinimum    int64 `col:"meets_minimum" doc:"Rows in efficiency with this verdict."`
	BelowMinimum    int64 `col:"below_minimum" doc:"Rows in efficiency with this verdict."`
	Unproven        int64 `col:"unproven" doc:"Rows in efficiency with this verdict."`
	NotMeasured     int64 `col:"not_measured" doc:"Rows in efficiency with this verdict."`
	KnownFailures   int64 `col:"known_failures" doc:"Failing verdicts that the settings keep out of the exit code."`
	FilesRead       int64 `col:"files_read" doc:"Rows in inputs with status read."`
	FilesSkipped    int64 `col:"files_skipped" doc:"Rows in inputs with status skipped."`
	FilesFailed     int64 `col:"files_failed" doc:"Rows in inputs with status failed."`
	Warnings        int64 `col:"warnings" doc:"Rows in diagnostics with severity warning."`
	Errors          int64 `col:"errors" doc:"Rows in diagnostics with severity error."`
}

// Exit codes of a run that finished.
const (
	ExitFine        = 0
	ExitCheckFailed = 1
	ExitIncomplete  = 3
)

// Runs has one row per run.
var Runs = table.Declare[Run]("runs", "One row per run.")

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

// Place is a folder of a run.
type Place struct {
	Run string
	// Folder is its path below the PATH given, or "." for the PATH itself.
	Folder string
	// Prefix starts the source of each of its files. It is empty or ends in a slash.
	Prefix string
}

// Source returns how tables refer to one of the folder's files; no file has no source.
func (p Place) Source(file string) string {
	if file == "" {
		return ""
	}
	return p.Prefix + file
}

// Origin starts a row about one of the folder's files.
func (p Place) Origin(file string) Origin { return Origin{p.Run, p.Source(file)} }
