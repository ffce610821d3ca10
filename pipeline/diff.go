package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"kernlens/internal/element"
	"kernlens/internal/schema"
	"kernlens/readers/record"
	"kernlens/transforms/divergence"
	"kernlens/transforms/instances"
	"kernlens/transforms/pairing"
)

func (r *run) diff(ctx context.Context, elementType string) (*Result, error) {
	t, err := element.Parse(elementType)
	if err != nil {
		return nil, fmt.Errorf("type: %w", err)
	}
	first, _ := os.Stat(r.paths[0])
	if second, _ := os.Stat(r.paths[1]); os.SameFile(first, second) {
		r.warnings = append(r.warnings, "both paths lead to the same place, so a match proves nothing")
	}
	s := r.options.Settings
	switch areFiles := r.roots[0].file != ""; {
	case areFiles != (r.roots[1].file != ""):
		return nil, errors.New("diff takes two files or two folders, not one of each")
	case !areFiles && t != element.Unknown:
		return nil, errors.New("--type is for raw files; in recordings, set a buffer's type with a rule in the settings")
	case !areFiles:
		return r.diffTrees(ctx)
	case isDescriptor(r.roots[0].file) && isDescriptor(r.roots[1].file):
		return nil, errors.New("these are descriptors, and equal descriptors say nothing about results; give the recordings' folders")
	case (s.RTol != nil || s.ATol != nil) && t == element.Unknown && len(s.Rules) == 0:
		return nil, errors.New("a tolerance needs --type, such as --type f32; without one, raw files compare byte for byte")
	}
	return r.diffFiles(ctx, t)
}

func isDescriptor(name string) bool {
	stem, role, _ := record.Classify(name)
	return role == schema.DescriptorFile && record.LayoutOfStem(stem) != ""
}

func (r *run) diffFiles(ctx context.Context, t element.Type) (*Result, error) {
	var ledgers []*ledger
	for _, root := range r.roots {
		l := openLedger(&folder{
			place: root.place(r.options.Settings.Run), path: root.folder, files: []string{root.file},
		})
		defer l.dir.Close()
		l.rows[0].Format, l.rows[0].Status = "raw", schema.Read
		ledgers = append(ledgers, l)
	}
	return r.execute(ctx, []int{2}, func(_ int, emit func(batches) error) error {
		return r.judgeSides(ctx, 1, emit, ledgers, func(_ int, task *task) error {
			side := func(i int) divergence.RawFile {
				return divergence.RawFile{Place: ledgers[i].folder.place, Name: r.roots[i].file, Files: &task.visits[i]}
			}
			return task.analyzer.Raw(ctx, side(0), side(1), t, &task.rows)
		})
	})
}

// diffTrees pairs the folders that have the same path below their roots.
func (r *run) diffTrees(ctx context.Context) (*Result, error) {
	sides := map[string][2]*folder{}
	for side, top := range r.roots {
		folders, err := r.discover(ctx, []root{top})
		if err != nil {
			return nil, err
		}
		for _, f := range folders {
			pair, seen := sides[f.place.Folder]
			if !seen {
				pair = [2]*folder{{}, {}}
			}
			pair[side] = f
			sides[f.place.Folder] = pair
		}
	}
	names := slices.SortedFunc(maps.Keys(sides), comparePaths)
	sizes := make([]int, len(names))
	for i, name := range names {
		sizes[i] = len(sides[name][0].files) + len(sides[name][1].files)
	}
	return r.execute(ctx, sizes, func(i int, emit func(batches) error) error {
		ledgers := make([]*ledger, 2)
		var recorded [2][]*instances.Instance
		for side, f := range sides[names[i]] {
			var err error
			ledgers[side] = openLedger(f)
			defer ledgers[side].dir.Close()
			if recorded[side], err = r.read(ctx, ledgers[side], nil); err != nil {
				return err
			}
		}
		pairs := pairing.Match(recorded[0], recorded[1])
		return r.judgeSides(ctx, len(pairs), emit, ledgers, func(i int, t *task) error {
			return t.analyzer.Recordings(ctx, pairs[i], &t.visits[0], &t.visits[1], &t.rows)
		})
	})
}

func (r *run) judgeSides(ctx context.Context, n int, emit func(batches) error, sides []*ledger, compare func(int, *task) error) error {
	if err := r.judge(ctx, n, emit, sides, compare); err != nil {
		return err
	}
	for _, l := range sides {
		if err := emit(l.batches(everyFile)); err != nil {
			return err
		}
	}
	return nil
}
