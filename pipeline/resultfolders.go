package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/diag"
	"kernlens/internal/manifest"
	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/measures"
)

// resultFolder is one input of a study. Its tables are checked as they are read.
type resultFolder struct {
	Stored
	// given is the path that led to it, and source its own.
	given, source string
	side          schema.Side
	row           runFacts
	// emptyTables is the study's set of manifest entries that proved to have no rows.
	emptyTables *sync.Map
}

// runFacts is the columns of runs that a study needs.
type runFacts struct {
	Run         string       `col:"run"`
	Date        time.Time    `col:"date"`
	Labels      []table.Pair `col:"labels"`
	ToolVersion string       `col:"tool_version"`
	ExitCode    int64        `col:"exit_code"`
	FilesFailed int64        `col:"files_failed"`
	Errors      int64        `col:"errors"`
}

var runFactsView = table.View[runFacts](schema.Runs.Info)

// notARun reports a result folder that holds no whole run of analyze or diff.
type notARun string

func (n notARun) Error() string { return string(n) }

// find returns the result folders at or under some paths, each once, in order of date. There is at least one.
func (s *study) find(ctx context.Context, paths []string, side schema.Side) ([]*resultFolder, error) {
	var found []*resultFolder
	for _, given := range paths {
		below, err := s.findBelow(ctx, given, side)
		if err != nil {
			return nil, err
		}
		found = append(found, below...)
	}
	if err := s.checkOutputIsNoInput(found); err != nil {
		return nil, err
	}
	slices.SortStableFunc(found, func(a, b *resultFolder) int {
		return cmp.Or(a.row.Date.Compare(b.row.Date), strings.Compare(a.row.Run, b.row.Run), comparePaths(a.source, b.source))
	})
	// A copy would count as another sample that agrees perfectly.
	first := map[string]*resultFolder{}
	return slices.DeleteFunc(found, func(f *resultFolder) bool {
		original, seen := first[f.fingerprint()]
		if !seen {
			first[f.fingerprint()] = f
		} else {
			s.problem(schema.Warning, f.source, "this is the same result as "+original.source+", and counts once")
		}
		return seen
	}), nil
}

// checkOutputIsNoInput keeps a night's only record from being replaced by a comparison with it.
func (s *study) checkOutputIsNoInput(inputs []*resultFolder) error {
	output, err := os.Stat(s.options.Output)
	isOutput := func(f *resultFolder) bool {
		input, err := os.Stat(f.path)
		return err == nil && os.SameFile(input, output)
	}
	if err == nil && slices.ContainsFunc(inputs, isOutput) {
		return fmt.Errorf("cannot write the result: %s is one of the inputs", s.options.Output)
	}
	return nil
}

func (s *study) findBelow(ctx context.Context, given string, side schema.Side) ([]*resultFolder, error) {
	top, err := filepath.EvalSymlinks(given)
	if err == nil {
		top, err = filepath.Abs(top)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", given, cmp.Or(errors.Unwrap(err), err))
	}
	if info, err := os.Stat(top); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; give the result folder that `kernlens analyze -o` wrote", given)
	}
	w := walker{pool: s.pool, visited: map[string]*folder{}}
	if err := w.walk(ctx, []*folder{{path: top, place: schema.Place{Folder: "."}}}); err != nil {
		return nil, err
	}
	folders, failures := make([]*resultFolder, len(w.folders)), make([]error, len(w.folders))
	err = ordered.Each(ctx, s.pool, len(folders), func(i int) error {
		f := &resultFolder{given: given, source: path.Join(filepath.ToSlash(given), w.folders[i].place.Folder), side: side, emptyTables: &s.emptyTables}
		folders[i], failures[i] = f, f.open(ctx, w.folders[i])
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	var found []*resultFolder
	for i, f := range folders {
		_, passedOver := errors.AsType[notARun](failures[i])
		switch {
		case passedOver && i == 0:
			return nil, fmt.Errorf("%s: %w", given, failures[i])
		case failures[i] != nil && !passedOver:
			s.problem(schema.Error, f.source, diag.Cause(failures[i]))
		case failures[i] == nil && f.manifest != nil:
			found = append(found, f)
		}
	}
	if len(found) == 0 {
		return nil, s.nothingRead("in " + given)
	}
	return found, nil
}

// open reads a folder's manifest and its row of runs. It leaves the manifest nil for a folder that is no result.
func (f *resultFolder) open(ctx context.Context, listed *folder) (err error) {
	f.path = listed.path
	f.manifest, err = manifest.Read(listed.path)
	switch {
	case listed.err != nil:
		return listed.err
	// Other programs have manifests too, but a folder with our tables is a night that would go missing.
	case errors.Is(err, manifest.ErrNotResult) && !slices.Contains(listed.files, manifest.TableFile(schema.Runs.Name)):
		return nil
	case err != nil:
		return err
	case f.manifest.Shard != nil:
		return notARun("this is one shard of a run; merge the shards first")
	case f.Command() == schema.CompareCommand || f.Command() == schema.HistoryCommand:
		return notARun("this is a result of " + f.Command() + "; give results of analyze or diff")
	}
	if err := f.checkUnlisted(); err != nil {
		return err
	}
	var rows []runFacts
	err = f.readVerified(ctx, runFactsView.Info, func(batch arrow.Record) error {
		rows = append(rows, runFactsView.Match(batch).Rows()...)
		return nil
	})
	if err == nil && len(rows) != 1 {
		return fmt.Errorf("its runs table has %d rows instead of one", len(rows))
	} else if err == nil {
		f.row = rows[0]
	}
	return err
}

// fingerprint is the same for copies of one result.
func (f *resultFolder) fingerprint() string {
	var text strings.Builder
	text.WriteString(f.manifest.Time.String())
	for _, t := range f.manifest.Tables {
		text.WriteString(t.SHA256)
	}
	return text.String()
}

func (s *study) warnOfOverlap(base, next []*resultFolder) {
	inBase := map[string]bool{}
	for _, f := range base {
		inBase[f.fingerprint()] = true
	}
	for _, f := range next {
		if inBase[f.fingerprint()] {
			s.problem(schema.Warning, f.source, "this result is on both sides, which hides changes")
		}
	}
}

// readVerified checks a table and reads it. Most tables of most runs are empty and alike, so each of those is opened once.
func (f *resultFolder) readVerified(ctx context.Context, columns table.Info, visit func(arrow.Record) error) error {
	entry, found := f.listed(columns.Name)
	if _, known := f.emptyTables.Load(entry); known || !found {
		return nil
	}
	err := f.verify(entry)
	if err == nil {
		err = f.readColumns(ctx, columns, visit)
	}
	if err == nil && entry.Rows == 0 {
		f.emptyTables.Store(entry, true)
	}
	return err
}

func (f *resultFolder) measureSource(ctx context.Context) measures.Source {
	source := measures.Source{
		Read: func(columns table.Info, visit func(arrow.Record) error) error {
			return f.readVerified(ctx, columns, visit)
		},
		Rows: func(name string) int64 {
			entry, _ := f.listed(name)
			return entry.Rows
		},
	}
	for _, root := range f.manifest.Roots {
		source.Prefixes = append(source.Prefixes, root.Prefix)
	}
	return source
}
