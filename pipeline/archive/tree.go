package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"kernlens/internal/filelist"
)

// tree is a campaign being restored into a hidden folder inside its target. Nothing can be written
// outside that: paths are checked when read, every parent is a folder made here, and links come last.
type tree struct {
	target         string
	scratch        scratch
	madeTarget     bool
	folders, links []filelist.Entry
}

func newTree(target string) (*tree, error) {
	t := &tree{target: target, madeTarget: !exists(target)}
	if err := os.MkdirAll(target, 0o777); err != nil {
		return nil, err
	}
	if empty, err := isEmpty(target); err != nil {
		return nil, err
	} else if !empty {
		return nil, fmt.Errorf("%s is not empty, and a restore never writes over or among existing files", target)
	}
	// Private until each file has its own mode.
	var err error
	t.scratch, err = newScratch(target, 0o700)
	return t, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (t *tree) path(name string) string { return filepath.Join(t.scratch.work, name) }

// prepare makes a folder, notes a link, or sees that a file has a folder to go in.
func (t *tree) prepare(entry filelist.Entry) error {
	switch entry.Kind {
	case filelist.File: // the list has had its folder
	case filelist.Outside:
		return os.MkdirAll(t.path(path.Dir(entry.Path)), 0o777)
	case filelist.Link:
		t.links = append(t.links, entry)
	case filelist.Folder:
		t.folders = append(t.folders, entry)
		if entry.Path != "." {
			return os.Mkdir(t.path(entry.Path), 0o700)
		}
	}
	return nil
}

// create opens a new file by a system call, which spares it the poller.
func (t *tree) create(name string) (*os.File, error) {
	for {
		fd, err := unix.Open(t.path(name), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, fileError(name, err)
		}
	}
}

func (t *tree) setTime(entry *filelist.Entry) error { return setTime(t.path(entry.Path), entry) }

func setTime(path string, entry *filelist.Entry) error {
	modified, err := unix.TimeToTimespec(entry.Modified)
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
}

// permissions keeps setuid and setgid on a file only for the owner that it had, since owners are not restored.
func permissions(entry *filelist.Entry) fs.FileMode {
	mode := fs.FileMode(entry.Mode).Perm()
	if entry.Mode&unix.S_ISUID != 0 && int(entry.UID) == os.Geteuid() {
		mode |= fs.ModeSetuid
	}
	if entry.Mode&unix.S_ISGID != 0 && (entry.Kind == filelist.Folder || int(entry.GID) == os.Getegid()) {
		mode |= fs.ModeSetgid
	}
	if entry.Mode&unix.S_ISVTX != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

// commit makes the links, moves everything up into the target, and gives the folders their modes and times.
func (t *tree) commit() error {
	for _, link := range t.links {
		if err := os.Symlink(link.Target, t.path(link.Path)); err != nil {
			return err
		}
		if err := t.setTime(&link); err != nil {
			return fileError(link.Path, err)
		}
	}
	if err := t.moveUp(); err != nil {
		return err
	}
	t.madeTarget = false
	for _, folder := range slices.Backward(t.folders) {
		// The dot follows a link that was given as the target.
		path := filepath.Join(t.target, folder.Path) + "/."
		err := cmp.Or(setTime(path, &folder), os.Chmod(path, permissions(&folder)))
		// A target that was there already may be someone else's.
		if err != nil && (folder.Path != "." || !errors.Is(err, fs.ErrPermission)) {
			return fileError(folder.Path, err)
		}
	}
	return nil
}

func (t *tree) moveUp() error {
	entries, err := os.ReadDir(t.scratch.work)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		to := filepath.Join(t.target, entry.Name())
		if exists(to) {
			return fmt.Errorf("%s has appeared meanwhile, and is not replaced", shown(to))
		}
		if err := os.Rename(t.path(entry.Name()), to); err != nil {
			return err
		}
	}
	t.scratch.remove()
	return nil
}

// discard removes whatever was not committed.
func (t *tree) discard() {
	t.scratch.remove()
	if t.madeTarget {
		_ = os.Remove(t.target) // it stays if anything is in it
	}
}
