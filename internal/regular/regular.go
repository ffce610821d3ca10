// Package regular opens input files, and refuses whatever is not a regular file.
//
// It makes the system calls itself. A campaign has hundreds of thousands of
// small files, and os.Open spends as long on the poller and on walking each
// whole path as the rest of the analysis takes.
package regular

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// ErrNotRegular reports a pipe, device, socket or folder.
var ErrNotRegular = errors.New("not a regular file")

// Folder is a directory in which to open files. It is safe for concurrent use.
type Folder struct {
	fd  int
	err error
}

// Here opens paths as they are given. It needs no Close.
var Here = Folder{fd: unix.AT_FDCWD}

// OpenFolder opens a directory. If it cannot, opening any file in it fails with the cause.
func OpenFolder(path string) Folder {
	fd, err := retry(func() (int, error) { return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0) })
	return Folder{fd, err}
}

// Close releases the directory.
func (d Folder) Close() {
	if d.err == nil {
		_ = unix.Close(d.fd) // nothing was written
	}
}

// File is a file open for reading, as it was when opened.
type File struct {
	Name     string
	Size     int64
	Modified time.Time
	fd       int
}

// Open opens a file. It does not wait on a pipe.
func (d Folder) Open(name string) (File, error) {
	file, _, err := d.OpenWithStatus(name)
	return file, err
}

func (d Folder) open(name string) (File, error) {
	fd, err := -1, d.err
	if err == nil {
		fd, err = retry(func() (int, error) { return unix.Openat(d.fd, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0) })
	}
	if err != nil {
		return File{}, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return File{Name: name, fd: fd}, nil
}

// Refresh returns the file with its present size and time.
func (f File) Refresh() (File, error) {
	status, err := f.status()
	f.Size, f.Modified = status.Size, status.Modified
	return f, err
}

// ReadAt implements [io.ReaderAt].
func (f File) ReadAt(p []byte, offset int64) (int, error) {
	for done := 0; ; {
		if done == len(p) {
			return done, nil
		}
		n, err := retry(func() (int, error) { return unix.Pread(f.fd, p[done:], offset+int64(done)) })
		if err != nil {
			return done, f.wrap("read", err)
		}
		if n == 0 {
			return done, io.EOF
		}
		done += n
	}
}

// Reader returns a new reader of the whole file.
func (f File) Reader() *io.SectionReader { return io.NewSectionReader(f, 0, f.Size) }

// Map maps n bytes at a multiple of the page size, for [unix.Munmap] to release.
func (f File) Map(offset int64, n int) ([]byte, error) {
	pages, err := unix.Mmap(f.fd, offset, n, unix.PROT_READ, unix.MAP_SHARED)
	return pages, f.wrap("map", err)
}

// Close releases the file.
func (f File) Close() { _ = unix.Close(f.fd) } // nothing was written

func (f File) wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: f.Name, Err: err}
}

// Read opens a file, decodes it and closes it.
func Read[T any](d Folder, name string, decode func(File) (T, error)) (T, error) {
	file, err := d.Open(name)
	if err != nil {
		var none T
		return none, err
	}
	defer file.Close()
	return decode(file)
}

// ReadSmall is [Read] for files that mostly fit the scratch buffer, and then take one call less.
func ReadSmall[T any](d Folder, name string, scratch []byte, decode func(file io.Reader, size int64) (T, error)) (T, error) {
	var none T
	file, err := d.open(name)
	if err != nil {
		return none, err
	}
	defer file.Close()
	if n, err := unix.Pread(file.fd, scratch, 0); err == nil && n < len(scratch) {
		return decode(bytes.NewReader(scratch[:n]), int64(n))
	}
	if file, err = file.Refresh(); err != nil {
		return none, err
	}
	return decode(file.Reader(), file.Size)
}

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
