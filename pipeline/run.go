package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"golang.org/x/sync/semaphore"

	"kernlens/internal/manifest"
	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/readers/image"
	"kernlens/transforms/compare"
	"kernlens/transforms/divergence"
	"kernlens/transforms/findings"
	"kernlens/transforms/instances"
	"kernlens/transforms/kernels"
	"kernlens/transforms/summary"
	"kernlens/writers/textreport"
)

// All workers share one budget for mapped windows, so more of them get smaller windows, down to a size at
// which mapping costs as much as comparing. Past that they take turns.
const (
	windowBudget   = 64 << 20
	minWindowBytes = 2 << 20
	maxWindowBytes = 8 << 20
	maxWorkers     = 128
)

// fileBudget bounds the files of all the folders that are open at once, since each holds its descriptors in memory.
const fileBudget = 30_000

const analyzeCommand, diffCommand = "analyze", "diff"

// batches are records of different tables that are committed together.
type batches = []arrow.Record

// run is one analysis, from the paths given to the last row.
type run struct {
	options Options
	command string
	paths   []string
	roots   []root
	started time.Time

	pool     *ordered.Pool
	analyzer divergence.Analyzer
	images   image.Reader
	progress progress
	// wanted, if set, limits the run to some instances.
	wanted func(*instances.Instance) bool

	// shard is set if this is only part of a run.
	shard *manifest.Shard
	// usedInShards holds the indexes of the rules that matched in the shards being merged.
	usedInShards []int

	// warnings concern the run and no one file.
	warnings []string
	// recognised is set once a file that stands alone has been read.
	recognised atomic.Bool
	counter    summary.Counter
	kernels    kernels.Joiner
	findings   findings.Chooser
	report     *textreport.Report
	output     *resultWriter
}

func newRun(command string, paths []string, options Options) (*run, error) {
	if err := checkShard(command, options); err != nil {
		return nil, err
	}
	roots, err := resolveRoots(paths, command == diffCommand)
	if err != nil {
		return nil, err
	}
	options.Settings.Run = cmp.Or(options.Settings.Run, roots[0].file, filepath.Base(roots[0].folder))
	return runWithRoots(command, paths, roots, options)
}

func runWithRoots(command string, paths []string, roots []root, options Options) (*run, error) {
	if err := options.Settings.Validate(); err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	options.Settings = options.Settings.WithDefaults()
	s := &options.Settings
	staleAfter, _ := s.StaleAge() // validated above
	workers := min(s.Jobs, maxWorkers)
	share := uint64(windowBudget / compare.MaxWindows / workers)
	r := &run{
		options: options, command: command, paths: paths, roots: roots, started: time.Now().UTC(),
		pool: ordered.NewPool(workers), progress: progress{notify: options.OnProgress}, report: textreport.New(false),
		counter: summary.Counter{RequireReplay: s.RequireReplay}, findings: findings.Chooser{RequireReplay: s.RequireReplay},
	}
	r.analyzer = divergence.Analyzer{
		Engine: compare.Engine{
			Pool: r.pool, Memory: semaphore.NewWeighted(windowBudget), WorstElements: s.WorstElements,
			WindowBytes: min(max(int64(1)<<(bits.Len64(share)-1), minWindowBytes), maxWindowBytes),
		},
		Rules:      compileRules(*s),
		StaleAfter: staleAfter,
	}
	return r, nil
}

// execute runs units, given their numbers of files, in parallel and commits their rows in order.
func (r *run) execute(ctx context.Context, sizes []int, analyse func(unit int, emit func(batches) error) error) (*Result, error) {
	if r.options.Output != "" {
		var err error
		if r.output, err = newResultWriter(r.options.Output, schema.StoredBy(r.command)); err != nil {
			return nil, fmt.Errorf("cannot write the result: %w", err)
		}
		defer r.output.discard()
	}
	for _, size := range sizes {
		r.progress.total += float64(size)
	}
	commit := func(records batches) error { return r.commit(ctx, records) }
	for first := 0; first < len(sizes); {
		n := unitsAtOnce(sizes[first:], r.options.Settings.Jobs)
		if err := ordered.Stream(ctx, r.pool, n, func(i int, emit func(batches) error) error { return analyse(first+i, emit) }, commit); err != nil {
			return nil, err
		}
		first += n
	}
	if err := r.checkRecognised(); err != nil {
		return nil, err
	}
	if err := r.kernels.Emit(func(b table.Batch[schema.Kernel]) error { return commit(batches{b.Record()}) }); err != nil {
		return nil, err
	}
	if err := commit(batches{r.findings.Rows().Record(), r.warningRows().Record()}); err != nil {
		return nil, err
	}
	row := r.runRow()
	if err := commit(batches{schema.Runs.Batch([]schema.Run{row}).Record()}); err != nil {
		return nil, err
	}
	result := &Result{Summary: row.Summary, report: r.report, shard: r.options.Shard}
	if err := r.store(ctx, result.WriteReport); err != nil {
		return nil, err
	}
	return result, nil
}

// store ends a run by putting its result folder, if it has one, in place.
func (r *run) store(ctx context.Context, report func(io.Writer) error) error {
	if r.output != nil {
		m, err := r.manifest()
		if err == nil {
			err = r.output.finish(ctx, r.pool, m, report)
		}
		if err != nil {
			return fmt.Errorf("cannot write the result: %w", err)
		}
	}
	r.progress.finish()
	return nil
}

// unitsAtOnce takes the next units while those that can be open together stay within the file budget.
func unitsAtOnce(sizes []int, jobs int) int {
	open := 0
	for n, size := range sizes {
		if n >= ordered.Lookahead(jobs) {
			open -= sizes[n-ordered.Lookahead(jobs)]
		}
		if open += size; open > fileBudget && n > 0 {
			return n
		}
	}
	return len(sizes)
}

func (r *run) commit(ctx context.Context, records batches) error {
	records = slices.DeleteFunc(records, func(record arrow.Record) bool { return record == nil })
	for _, record := range records {
		r.counter.Add(record)
		r.kernels.Add(record)
		r.findings.Add(record)
		r.report.Add(record)
		if r.options.OnBatch != nil {
			if err := r.options.OnBatch(table.NameOf(record), record); err != nil {
				return err
			}
		}
	}
	if r.output == nil {
		return nil
	}
	if err := r.output.write(ctx, r.pool, records); err != nil {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	return nil
}

func (r *run) checkRecognised() error {
	s := r.counter.Summary()
	if s.Identical+s.WithinTolerance+s.Diverged+s.NotComparable+s.NotReplayed > 0 || r.recognised.Load() || r.shard != nil {
		return nil
	}
	if _, err := manifest.Read(r.paths[0]); err == nil {
		return fmt.Errorf("%w: %s is a result folder, which `kernlens report` prints", ErrNothingRecognised, r.paths[0])
	}
	problems, _ := r.report.Problems()
	return fmt.Errorf("%w: no file that kernlens reads in %s (files seen: %d)%s", ErrNothingRecognised, strings.Join(r.paths, ", "),
		s.FilesRead+s.FilesSkipped+s.FilesFailed, strings.Join(append([]string{""}, problems...), "\n  "))
}

func (r *run) warningRows() table.Batch[schema.Diagnostic] {
	messages := slices.Concat(r.warnings, r.unusedRules())
	if r.shard != nil {
		// The other warnings are about the whole run, and wait for the merge.
		messages = []string{fmt.Sprintf("this is only shard %s of the run; merge it with the others for the verdict", r.options.Shard)}
	}
	var rows []schema.Diagnostic
	for _, message := range messages {
		rows = append(rows, schema.Diagnostic{
			Origin: schema.Origin{Run: r.options.Settings.Run}, Problem: schema.Problem{Severity: schema.Warning, Message: message},
		})
	}
	return schema.Diagnostics.Batch(rows)
}

func (r *run) labels() map[string]string {
	labels := map[string]string{}
	for _, label := range r.options.Settings.Labels {
		key, value, _ := strings.Cut(label, "=")
		labels[key] = value
	}
	if r.shard != nil {
		labels[shardLabel] = r.options.Shard.String()
	}
	return labels
}

func (r *run) runRow() schema.Run {
	date, _ := r.options.Settings.Time() // validated at the start
	row := schema.Run{
		Origin: schema.Origin{Run: r.options.Settings.Run, Source: "."},
		Date:   cmp.Or(date, r.started), ReplayRequired: table.Some(r.counter.RequireReplay),
		ToolVersion: Version, Command: r.command, Summary: r.counter.Summary(),
	}
	labels := r.labels()
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		row.Labels = append(row.Labels, table.Pair{Key: key, Value: labels[key]})
	}
	return row
}

func (r *run) manifest() (manifest.Manifest, error) {
	if r.shard != nil {
		r.shard.UsedRules, r.shard.Recognised = r.usedRules(), r.recognised.Load()
	}
	settings, err := json.Marshal(r.options.Settings)
	return manifest.Manifest{
		Command: r.command, Run: r.options.Settings.Run, Time: r.started, Labels: r.labels(), Settings: settings, Roots: r.manifestRoots(),
		Shard: r.shard,
	}, err
}

func (r *run) manifestRoots() []manifest.Root {
	var roots []manifest.Root
	for _, root := range r.roots {
		if m := (manifest.Root{Prefix: root.prefix, Path: root.folder}); !slices.Contains(roots, m) {
			roots = append(roots, m)
		}
	}
	return roots
}
