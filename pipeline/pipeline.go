// Package pipeline is the Go API of kernlens. It finds the inputs under some
// paths, analyses each folder independently and in parallel, and delivers the
// resulting tables in an order that does not depend on the number of workers.
//
// [Analyze] and [Diff] run an analysis, and [Open] reads one that was stored.
// [Compare] and [History] say what changed between stored ones.
// [Options.Shard] and [Merge] spread one over several machines.
// An error means that the work could not be done; what was found, failures
// included, is in the [Result].
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/writers/textreport"
)

// Version is the version of kernlens, as stored in results.
const Version = "0.1.0"

// ErrNothingRecognised reports paths that hold nothing to analyse.
var ErrNothingRecognised = errors.New("nothing to analyse")

// Options control a run. The zero value is ready.
type Options struct {
	Settings configs.Settings
	// Output names a result folder to write, which appears whole or not at all.
	// It may replace only an empty folder or an earlier result folder.
	Output string
	// OnBatch receives the rows of every table in docs/tables.md, in order and
	// one call at a time. A batch stays valid while it is referenced, and needs no Release.
	OnBatch func(table string, batch arrow.Record) error
	// OnProgress receives the share of the work done, from 0 to 1, one call at a time.
	OnProgress func(share float64)
	// Shard limits [Analyze] to one part of the work, for [Merge] to join with the others. It needs Settings.Run.
	Shard *Shard
}

// Summary counts what a run found. Its fields are the columns of the runs table
// in docs/tables.md, from exit_code on: ExitCode, Diverged, OverLimit, FilesFailed and so on.
type Summary = schema.Summary

// Result is the outcome of a run.
type Result struct {
	Summary
	report *textreport.Report
	shard  *Shard
}

// WriteReport writes the text report.
func (r *Result) WriteReport(w io.Writer) error {
	if err := r.shard.writeBanner(w); err != nil {
		return err
	}
	return r.report.Write(w)
}

// writeBanner keeps a shard's report from passing for the whole run's.
func (s *Shard) writeBanner(w io.Writer) error {
	if s == nil {
		return nil
	}
	_, err := fmt.Fprintf(w, "SHARD %s: what follows covers only this part of the run\n\n", s)
	return err
}

// Problems returns the first errors and warnings about input files, a line each.
func (r *Result) Problems() []string {
	lines, omitted := r.report.Problems()
	if omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, in the diagnostics table", omitted))
	}
	return lines
}

// Result returns what the run that wrote the folder returned.
func (s *Stored) Result(ctx context.Context) (*Result, error) {
	result := &Result{report: textreport.New(false), shard: s.shard()}
	for _, name := range textreport.Tables() {
		err := s.ReadTable(ctx, name, func(batch arrow.Record) error {
			result.report.Add(batch)
			for _, row := range schema.Runs.Match(batch).Rows() {
				result.Summary = row.Summary
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

// Analyze runs every analysis that the files under the paths allow. A path is a
// folder, searched at any depth, or a file. One of a recording's files selects that recording.
func Analyze(ctx context.Context, paths []string, options Options) (*Result, error) {
	r, err := newRun(analyzeCommand, paths, options)
	if err != nil {
		return nil, err
	}
	return r.analyze(ctx)
}

// Diff compares two folders of recordings kernel by kernel, or two raw files.
// For raw files, elementType is a name such as "f32", or empty to compare bytes.
func Diff(ctx context.Context, record, replay, elementType string, options Options) (*Result, error) {
	r, err := newRun(diffCommand, []string{record, replay}, options)
	if err != nil {
		return nil, err
	}
	return r.diff(ctx, elementType)
}
