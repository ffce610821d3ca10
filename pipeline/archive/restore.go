package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"kernlens/internal/filelist"
	"kernlens/internal/ordered"
)

// RestoreOptions control [Restore]. The zero value restores everything.
type RestoreOptions struct {
	// Kernels and Folders are patterns, as in the settings. If either is set, only the kernels that match are
	// restored, with the logs of their folders and, in the file [SettingsName], the settings of the analysis.
	Kernels, Folders []string
	// FollowLinks puts the files that the analysis read through links out of the campaign in place
	// of those links. It is implied when kernels are chosen.
	FollowLinks bool
	Options
}

// Restored counts what [Restore] wrote.
type Restored struct {
	Files, Bytes int64
	// Lost counts the files that were left out because they are damaged.
	Lost int64
	// Settings names the settings file in the target, if kernels were chosen.
	Settings string
}

// Restore writes a campaign's files into a folder that is absent or empty. They appear only when all are written
// and checked. A damaged file is left out and the others are restored; the error then wraps [ErrDamaged].
func Restore(ctx context.Context, archivePath, name, target string, options RestoreOptions) (Restored, error) {
	a, err := open(archivePath)
	if err != nil {
		return Restored{}, err
	}
	c, err := a.campaign(name)
	if err != nil {
		return Restored{}, err
	}
	if isWithin(target, archivePath) {
		return Restored{}, fmt.Errorf("%s lies inside the archive", target)
	}
	r := &restoring{campaign: c, workers: workers(options.Jobs), report: &reporter{to: options.Observer}}
	r.pool = ordered.NewPool(r.workers)
	record, err := c.record()
	if errors.Is(err, errUnknownVersion) {
		return Restored{}, err
	}
	list, listErr := c.soundList()
	if listErr != nil {
		return Restored{}, listErr
	}
	if err != nil || a.badMarker != nil || filepath.Base(list) != listNames[0] {
		r.report.note("the archive has damage that does not stop this restore; verify it")
	}
	if r.choice, err = c.choose(ctx, list, options, r.report); err != nil {
		return Restored{}, err
	}
	if r.source, err = a.newChunkSource(ctx, record.Packs); err != nil {
		return Restored{}, err
	}
	if r.tree, err = newTree(target); err != nil {
		return Restored{}, err
	}
	defer r.tree.discard()
	if err := r.restore(ctx, list); err != nil {
		return Restored{}, fmt.Errorf("%s was not restored: %w", name, err)
	}
	if r.Lost > 0 {
		return r.Restored, fmt.Errorf("%w; files left out: %d", ErrDamaged, r.Lost)
	}
	return r.Restored, nil
}

// restoring is the state of [Restore].
type restoring struct {
	Restored
	campaign *campaignFolder
	workers  int
	pool     *ordered.Pool
	report   *reporter
	choice   *choice
	source   chunkSource
	tree     *tree
	// outside counts the files that only FollowLinks would give.
	outside int
}

func (r *restoring) restore(ctx context.Context, list string) error {
	if err := inBatches(readList(list), batchWeight, weigh, func(entries []filelist.Entry) error { return r.restoreBatch(ctx, entries) }); err != nil {
		return err
	}
	if r.choice.settings != nil {
		if err := r.writeSettings(); err != nil {
			return err
		}
	}
	if r.outside > 0 {
		r.report.note(fmt.Sprintf("links out of the campaign are restored as links; --follow-links gives the files that the analysis read there (%d)", r.outside))
	}
	return r.tree.commit()
}

// writeSettings finds a free name, as the campaign may itself have been restored once.
func (r *restoring) writeSettings() error {
	for r.Settings = SettingsName; ; r.Settings = "_" + r.Settings {
		if path := r.tree.path(r.Settings); !exists(path) && !r.choice.paths[r.Settings] {
			return os.WriteFile(path, r.choice.settings, 0o666)
		}
	}
}

func (r *restoring) restoreBatch(ctx context.Context, entries []filelist.Entry) error {
	var files []filelist.Entry
	for _, entry := range entries {
		if !r.choice.wants(&entry) {
			if entry.Kind == filelist.Outside && !r.choice.followLinks {
				r.outside++
			}
			continue
		}
		if err := r.tree.prepare(entry); err != nil {
			return err
		}
		if entry.Kind == filelist.File || entry.Kind == filelist.Outside {
			files = append(files, entry)
		}
	}
	tasks := slices.Collect(slices.Chunk(files, filesPerTask(r.workers)))
	return ordered.Map(ctx, r.pool, len(tasks), func(i int) ([]outputFile, error) { return r.writeFiles(ctx, tasks[i]) }, func(files []outputFile) error {
		for _, file := range files {
			if file.fault != nil {
				r.Lost++
				r.report.damage(r.campaign.lost(file.Path, file.fault))
			} else {
				r.Files, r.Bytes = r.Files+1, r.Bytes+file.Size()
			}
		}
		return nil
	})
}
