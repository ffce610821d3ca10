// Package atomicdir writes a folder that appears whole or not at all.
package atomicdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

const scratchPrefix = ".kernlens-partial-"

// IsScratch reports whether a folder's name marks it as unfinished, or left by a killed process.
func IsScratch(name string) bool { return strings.HasPrefix(name, scratchPrefix) }

// Dir is a folder under construction, hidden beside its destination.
type Dir struct {
	target, scratch string
	mayReplace      func(path string) error
	files           []*os.File
}

// New starts a folder. If the destination exists and is not empty, mayReplace
// decides, both now and just before it is replaced, whether it can be lost.
func New(path string, mayReplace func(path string) error) (*Dir, error) {
	target, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// A link is followed, not replaced.
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	d := &Dir{target: target, scratch: scratchBeside(target), mayReplace: mayReplace}
	if _, err := d.checkTarget(); err != nil {
		return nil, err
	}
	return d, os.MkdirAll(d.scratch, 0o777)
}

// ScratchIn returns a new path in a folder, with a name that [IsScratch] knows.
func ScratchIn(folder string) string { return filepath.Join(folder, scratchPrefix+rand.Text()) }

func scratchBeside(path string) string { return ScratchIn(filepath.Dir(path)) }

func (d *Dir) checkTarget() (exists bool, err error) {
	info, err := os.Lstat(d.target)
	switch here, _ := os.Stat("."); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return true, fmt.Errorf("%s exists and is not a folder", d.target)
	case os.SameFile(info, here):
		return true, fmt.Errorf("%s is the current folder, which cannot be replaced; name a folder inside it", d.target)
	}
	entries, err := os.ReadDir(d.target)
	if err == nil && len(entries) > 0 {
		err = d.mayReplace(d.target)
	}
	return true, err
}

// Create adds a file, which [Dir.Commit] or [Dir.Discard] closes.
func (d *Dir) Create(name string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(d.scratch, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		d.files = append(d.files, file)
	}
	return file, err
}

// Commit syncs the folder and moves it into place.
func (d *Dir) Commit() error {
	// Together, the syncs share the file system's journal commits.
	var syncs errgroup.Group
	for _, file := range d.files {
		syncs.Go(func() error { return errors.Join(file.Sync(), file.Close()) })
	}
	syncs.Go(func() error { return Sync(d.scratch) })
	if err := syncs.Wait(); err != nil {
		return err
	}
	exists, err := d.checkTarget()
	if err != nil {
		return err
	}
	// Two renames, because NFS and Lustre cannot exchange two names at once.
	old := scratchBeside(d.target)
	if exists {
		if err := os.Rename(d.target, old); err != nil {
			return fmt.Errorf("cannot replace %s (if it is a mount point, name a folder inside it): %w", d.target, errors.Unwrap(err))
		}
	}
	if err := os.Rename(d.scratch, d.target); err != nil {
		if exists {
			err = errors.Join(err, os.Rename(old, d.target))
		}
		return err
	}
	if err := Sync(filepath.Dir(d.target)); err != nil {
		return err
	}
	_ = os.RemoveAll(old) // the result is in place, and what stays is hidden
	return nil
}

// Discard removes the folder unless it was committed.
func (d *Dir) Discard() {
	for _, file := range d.files {
		_ = file.Close() // its contents are not wanted
	}
	_ = os.RemoveAll(d.scratch) // what stays is hidden, and passed over as input
}

// Sync makes files, or the entries of folders, last through a power cut.
func Sync(paths ...string) error {
	var syncs errgroup.Group
	syncs.SetLimit(32)
	for _, path := range paths {
		syncs.Go(func() error {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			return errors.Join(file.Sync(), file.Close())
		})
	}
	return syncs.Wait()
}
