package pipeline

import (
	"context"
	"slices"
	"sync"

	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/transforms/divergence"
	"kernlens/transforms/instances"
)

// batchRows is how many rows, over all tables, a unit gathers before it emits them.
const batchRows = 2048

func (r *run) analyze(ctx context.Context) (*Result, error) {
	folders, err := r.discover(ctx, r.roots)
	if err != nil {
		return nil, err
	}
	units := make([]unit, len(folders))
	for i, f := range folders {
		units[i] = unit{folder: f, to: len(f.files)}
	}
	if r.options.Shard != nil {
		if units, err = r.takeShard(ctx, folders); err != nil {
			return nil, err
		}
	}
	sizes := make([]int, len(units))
	for i, u := range units {
		sizes[i] = u.to - u.from
	}
	return r.execute(ctx, sizes, func(i int, emit func(batches) error) error {
		if sizes[i] < len(units[i].folder.files) {
			return r.analyzePiece(ctx, units[i], emit)
		}
		l := openLedger(units[i].folder)
		defer l.dir.Close()
		keep, err := r.analyzeFolder(ctx, l, emit)
		if err != nil {
			return err
		}
		return emit(l.batches(keep))
	})
}

// fileFilter says which files of a folder get rows in inputs and diagnostics.
type fileFilter = func(name string, row *schema.Input) bool

// analyzeFolder emits a folder's rows, apart from those that its ledger gathers.
func (r *run) analyzeFolder(ctx context.Context, l *ledger, emit func(batches) error) (fileFilter, error) {
	all, err := r.read(ctx, l, emit)
	if err != nil {
		return nil, err
	}
	all, keep := r.selection(l, all)
	return keep, r.judge(ctx, len(all), emit, []*ledger{l}, func(i int, t *task) error {
		return t.analyzer.Replays(ctx, all[i], &t.visits[0], &t.rows)
	})
}

// selection narrows a folder to the instances that were asked for, and says which files then count as seen.
func (r *run) selection(l *ledger, all []*instances.Instance) ([]*instances.Instance, fileFilter) {
	if r.wanted != nil {
		all = slices.DeleteFunc(all, func(i *instances.Instance) bool { return !r.wanted(i) })
	}
	named := l.folder.named
	if named == nil {
		return all, everyFile
	}
	// A log or a report is about the whole folder.
	wholeFolder := slices.ContainsFunc(l.logFiles, func(name string) bool { return named[name] })
	unselected := map[string]bool{}
	all = slices.DeleteFunc(all, func(i *instances.Instance) bool {
		files := i.FileNames()
		if wholeFolder || slices.ContainsFunc(files, func(name string) bool { return named[name] }) {
			return false
		}
		for _, name := range files {
			unselected[name] = true
		}
		return true
	})
	return all, func(name string, row *schema.Input) bool {
		// A file that could not be read may be the log that shows a crash.
		return named[name] || len(all) > 0 && (row.Format != "" || row.Status == schema.Failed) && !unselected[name]
	}
}

func everyFile(string, *schema.Input) bool { return true }

// task is the working state of one comparison, reused to spare the allocator.
type task struct {
	analyzer divergence.Analyzer
	visits   [2]visit
	rows     divergence.Rows
}

var (
	tasks    = sync.Pool{New: func() any { return new(task) }}
	gathered = sync.Pool{New: func() any { return new(divergence.Rows) }}
)

// judge runs a unit's n comparisons in parallel, each with a visit to every ledger, and emits their rows in order.
func (r *run) judge(ctx context.Context, n int, emit func(batches) error, ledgers []*ledger, compare func(i int, t *task) error) error {
	files := 0.0
	for _, l := range ledgers {
		files += float64(len(l.folder.files))
	}
	if n == 0 {
		r.progress.advance(files)
	}
	rows := gathered.Get().(*divergence.Rows)
	rows.StartFolder()
	err := ordered.Map(ctx, r.pool, n, func(i int) (*task, error) {
		t := tasks.Get().(*task)
		t.analyzer = r.analyzer
		t.analyzer.Engine.Progress = r.progress.task(files / float64(n))
		defer t.analyzer.Engine.Progress(1)
		for side, l := range ledgers {
			t.visits[side].ledger = l
			defer t.visits[side].closeFiles()
		}
		return t, compare(i, t)
	}, func(t *task) error {
		for side := range ledgers {
			t.visits[side].settle()
		}
		rows.Take(&t.rows)
		tasks.Put(t)
		if rows.Len() < batchRows {
			return nil
		}
		return emit(rows.Flush())
	})
	if err != nil {
		return err
	}
	last := rows.Flush()
	gathered.Put(rows)
	return emit(last)
}
