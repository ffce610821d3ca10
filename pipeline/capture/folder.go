package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
)

// scratchPrefix starts the name of a folder that the analysis passes over.
const scratchPrefix = ".kernlens-partial-"

// captureFolder is a folder that one capture has to itself.
type captureFolder struct {
	path string
	// marks holds the library's word on how far it got. Making it is also the
	// claim on the folder, as that is atomic on file systems that have no locks.
	marks string
	// alias is a folder elsewhere that holds a link to this one, if one was needed.
	alias   string
	created bool
	unlock  func()
}

func claimFolder(dir string, p process) (*captureFolder, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if p.launched {
		if err := checkUnused(path, p.jobWrites); err != nil {
			return nil, err
		}
		path = filepath.Join(path, p.folderName())
	}
	_, err = os.Lstat(path)
	f := &captureFolder{path: path, marks: filepath.Join(path, scratchPrefix+"capture"), created: errors.Is(err, fs.ErrNotExist)}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	if f.unlock, err = lockFolder(path); err != nil {
		return nil, err
	}
	if err := f.claim(); err != nil {
		f.unlock()
		return nil, err
	}
	return f, nil
}

func (f *captureFolder) claim() error {
	err := os.Mkdir(f.marks, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is in use by another capture, or holds one that was killed; name a new or empty folder", f.path)
	}
	if err != nil {
		return err
	}
	if err := checkUnused(f.path, func(name string) bool { return name == filepath.Base(f.marks) }); err != nil {
		return errors.Join(err, os.Remove(f.marks))
	}
	return nil
}

// checkUnused passes a folder that is absent or holds only what is allowed.
func checkUnused(path string, allowed func(name string) bool) error {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !allowed(entry.Name()) && !isOwnOutput(entry) {
			return fmt.Errorf("%s holds an earlier capture or other files (%s); name a new or empty folder", path, entry.Name())
		}
	}
	return err
}

// isOwnOutput allows for a shell that has just opened our output in the folder.
func isOwnOutput(entry fs.DirEntry) bool {
	info, err := entry.Info()
	stdout, _ := os.Stdout.Stat()
	stderr, _ := os.Stderr.Stat()
	return err == nil && info.Size() == 0 && (os.SameFile(info, stdout) || os.SameFile(info, stderr))
}

func (f *captureFolder) file(name string) string { return filepath.Join(f.path, name) }

// pathWithoutBlanks serves LLVM, which reads only the first word of a variable and would record there.
func (f *captureFolder) pathWithoutBlanks() (string, error) {
	if !strings.ContainsFunc(f.path, unicode.IsSpace) {
		return f.path, nil
	}
	cache, err := cacheFolder()
	if err == nil {
		f.alias, err = os.MkdirTemp(cache, "link-")
	}
	if err != nil {
		return "", err
	}
	link := filepath.Join(f.alias, "capture")
	return link, os.Symlink(f.path, link)
}

func (f *captureFolder) isMarked(name string) bool {
	_, err := os.Lstat(filepath.Join(f.marks, name))
	return err == nil
}

// release leaves no trace of a capture that wrote nothing.
func (f *captureFolder) release() {
	_, _ = os.RemoveAll(f.marks), os.RemoveAll(f.alias) // what stays is hidden
	if f.created {
		_ = os.Remove(f.path) // fails unless it is empty
	}
	f.unlock()
}

// lockFolder keeps other captures and replays out, where the file system has locks.
func lockFolder(path string) (unlock func(), err error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		folder.Close()
		return nil, fmt.Errorf("%s is in use by another capture or replay", path)
	}
	return func() { folder.Close() }, nil
}
