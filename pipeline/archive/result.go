package archive

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/manifest"
	"kernlens/internal/schema"
	"kernlens/pipeline"
)

// recognised returns the rows, if the batch is of the inputs table, of the files that are in a format of ours.
func recognised(batch arrow.Record) []schema.Input {
	return slices.DeleteFunc(schema.Inputs.Match(batch).Rows(), func(input schema.Input) bool { return input.Format == "" })
}

// checkGivenResult refuses a result that is damaged, is part of a run, or is plainly not of the folder as it is now.
func checkGivenResult(ctx context.Context, result, folder string) error {
	stored, err := pipeline.Open(result)
	if err != nil {
		return err
	}
	m, err := manifest.Read(result)
	switch {
	case err != nil:
		return err
	case m.Shard != nil:
		return fmt.Errorf("%s is one shard of a run; merge the shards first", result)
	case m.Command != "analyze" && m.Command != "diff":
		return fmt.Errorf("%s is a result of %s, and not of captures", result, m.Command)
	}
	// A result of several paths needs only one to be this folder, or a copy of it.
	roots := slices.DeleteFunc(slices.Clone(m.Roots), func(root manifest.Root) bool { return !isWithin(root.Path, folder) && !isWithin(folder, root.Path) })
	inPlace := len(roots) > 0
	if !inPlace {
		roots = m.Roots
	}
	var failure error
	for _, root := range roots {
		err := checkRoot(ctx, stored, root, folder, inPlace, m.Time)
		if err == nil && !inPlace {
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	if failure != nil {
		return fmt.Errorf("%s is not the result of %s: %w; analyse it again", result, folder, failure)
	}
	return nil
}

// checkRoot looks for each file that the result read. A copy's times say nothing, so only those in place are checked.
func checkRoot(ctx context.Context, stored *pipeline.Stored, root manifest.Root, folder string, inPlace bool, analysed time.Time) error {
	if inPlace {
		folder = root.Path
	}
	return stored.ReadTable(ctx, schema.Inputs.Name, func(batch arrow.Record) error {
		for _, input := range recognised(batch) {
			source, isBelow := strings.CutPrefix(input.Source, root.Prefix)
			if !isBelow || input.Status != schema.Read {
				continue
			}
			paths := append(pathsOf(folder, source), source)
			info, err := os.Stat(filepath.Join(folder, paths[0]))
			if err != nil {
				return fmt.Errorf("it read %s, which is not there", shown(source))
			}
			if inPlace && info.ModTime().After(analysed) {
				return fmt.Errorf("%s has changed since", shown(source))
			}
		}
		return nil
	})
}

// copyResult copies the files that a result's manifest lists.
func copyResult(from, to string) error {
	m, err := manifest.Read(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o777); err != nil {
		return err
	}
	for _, name := range m.Files() {
		if err := copyFile(filepath.Join(from, filepath.Base(name)), filepath.Join(to, filepath.Base(name))); err != nil {
			return err
		}
	}
	return nil
}

// run is what a campaign's record repeats from its result.
type run struct {
	date     time.Time
	labels   map[string]string
	verdicts Verdicts
}

func readRun(ctx context.Context, result string) (run, error) {
	stored, err := pipeline.Open(result)
	if err != nil {
		return run{}, err
	}
	var rows []schema.Run
	err = stored.ReadTable(ctx, schema.Runs.Name, func(batch arrow.Record) error {
		rows = append(rows, schema.Runs.Match(batch).Rows()...)
		return nil
	})
	if err != nil || len(rows) != 1 {
		return run{}, cmp.Or(err, fmt.Errorf("the result has %d runs, and must have one", len(rows)))
	}
	row := rows[0]
	r := run{date: row.Date.UTC(), labels: map[string]string{}, verdicts: Verdicts{
		ExitCode: row.ExitCode, Identical: row.Identical, WithinTolerance: row.WithinTolerance, Diverged: row.Diverged,
		NotComparable: row.NotComparable, NotReplayed: row.NotReplayed, BelowMinimum: row.BelowMinimum, Unproven: row.Unproven,
		OverLimit: row.OverLimit, KnownFailures: row.KnownFailures, FilesFailed: row.FilesFailed,
	}}
	for _, label := range row.Labels {
		r.labels[label.Key] = label.Value
	}
	return r, nil
}
