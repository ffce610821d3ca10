package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/filelist"
	"kernlens/pipeline"
)

// analyse gives the campaign its result. The analysis follows links, so this also
// stores the files that it reads outside the folder, and returns them.
func (d *adding) analyse(ctx context.Context, in *intake) (groups, error) {
	result := d.stage.join(resultFolder)
	if d.options.Result != "" {
		var outside outsideFiles
		var err error
		if in.hasLinks {
			if outside, err = d.runAnalysis(ctx, "", true); err != nil {
				return nil, err
			}
		}
		if err := errors.Join(in.take(ctx, outside.groups()), copyResult(d.options.Result, result)); err != nil {
			return nil, err
		}
		// The files may have changed between the first check and their being stored.
		given, err := openGivenResult(result, d.source)
		if err != nil {
			return nil, err
		}
		return outside.groups(), given.checkInPlace(ctx)
	}
	outside, err := d.runAnalysis(ctx, result, in.hasLinks)
	if err != nil || len(outside) == 0 {
		return outside.groups(), err
	}
	if err := in.take(ctx, outside.groups()); err != nil {
		return nil, err
	}
	// These were not yet watched during the first analysis.
	if outside, err = d.runAnalysis(ctx, result, true); err == nil {
		d.report.note("the analysis read files through links out of the folder; they are stored too, and restore --follow-links gives them back")
	}
	return outside.groups(), err
}

// runAnalysis writes a result folder to output, unless there is nothing to analyse.
func (d *adding) runAnalysis(ctx context.Context, output string, findOutside bool) (outsideFiles, error) {
	options, outside := pipeline.Options{Settings: d.options.Settings, Output: output}, outsideFiles{}
	if findOutside {
		root, err := os.OpenRoot(d.source)
		if err != nil {
			return nil, err
		}
		defer func() { _ = root.Close() }() // nothing was written
		options.OnBatch = func(_ string, batch arrow.Record) error {
			for _, input := range recognised(batch) {
				outside.consider(root, input.Source)
			}
			return nil
		}
	}
	_, err := pipeline.Analyze(ctx, []string{d.source}, options)
	if errors.Is(err, pipeline.ErrNothingRecognised) {
		if output != "" {
			d.report.note(fmt.Sprintf("the campaign is stored without a result: %v", err))
		}
		return outside, nil
	}
	return outside, err
}

// outsideFiles holds, by folder, the names of the files that are reached through links out of a campaign.
type outsideFiles map[string][]string

// consider relies on a Root refusing any link that is absolute or leaves it, which is one that a restore would break.
func (o outsideFiles) consider(root *os.Root, source string) {
	for _, file := range pathsOf(root.Name(), source) {
		if _, err := root.Stat(file); err == nil {
			continue
		}
		if info, err := os.Stat(filepath.Join(root.Name(), file)); err == nil && info.Mode().IsRegular() {
			if folder, name := path.Dir(file), path.Base(file); !strings.Contains(source, "\uFFFD") || !slices.Contains(o[folder], name) {
				o[folder] = append(o[folder], name)
			}
		}
	}
}

func (o outsideFiles) groups() groups {
	return func(yield func(group, error) bool) {
		for _, folder := range slices.Sorted(maps.Keys(o)) {
			for _, g := range groupFiles(filelist.Outside, folder, o[folder]) {
				if !yield(g, nil) {
					return
				}
			}
		}
	}
}

// asSource spells a path as tables do, which hold only UTF-8.
func asSource(path string) string { return strings.ToValidUTF8(path, "\uFFFD") }

// pathsOf undoes asSource, by looking at the names that are there.
func pathsOf(root, source string) []string {
	if !strings.Contains(source, "\uFFFD") {
		return []string{source}
	}
	var paths []string
	for _, folder := range pathsOf(root, path.Dir(source)) {
		entries, _ := os.ReadDir(filepath.Join(root, folder))
		for _, entry := range entries {
			if asSource(entry.Name()) == path.Base(source) {
				paths = append(paths, path.Join(folder, entry.Name()))
			}
		}
	}
	return paths
}
