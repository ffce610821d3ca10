package regular

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// Status is what the file system says of a file, folder or link.
type Status struct {
	// Mode holds the type and permission bits, as in stat(2).
	Mode     uint32
	UID, GID uint32
	Size     int64
	Inode    uint64
	// Changed moves with every change to the file, and no program can set it.
	Modified, Changed time.Time
}

func statusOf(s *unix.Stat_t) Status {
	return Status{
		Mode: uint32(s.Mode), UID: s.Uid, GID: s.Gid, Size: s.Size, Inode: s.Ino, //nolint:unconvert // Mode has 16 bits on macOS
		Modified: time.Unix(s.Mtim.Unix()), Changed: time.Unix(s.Ctim.Unix()),
	}
}

// Lstat describes a name in the folder, and does not follow a link.
func (d Folder) Lstat(name string) (Status, error) { return d.stat(name, unix.AT_SYMLINK_NOFOLLOW) }

// Stat describes what a name in the folder leads to.
func (d Folder) Stat(name string) (Status, error) { return d.stat(name, 0) }

func (d Folder) stat(name string, flags int) (Status, error) {
	var stat unix.Stat_t
	err := d.err
	if err == nil {
		_, err = retry(func() (int, error) { return 0, unix.Fstatat(d.fd, name, &stat, flags) })
	}
	if err != nil {
		return Status{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return statusOf(&stat), nil
}

// OpenWithStatus is [Folder.Open], and also describes the file that it opened.
func (d Folder) OpenWithStatus(name string) (File, Status, error) {
	file, err := d.open(name)
	if err != nil {
		return file, Status{}, err
	}
	status, err := file.status()
	if err != nil {
		file.Close()
	}
	file.Size, file.Modified = status.Size, status.Modified
	return file, status, err
}

func (f File) status() (Status, error) {
	var stat unix.Stat_t
	err := unix.Fstat(f.fd, &stat)
	if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = ErrNotRegular
	}
	return statusOf(&stat), f.wrap("read", err)
}
