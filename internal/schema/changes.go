package schema

import (
	"slices"
	"time"

	"kernlens/internal/table"
)

// The commands whose inputs are result folders.
const (
	CompareCommand = "compare"
	HistoryCommand = "history"
)

// StoredBy lists the tables in the result folder of a command, in the order in which it emits them. The last is runs.
func StoredBy(command string) []table.Info {
	switch command {
	case CompareCommand:
		return []table.Info{ComparedRuns.Info, ContextChanges.Info, Changes.Info, Metrics.Info, Diagnostics.Info, Runs.Info}
	case HistoryCommand:
		return []table.Info{
			ComparedRuns.Info, ContextChanges.Info, ChangePoints.Info, AllSeries.Info, SeriesPoints.Info, Metrics.Info, Diagnostics.Info, Runs.Info,
		}
	}
	return Stored()
}

// All lists every table that some command stores.
func All() []table.Info {
	return slices.Concat(Stored(),
		[]table.Info{Changes.Info, ChangePoints.Info, AllSeries.Info, SeriesPoints.Info, Metrics.Info, ComparedRuns.Info, ContextChanges.Info})
}

// Side says on which side of a comparison a run is.
type Side string

// The sides.
const (
	BaseSide Side = "base"
	NewSide  Side = "new"
)

// ComparedRun is a row of [ComparedRuns].
type ComparedRun struct {
	Origin
	RunOrdinal  int64        `col:"run_ordinal" doc:"Its place, from 0: by date in history; base runs first, each side by date, in compare."`
	Side        Side         `col:"side" doc:"compare: base or new."`
	Name        string       `col:"run_name" doc:"The name of the run in that folder."`
	Date        time.Time    `col:"date" doc:"Its date."`
	Labels      []table.Pair `col:"labels" doc:"Its labels."`
	Compilers   string       `col:"compilers" doc:"The producers in its launches table, sorted and joined by a semicolon."`
	ToolVersion string       `col:"tool_version" doc:"The version of kernlens that made it."`
	ExitCode    int64        `col:"exit_code" doc:"Its exit code."`
	FilesFailed int64        `col:"files_failed" doc:"Inputs that it could not read whole."`
}

// ComparedRuns has one row per result folder that was read.
var ComparedRuns = table.Declare[ComparedRun]("compared_runs", "compare and history: one row per result folder that was read; source is its path.")

// ContextKind is a kind of fact about a whole run.
type ContextKind string

// The kinds.
const (
	LabelContext    ContextKind = "label"
	CompilerContext ContextKind = "compiler"
	DeviceContext   ContextKind = "device"
	SettingContext  ContextKind = "setting"
	VersionContext  ContextKind = "tool_version"
)

// ContextChange is a row of [ContextChanges].
type ContextChange struct {
	Origin
	RunOrdinal table.Null[int64] `col:"run_ordinal" doc:"history: the run that differs from the one before it."`
	Kind       ContextKind       `col:"kind" doc:"label, compiler, device, setting or tool_version."`
	Name       string            `col:"name" doc:"The key of the label or setting."`
	Base       string            `col:"base" doc:"Its value on the base side, or in the run before; several are joined by a semicolon."`
	New        string            `col:"new" doc:"Its value on the new side, or in this run."`
}

// ContextChanges has the labels, compilers, devices and settings that differ.
var ContextChanges = table.Declare[ContextChange]("context_changes",
	"compare and history: one row per label, compiler, device or setting that differs between the sides, or from one run to the next.")

// Direction says which way a metric is better.
type Direction string

// The directions.
const (
	Lower  Direction = "lower"
	Higher Direction = "higher"
)

// VerdictMetric names the metric whose values are the places of verdicts in [VerdictScale].
const VerdictMetric = "verdict"

// VerdictScale orders the verdicts of divergence from best to worst.
var VerdictScale = []Verdict{Identical, WithinTolerance, NotReplayed, NotComparable, Diverged}

// MetricFacts declares a metric.
type MetricFacts struct {
	Metric string    `col:"metric" doc:"What was measured. For verdict, 0 is identical, 1 within_tolerance, 2 not_replayed, 3 not_comparable and 4 diverged."`
	Unit   string    `col:"unit" doc:"ns, bytes, cycles or ratio; null for a count or a verdict."`
	Better Direction `col:"better" doc:"lower or higher."`
	Noisy  bool      `col:"noisy" doc:"Repeated runs give different values, so a change needs a statistical test."`
}

// ChangeCounts counts rows of changes or, in history, of change_points.
type ChangeCounts struct {
	Regressed    int64 `col:"regressed" doc:"Rows with this verdict in changes or change_points."`
	Improved     int64 `col:"improved" doc:"Rows with this verdict in changes or change_points."`
	Inconclusive int64 `col:"inconclusive" doc:"Rows with this verdict in changes or change_points."`
	Unchanged    int64 `col:"unchanged" doc:"Rows with this verdict in changes; in history, series with no change point."`
	Added        int64 `col:"added" doc:"Rows with this verdict in changes; in history, series that start after the first run."`
	Removed      int64 `col:"removed" doc:"Rows with this verdict in changes; in history, series that end before the last run."`
}

// Add adds other counts to these.
func (c *ChangeCounts) Add(other ChangeCounts) {
	c.Regressed += other.Regressed
	c.Improved += other.Improved
	c.Inconclusive += other.Inconclusive
	c.Unchanged += other.Unchanged
	c.Added += other.Added
	c.Removed += other.Removed
}

// Metric is a row of [Metrics].
type Metric struct {
	Origin
	MetricFacts
	Threshold table.Null[float64] `col:"threshold" doc:"The relative change that an exact metric must exceed, or a noisy one reach, to count."`
	Subjects  int64               `col:"subjects" doc:"Its rows in changes or series."`
	ChangeCounts
}

// Metrics has one row per metric that some run has.
var Metrics = table.Declare[Metric]("metrics", "compare and history: one row per metric that some run has, with its counts by verdict.")

// Subject is what a metric was measured on, as the latest run that has it names it.
type Subject struct {
	Origin
	KernelID
	Folder  string `col:"folder" doc:"The input's folder below its PATH."`
	Variant string `col:"variant" doc:"What tells it from others with its folder and key: file, device, launch size, region or pattern."`
}

// ChangeVerdict is the outcome of comparing one metric.
type ChangeVerdict string

// The verdicts.
const (
	Regressed    ChangeVerdict = "regressed"
	Improved     ChangeVerdict = "improved"
	Unchanged    ChangeVerdict = "unchanged"
	Inconclusive ChangeVerdict = "inconclusive"
	Added        ChangeVerdict = "added"
	Removed      ChangeVerdict = "removed"
)

// Step is a metric's value on the two sides of a comparison or of a change point.
type Step struct {
	Base           table.Null[float64] `col:"base" doc:"The value before: the median of a noisy metric."`
	New            table.Null[float64] `col:"new" doc:"The value after."`
	BaseText       string              `col:"base_text" doc:"For verdict, its name."`
	NewText        string              `col:"new_text" doc:"For verdict, its name."`
	BaseIsBound    bool                `col:"base_is_upper_bound" doc:"The true value before may be lower."`
	NewIsBound     bool                `col:"new_is_upper_bound" doc:"The true value after may be lower."`
	RelativeChange table.Null[float64] `col:"relative_change" doc:"new / base - 1; null for verdict, or from a base of 0."`
	BaseSamples    int64               `col:"base_samples" doc:"Values before: one for each run or, where runs are too few for a test, each repetition."`
	NewSamples     int64               `col:"new_samples" doc:"Values after."`
}

// Change is a row of [Changes].
type Change struct {
	Subject
	BaseKernelKey string `col:"base_kernel_key" doc:"The key on the base side, which differs where lines moved."`
	MetricFacts
	Step
	BaseLow       table.Null[float64] `col:"base_low" doc:"Lower end of a 95% order-statistic interval for the base median; null below six samples."`
	BaseHigh      table.Null[float64] `col:"base_high" doc:"Its upper end."`
	NewLow        table.Null[float64] `col:"new_low" doc:"Lower end of that interval for the new median."`
	NewHigh       table.Null[float64] `col:"new_high" doc:"Its upper end."`
	PValue        table.Null[float64] `col:"p_value" doc:"Two-sided Mann-Whitney test, for a noisy metric."`
	QValue        table.Null[float64] `col:"q_value" doc:"p_value after the Benjamini-Hochberg correction across this metric's kernels."`
	SamplesNeeded table.Null[int64]   `col:"samples_needed" doc:"Where there are too few samples, how many each side needs."`
	Verdict       ChangeVerdict       `col:"verdict" doc:"regressed, improved, unchanged, inconclusive, added or removed."`
	Reason        string              `col:"reason" doc:"Why the verdict is inconclusive, or what else a reader must know about it."`
	Incomplete    bool                `col:"incomplete" doc:"An input failed, the pairing is ambiguous or a verified kernel is missed, which exits 3."`
	KnownFailure  bool                `col:"known_failure" doc:"The settings keep this row out of the exit code."`
}

// Changes has one row per kernel and metric.
var Changes = table.Declare[Change]("changes", "compare: one row per kernel and metric. Figures about a whole log have no kernel.")

// SeriesID identifies a series.
type SeriesID struct {
	Subject
	Series int64 `col:"series" doc:"The series' number, from 0."`
	MetricFacts
}

// Series is a row of [AllSeries].
type Series struct {
	SeriesID
	Points       int64               `col:"points" doc:"Its rows in series_points."`
	FirstOrdinal int64               `col:"first_run_ordinal" doc:"The first run that has a value."`
	LastOrdinal  int64               `col:"last_run_ordinal" doc:"The last."`
	Earliest     table.Null[float64] `col:"earliest" doc:"Its level up to the first change point."`
	Latest       table.Null[float64] `col:"latest" doc:"Its level since the last change point."`
	Lowest       table.Null[float64] `col:"lowest" doc:"Its lowest value."`
	Highest      table.Null[float64] `col:"highest" doc:"Its highest value."`
	Noise        table.Null[float64] `col:"noise" doc:"For a noisy metric, the relative standard deviation between runs, steps and spikes aside."`
	ChangePoints int64               `col:"change_points" doc:"Its rows in change_points."`
}

// AllSeries has one row per kernel and metric.
var AllSeries = table.Declare[Series]("series", "history: one row per kernel and metric.")

// SeriesPoint is a row of [SeriesPoints].
type SeriesPoint struct {
	Origin
	Series       int64               `col:"series" doc:"As in series."`
	RunOrdinal   int64               `col:"run_ordinal" doc:"As in compared_runs."`
	Measured     table.Null[float64] `col:"measured" doc:"The value in that run: the median, if the run has several."`
	IsUpperBound bool                `col:"is_upper_bound" doc:"The true value may be lower."`
}

// SeriesPoints has one row per series and run.
var SeriesPoints = table.Declare[SeriesPoint]("series_points", "history: one row per series and run that has a value, in that order.")

// MinRunsForStep is the shortest series in which a noisy metric can have a change point.
const MinRunsForStep = 6

// ChangePoint is a row of [ChangePoints].
type ChangePoint struct {
	SeriesID
	RunOrdinal int64     `col:"run_ordinal" doc:"The first run after the step, as in compared_runs."`
	RunName    string    `col:"run_name" doc:"Its name."`
	Date       time.Time `col:"date" doc:"Its date."`
	Step
	Verdict ChangeVerdict `col:"verdict" doc:"regressed, improved or inconclusive."`
	Reason  string        `col:"reason" doc:"Why the verdict is inconclusive, or what else changed at that run."`
}

// ChangePoints has one row per step in a series.
var ChangePoints = table.Declare[ChangePoint]("change_points",
	"history: one row per step in a series. base and new are the levels back to the step before and on to the next.")
