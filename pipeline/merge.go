package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/ordered"
	"kernlens/internal/schema"
)

// mergeWorkers is all that a merge can use, as one writes while the others read ahead. More would only hold more rows.
const mergeWorkers = 3

// Merge joins all the shards of a run, given in any order or as a folder that
// holds them. Its tables, runs aside, are byte for byte those of a single run,
// and so are its report and exit code. It reads only the shards, not the inputs.
//
// It refuses shards that are missing, repeated, damaged, or from another plan.
// The settings are those of the shards, and options.Settings is not used.
func Merge(ctx context.Context, folders []string, options Options) (*Result, error) {
	if options.Shard != nil {
		return nil, errors.New("a merge cannot be sharded")
	}
	shards, err := findShards(folders)
	if err != nil {
		return nil, err
	}
	output, _ := os.Stat(options.Output)
	for _, s := range shards {
		if info, _ := os.Stat(s.path); os.SameFile(info, output) {
			return nil, fmt.Errorf("%s is one of the shards; write the result elsewhere", options.Output)
		}
	}
	r, err := mergingRun(shards, options)
	if err != nil {
		return nil, err
	}
	read := func(emit func(batches) error) error {
		return ordered.Stream(ctx, r.pool, len(shards), func(i int, emit func(batches) error) error {
			defer r.progress.advance(1 / float64(len(shards)))
			return shards[i].copyRows(ctx, emit)
		}, emit)
	}
	return r.execute(ctx, []int{1}, func(_ int, emit func(batches) error) error { return ordered.Pipe(r.pool, read, emit) })
}

// mergingRun returns the run that the shards were parts of.
func mergingRun(shards []storedShard, options Options) (*run, error) {
	first := shards[0]
	options.Settings = first.settings
	options.Settings.Jobs = mergeWorkers
	var roots []root
	for _, m := range first.Roots {
		roots = append(roots, root{folder: m.Path, prefix: m.Prefix})
	}
	r, err := runWithRoots(analyzeCommand, first.Shard.Paths, roots, options)
	if err != nil {
		return nil, err
	}
	r.warnings, r.started = first.Shard.Warnings, first.Time
	for _, s := range shards {
		if s.Time.Before(r.started) {
			r.started = s.Time
		}
		if s.Shard.Recognised {
			r.recognised.Store(true)
		}
		r.usedInShards = append(r.usedInShards, s.Shard.UsedRules...)
	}
	return r, nil
}

// copyRows emits the rows that are about the shard's inputs, and not those about the shard itself.
func (s storedShard) copyRows(ctx context.Context, emit func(batches) error) error {
	stored, err := Open(s.path)
	if err != nil {
		return fmt.Errorf("shard %s: %w", s.id(), err)
	}
	if !slices.Equal(stored.manifest.Tables, s.Tables) {
		return fmt.Errorf("%s was replaced during the merge", s)
	}
	for _, t := range s.Tables {
		if schema.IsJoined(t.Name) {
			continue
		}
		left := t.Rows
		err := stored.ReadTable(ctx, t.Name, func(record arrow.Record) error {
			// The last diagnostic says that this is a shard.
			if left -= record.NumRows(); left == 0 && schema.Diagnostics.Holds(record) {
				rows := schema.Diagnostics.Match(record).Rows()
				record = schema.Diagnostics.Batch(rows[:len(rows)-1]).Record()
			}
			return emit(batches{record})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
