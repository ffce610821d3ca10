package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/configs"
	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/changes"
	"kernlens/transforms/measures"
	"kernlens/transforms/tracks"
	"kernlens/writers/textreport"
)

// study is a run whose inputs are result folders.
type study struct {
	*run
	changes.Study
	text *textreport.Changes

	// runs and contexts have an entry for each folder that was read.
	runs     []schema.ComparedRun
	contexts []changes.Context
	problems []schema.Diagnostic

	emptyTables sync.Map
}

func newStudy(command string, options Options) (*study, error) {
	if err := checkShard(command, options); err != nil {
		return nil, err
	}
	r, err := runWithRoots(command, nil, nil, options)
	if err != nil {
		return nil, err
	}
	s := &study{run: r, text: textreport.NewChanges(false), Study: changes.Study{
		Pool: r.pool, Rules: r.analyzer.Rules, RequireReplay: options.Settings.RequireReplay, FailWithin: options.Settings.FailWithin,
	}}
	if s.Thresholds, err = thresholds(options.Settings); err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	if options.Output != "" {
		if r.output, err = newResultWriter(options.Output, schema.StoredBy(command)); err != nil {
			return nil, fmt.Errorf("cannot write the result: %w", err)
		}
	}
	return s, nil
}

func (s *study) discard() {
	if s.output != nil {
		s.output.discard()
	}
}

const defaultMinEffect = 0.05

func thresholds(settings configs.Settings) ([]float64, error) {
	all, names := make([]float64, len(measures.Metrics)), make([]string, len(measures.Metrics))
	for i, metric := range measures.Metrics {
		names[i] = metric.Metric
		if metric.Noisy {
			all[i] = *cmp.Or(settings.MinEffect, new(defaultMinEffect))
		} else if metric.Metric != schema.VerdictMetric {
			all[i] = settings.Threshold
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Thresholds)) {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, fmt.Errorf("thresholds: there is no metric %q; the metrics are %s", name, strings.Join(names, ", "))
		}
		all[at] = settings.Thresholds[name]
	}
	return all, nil
}

func (s *study) origin(source string) schema.Origin { return schema.Origin{Run: s.Run, Source: source} }

func (s *study) problem(severity schema.Severity, source, message string) {
	s.problems = append(s.problems, schema.Diagnostic{Origin: s.origin(source), Problem: schema.Problem{Severity: severity, Message: message}})
}

// nothingRead is the error for paths that gave no run.
func (s *study) nothingRead(where string) error {
	lines := []string{"no result folder of analyze or diff could be read " + where + "; `kernlens analyze -o` makes one from captures"}
	for _, p := range s.problems[:min(len(s.problems), 10)] {
		lines = append(lines, textreport.Printable(p.Source+": "+p.Message))
	}
	return fmt.Errorf("%w: %s", ErrNothingRecognised, strings.Join(lines, "\n  "))
}

func (s *study) emit(ctx context.Context, records ...arrow.Record) error {
	for _, record := range records {
		if record != nil {
			s.text.Add(record)
		}
	}
	return s.commit(ctx, records)
}

// load reads the folders of each side in parallel, and follows their subjects in order.
func (s *study) load(ctx context.Context, sides ...[]*resultFolder) error {
	folders := slices.Concat(sides...)
	settings := &s.options.Settings
	settings.Run = cmp.Or(settings.Run, folders[len(folders)-1].row.Run)
	s.Run, s.Tracks, s.progress.total = settings.Run, tracks.NewSet(len(folders)), float64(len(folders))
	type extracted struct {
		folder *resultFolder
		run    *measures.Run
		err    error
	}
	err := ordered.Map(ctx, s.pool, len(folders), func(i int) (extracted, error) {
		source := folders[i].measureSource(ctx)
		source.KeepRepetitions = s.command == schema.CompareCommand
		run, err := measures.Extract(source)
		return extracted{folders[i], run, err}, ctx.Err()
	}, func(e extracted) error {
		if s.progress.advance(1); e.err != nil {
			s.problem(schema.Error, e.folder.source, e.err.Error())
		} else {
			s.add(e.folder, e.run)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, side := range sides {
		if !slices.ContainsFunc(s.runs, func(run schema.ComparedRun) bool { return run.Side == side[0].side }) {
			return s.nothingRead("in " + side[0].given)
		}
	}
	s.warnOfDevices()
	return s.emit(ctx, schema.ComparedRuns.Batch(s.runs).Record())
}

// warnOfDevices speaks for the rows that did not change, whose reasons no report prints.
func (s *study) warnOfDevices() {
	if relocated := s.Tracks.Relocated(); len(relocated) > 0 {
		first := relocated[0]
		s.problem(schema.Warning, "", fmt.Sprintf("figures from different devices were taken as those of one kernel or log, %d in all; for %s, %s",
			len(relocated), cmp.Or(first.Key, first.Source), first.Unlike(0, first.Last)))
	}
}

func (s *study) add(folder *resultFolder, run *measures.Run) {
	s.Tracks.Add(run)
	row := folder.row
	s.runs = append(s.runs, schema.ComparedRun{
		Origin: s.origin(folder.source), RunOrdinal: int64(len(s.runs)), Side: folder.side, Name: row.Run, Date: row.Date, Labels: row.Labels,
		Compilers: strings.Join(run.Compilers, changes.Separator), ToolVersion: row.ToolVersion, ExitCode: row.ExitCode, FilesFailed: row.FilesFailed,
	})
	facts := changes.Context{
		{Kind: schema.CompilerContext}: run.Compilers, {Kind: schema.DeviceContext}: run.Devices, {Kind: schema.VersionContext}: {row.ToolVersion},
	}
	for _, label := range row.Labels {
		facts[changes.Fact{Kind: schema.LabelContext, Name: label.Key}] = []string{label.Value}
	}
	// A looser tolerance turns diverged into within_tolerance, with no change in the program.
	var stored map[string]json.RawMessage
	_ = json.Unmarshal(folder.manifest.Settings, &stored) // settings that cannot be read are not listed
	for _, key := range []string{"rtol", "atol", "stale_after", "rules"} {
		if value, err := json.Marshal(stored[key]); err == nil && stored[key] != nil {
			facts[changes.Fact{Kind: schema.SettingContext, Name: key}] = []string{strings.Trim(string(value), `"`)}
		}
	}
	s.contexts = append(s.contexts, facts)

	if row.FilesFailed > 0 || row.Errors > 0 {
		// One bad night must not mark a history for ever.
		severity := schema.Error
		if s.command == schema.HistoryCommand {
			severity = schema.Warning
		}
		s.problem(severity, folder.source, fmt.Sprintf("this run could not read all its inputs (files failed: %d); its report says why", row.FilesFailed))
	}
}

// finish emits the last tables and puts the result folder in place.
func (s *study) finish(ctx context.Context, outcome changes.Outcome) (*Changes, error) {
	for i := range s.problems {
		s.problems[i].Run = s.Run // some were found before the run had its name
	}
	if err := s.emit(ctx, s.MetricRows(outcome.Tally).Record(), schema.Diagnostics.Batch(s.problems).Record()); err != nil {
		return nil, err
	}
	row := s.runRow()
	row.ReplayRequired = table.Null[bool]{}
	if outcome.Failed {
		row.ExitCode = schema.ExitCheckFailed
	} else if outcome.Incomplete {
		row.ExitCode = schema.ExitIncomplete
	}
	if err := s.emit(ctx, schema.Runs.Batch([]schema.Run{row}).Record()); err != nil {
		return nil, err
	}
	if err := s.store(ctx, s.text.Write); err != nil {
		return nil, err
	}
	s.Tracks = nil // the caller may keep the outcome for long
	return &Changes{ExitCode: row.ExitCode, ChangeCounts: outcome.Total(), Runs: len(s.runs), study: s}, nil
}
