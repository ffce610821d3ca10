// Package regular opens input files, and refuses whatever is not a regular file.
package regular

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ErrNotRegular reports a pipe, device, socket or folder.
var ErrNotRegular = errors.New("not a regular file")

// Open opens a file for reading. It does not wait on a pipe.
func Open(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "read", Path: path, Err: ErrNotRegular}
	}
	if err != nil {
		_ = file.Close() // nothing was written
		return nil, nil, err
	}
	return file, info, nil
}

// Read opens a file, decodes it and closes it.
func Read[T any](path string, decode func(file io.Reader, size int64) (T, error)) (T, error) {
	file, info, err := Open(path)
	if err != nil {
		var none T
		return none, err
	}
	defer file.Close()
	return decode(file, info.Size())
}
