package schema

import (
	"time"

	"kernlens/internal/table"
)

// Run is a row of [Runs].
type Run struct {
	Origin
	Date           time.Time        `col:"date" doc:"When the run started, or the time given with --date, in UTC."`
	Labels         []table.Pair     `col:"labels" doc:"Labels given with --label."`
	ToolVersion    string           `col:"tool_version" doc:"Version of kernlens."`
	Command        string           `col:"command" doc:"The command that made the result."`
	ReplayRequired table.Null[bool] `col:"replay_required" doc:"Whether the settings make not_replayed a failure."`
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
	WithinLimit     int64 `col:"within_limit" doc:"Rows in dead_arguments whose over_limit is false, twins aside."`
	OverLimit       int64 `col:"over_limit" doc:"Rows in dead_arguments whose over_limit is true."`
	LimitUnknown    int64 `col:"limit_unknown" doc:"Rows in dead_arguments whose over_limit is null."`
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
