package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kernlens/configs"
	"kernlens/internal/ordered"
)

// AddOptions control [Add]. The zero value is ready.
type AddOptions struct {
	// Settings control the analysis, whose run is by default the campaign's name.
	Settings configs.Settings
	// Result names a result folder of these captures, to store in place of a new analysis.
	Result string
	Observer
}

// Add stores a folder and its analysis under a name, and starts the archive
// if there is none. It succeeds whatever the verdicts are. If it fails, as it
// does when a file changes meanwhile, the archive has no such campaign.
func Add(ctx context.Context, archivePath, folder, name string, options AddOptions) (Campaign, error) {
	if err := checkName(name); err != nil {
		return Campaign{}, err
	}
	if err := options.Settings.Validate(); err != nil {
		return Campaign{}, fmt.Errorf("settings: %w", err)
	}
	options.Settings.Run = cmp.Or(options.Settings.Run, name)
	folder, err := checkSource(archivePath, folder)
	if err != nil {
		return Campaign{}, err
	}
	report := &reporter{to: options.Observer}
	if options.Result != "" {
		if err := checkGivenResult(ctx, options.Result, folder, report); err != nil {
			return Campaign{}, err
		}
	}
	a, err := openToWrite(archivePath)
	if err != nil {
		return Campaign{}, err
	}
	stage, err := a.stage(ctx, name)
	if err != nil {
		return Campaign{}, err
	}
	defer stage.close()
	d := &adding{
		options: options, source: folder, stage: stage, report: report, pool: ordered.NewPool(workers(options.Settings.Jobs)),
		campaign: Campaign{Added: time.Now().UTC(), Labels: map[string]string{}, Source: folder},
	}
	if err := d.store(ctx); err != nil {
		return Campaign{}, fmt.Errorf("%s was not stored: %w", name, err)
	}
	if err := d.describe(ctx); err != nil {
		return Campaign{}, err
	}
	return stage.commit(ctx, d.campaign, d.report)
}

// checkSource returns the folder's absolute path.
func checkSource(archivePath, folder string) (string, error) {
	info, err := os.Stat(folder)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", folder, errors.Unwrap(err))
	case !info.IsDir():
		return "", fmt.Errorf("%s is not a folder", folder)
	case isWithin(archivePath, folder) || isWithin(folder, archivePath):
		return "", fmt.Errorf("the archive %s and the folder %s must not lie one inside the other", archivePath, folder)
	}
	// That is how a file system that is not mounted looks, and the name would be spent on it.
	if empty, err := isEmpty(folder); empty {
		return "", cmp.Or(err, fmt.Errorf("%s is empty", folder))
	}
	return filepath.Abs(folder)
}

// isWithin reports whether a path, which need not exist yet, is a folder or lies in it.
func isWithin(path, folder string) bool {
	outer, folderErr := os.Stat(folder)
	path, err := filepath.Abs(path)
	if err != nil || folderErr != nil {
		return false
	}
	for ; ; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(info, outer) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// adding is the state of [Add].
type adding struct {
	options  AddOptions
	source   string
	stage    *staging
	pool     *ordered.Pool
	report   *reporter
	campaign Campaign
}

// store reads the files, then analyses them, and then checks that none has
// changed since it was read. So the analysis is of the very bytes stored.
func (d *adding) store(ctx context.Context) error {
	intake, err := newIntake(d)
	if err != nil {
		return err
	}
	defer intake.discard()
	inside := walk(d.source)
	if err := intake.take(ctx, inside); err != nil {
		return err
	}
	d.stage.chunks.Flush()
	outside, err := d.analyse(ctx, intake)
	if err != nil {
		return err
	}
	if err := intake.checkUnchanged(ctx, inside, outside); err != nil {
		return err
	}
	return intake.finish()
}

// describe takes the campaign's date, labels and verdicts from its result, and lays the settings over them.
func (d *adding) describe(ctx context.Context) error {
	c := &d.campaign
	c.Date = c.Added
	if result := d.stage.join(resultFolder); isFolder(result) {
		run, err := readRun(ctx, result)
		if err != nil {
			return err
		}
		c.Date, c.Verdicts = run.date, &run.verdicts
		maps.Copy(c.Labels, run.labels)
	}
	date, _ := d.options.Settings.Time() // validated at the start
	c.Date = cmp.Or(date, c.Date)
	for _, label := range d.options.Settings.Labels {
		key, value, _ := strings.Cut(label, "=")
		c.Labels[key] = value
	}
	return nil
}
