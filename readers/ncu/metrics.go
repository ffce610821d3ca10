package ncu

import (
	"cmp"
	"fmt"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

const warpSize = 32

// metric is one that kernlens uses.
type metric int

const (
	activeRatio metric = iota
	predOnRatio
	issues
	activeLanes
	predOnLanes
	// The sums of the source page differ a little from the smsp__ figures, so the two families are never mixed.
	sourceIssues
	sourceActiveLanes
	sourcePredOnLanes
	duration
	gridSize
	blockSize
	metricCount
)

// metricNames has the raw names, present and early, in lower case.
var metricNames = [metricCount][]string{
	activeRatio: {"smsp__thread_inst_executed_per_inst_executed.ratio", "smsp__thread_inst_executed_per_inst_executed"},
	predOnRatio: {"smsp__thread_inst_executed_pred_on_per_inst_executed.ratio", "smsp__thread_inst_executed_not_pred_off_per_inst_executed"},
	issues:      {"smsp__inst_executed.sum", "smsp__inst_executed_sum"},
	activeLanes: {"smsp__thread_inst_executed.sum"}, predOnLanes: {"smsp__thread_inst_executed_pred_on.sum"},
	sourceIssues: {"inst_executed"}, sourceActiveLanes: {"thread_inst_executed"}, sourcePredOnLanes: {"thread_inst_executed_true"},
	duration: {"gpu__time_duration.sum", "gpu__time_duration"},
	gridSize: {"launch__grid_size"}, blockSize: {"launch__block_size"},
}

// metricsByName adds the labels of the details page.
var metricsByName = func() map[string]metric {
	names := map[string]metric{
		"avg. active threads per warp": activeRatio, "avg. not predicated off threads per warp": predOnRatio,
		"executed instructions": issues, "duration": duration, "grid size": gridSize, "block size": blockSize,
	}
	for m, raw := range metricNames {
		for _, name := range raw {
			names[name] = metric(m)
		}
	}
	return names
}()

// launch gathers the metrics of one launch, or of one line of a summary.
type launch struct {
	schema.ReadLaunch
	line   int64
	source schema.LaneCounters
	// seen has a bit for each metric that had a row, with a value or not.
	seen uint16
}

// set takes a metric's value, which in a summary is the average over the launches.
func (l *launch) set(m metric, unit, cell string) error {
	l.seen |= 1 << m
	value, err := parseAmount(cell)
	if !value.Valid {
		return err
	}
	if isCount := m >= issues && m <= sourcePredOnLanes; !isCount && strings.Contains(cell, ";") {
		return fmt.Errorf("%s is a list of instances, which cannot be combined", metricNames[m][0])
	}
	if m == activeRatio || m == predOnRatio {
		share := [...]*table.Null[float64]{activeRatio: &l.ActiveShare, predOnRatio: &l.PredOnShare}[m]
		if unit == "%" {
			return fmt.Errorf("%s%% is not a number of threads", cell)
		}
		if value.V.float() > warpSize {
			return fmt.Errorf("%s threads do not fit in a warp", cell)
		}
		*share = table.Some(value.V.float() / warpSize)
		return nil
	}
	factor, repeats := instructions[strings.ToLower(unit)], uint64(l.Launches)
	switch m {
	case duration:
		factor = nanoseconds[strings.ToLower(unit)]
	case gridSize, blockSize:
		factor, repeats = 1, 1
	default:
	}
	if factor == 0 {
		return fmt.Errorf("the unit %q of %s is unknown or missing; keep the units, or export with --print-units base", unit, metricNames[m][0])
	}
	count := value.V.times(factor * repeats)
	if field := [metricCount]*table.Null[int64]{duration: &l.DurationNS, gridSize: &l.GridBlocks, blockSize: &l.BlockThreads}[m]; field != nil {
		*field = table.If(count.Valid, int64(count.V))
		return nil
	}
	*[metricCount]*table.Null[uint64]{
		issues: &l.Issues, activeLanes: &l.Active, predOnLanes: &l.PredOn,
		sourceIssues: &l.source.Issues, sourceActiveLanes: &l.source.Active, sourcePredOnLanes: &l.source.PredOn,
	}[m] = count
	return nil
}

// row falls back on the source page's family of counters if the other says nothing of lanes.
func (l *launch) row() schema.ReadLaunch {
	row := l.ReadLaunch
	row.Width = table.Some[int64](warpSize)
	hasLanes := row.PredOnShare.Valid || row.ActiveShare.Valid || row.PredOn.Valid || row.Active.Valid
	if !hasLanes && l.source.Issues.Valid && (cmp.Or(l.source.PredOn, l.source.Active).Valid || !row.Issues.Valid) {
		row.LaneCounters = l.source
	}
	return row
}
