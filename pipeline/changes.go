package pipeline

import (
	"context"
	"errors"
	"io"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/changes"
)

// ChangeCounts counts the rows of the changes table by verdict: Regressed, Improved, Inconclusive, Unchanged, Added and
// Removed. For a history, the first three count change points, and the rest series that have none, start late or end early.
type ChangeCounts = schema.ChangeCounts

// Changes is the outcome of [Compare] or [History].
type Changes struct {
	// ExitCode is 0, 1 for a regression, or 3 if something could not be read or judged.
	ExitCode int64
	ChangeCounts
	// Runs is the number of result folders that were read.
	Runs int

	study *study
}

// WriteReport writes the text report.
func (c *Changes) WriteReport(w io.Writer) error { return c.study.text.Write(w) }

// Problems returns the first errors and warnings about the result folders, a line each.
func (c *Changes) Problems() []string { return (&Result{report: c.study.report}).Problems() }

// Compare says what changed between two sets of runs. A path is a result folder, or a folder that holds some.
func Compare(ctx context.Context, base, next []string, options Options) (*Changes, error) {
	if len(base) == 0 || len(next) == 0 {
		return nil, errors.New("compare needs a result folder on each side")
	}
	s, err := newStudy(schema.CompareCommand, options)
	if err != nil {
		return nil, err
	}
	defer s.discard()
	baseFolders, err := s.find(ctx, base, schema.BaseSide)
	if err != nil {
		return nil, err
	}
	newFolders, err := s.find(ctx, next, schema.NewSide)
	if err != nil {
		return nil, err
	}
	s.warnOfOverlap(baseFolders, newFolders)
	if err := s.load(ctx, baseFolders, newFolders); err != nil {
		return nil, err
	}
	firstNew := 0
	for s.runs[firstNew].Side == schema.BaseSide {
		firstNew++
	}
	differences := changes.Differences(s.origin("."), table.Null[int64]{}, s.contexts[:firstNew], s.contexts[firstNew:])
	if err := s.emit(ctx, schema.ContextChanges.Batch(differences).Record()); err != nil {
		return nil, err
	}
	outcome, err := s.Compare(ctx, firstNew, func(rows table.Batch[schema.Change]) error { return s.emit(ctx, rows.Record()) })
	if err != nil {
		return nil, err
	}
	if outcome.InCommon == 0 {
		s.problem(schema.Error, "", "the two sides have no figure in common; kernels match by their folder below the PATH that was analysed")
	}
	return s.finish(ctx, outcome)
}

// History follows each kernel and metric through the result folders under a folder, in order of date, and finds the steps.
func History(ctx context.Context, folder string, options Options) (*Changes, error) {
	s, err := newStudy(schema.HistoryCommand, options)
	if err != nil {
		return nil, err
	}
	defer s.discard()
	folders, err := s.find(ctx, []string{folder}, "")
	if err != nil {
		return nil, err
	}
	if err := s.load(ctx, folders); err != nil {
		return nil, err
	}
	var differences []schema.ContextChange
	for i, run := range s.runs[1:] {
		differences = append(differences, changes.Differences(run.Origin, table.Some(run.RunOrdinal), s.contexts[i:i+1], s.contexts[i+1:i+2])...)
	}
	if err := s.emit(ctx, schema.ContextChanges.Batch(differences).Record()); err != nil {
		return nil, err
	}
	withPoints := options.Output != "" || options.OnBatch != nil
	outcome, err := s.History(ctx, s.runs, withPoints, func(t changes.Trends) error {
		return s.emit(ctx, t.ChangePoints.Record(), t.Series.Record(), t.Points.Record())
	})
	if err != nil {
		return nil, err
	}
	return s.finish(ctx, outcome)
}
