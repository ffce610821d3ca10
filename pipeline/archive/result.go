package archive

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
