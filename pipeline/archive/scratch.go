package archive

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"kernlens/internal/atomicdir"
)

// scratch is a hidden folder for unfinished work. If its process is killed, the next one on that host removes it.
type scratch struct {
	path string
	// work is an empty folder in it.
	work string
	lock *os.File
}

// newScratch makes a scratch folder in parent; the caller calls remove.
func newScratch(parent string, mode fs.FileMode) (scratch, error) {
	removeAbandoned(parent)
	s := scratch{path: atomicdir.ScratchIn(parent)}
	s.work = filepath.Join(s.path, "work")
	if err := os.MkdirAll(s.work, mode); err != nil {
		s.remove()
		return s, err
	}
	s.markAlive()
	return s, nil
}

func (s *scratch) remove() {
	// On NFS, a folder with an open file cannot be removed.
	if s.lock != nil {
		s.lock.Close()
		s.lock = nil
	}
	os.RemoveAll(s.path)
}

// lockName has the host in it, because some file systems show a lock only to the host that took it.
func lockName() string {
	host, _ := os.Hostname()
	return "lock-" + url.PathEscape(host)
}

// markAlive takes the lock that ends with this process. Where there are no locks, the folder is just never removed for us.
func (s *scratch) markAlive() {
	lock, err := os.Create(filepath.Join(s.path, "lock"))
	if err != nil {
		return
	}
	if s.lock = lock; tryLock(lock) {
		_ = os.Rename(lock.Name(), filepath.Join(s.path, lockName()))
	}
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

// removeAbandoned frees the space that killed processes took. It renames a folder first,
// so that a process wrongly taken for dead fails, and cannot publish half its work.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		lock, err := os.OpenFile(filepath.Join(path, lockName()), os.O_RDWR, 0)
		if err != nil {
			continue
		}
		abandoned := atomicdir.IsScratch(entry.Name()) && tryLock(lock)
		lock.Close()
		if doomed := atomicdir.ScratchIn(parent); abandoned && os.Rename(path, doomed) == nil {
			os.RemoveAll(doomed)
		}
	}
}
