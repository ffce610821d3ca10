// Package snapshot serves a file of device memory as Arrow buffers over mapped windows.
package snapshot

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow/memory"
	"golang.org/x/sys/unix"

	"kernlens/internal/regular"
	"kernlens/internal/window"
)

// smallBytes is the size up to which reading a file costs less than mapping it.
const smallBytes = 64 << 10

var smallBuffers = sync.Pool{New: func() any { return new([smallBytes]byte) }}

// encodedMagics start the snapshots that some forks of LLVM store as an index or a patch.
var encodedMagics = [][]byte{[]byte("OMPRRBL"), []byte("OMPRRDF")}

// ErrChanged reports that a file was written to while it was open.
var ErrChanged = errors.New("the file changed while it was being read")

// File is an open snapshot. It implements [window.Source].
type File struct {
	file    regular.File // already closed if the snapshot is small
	head    *[smallBytes]byte
	encoded bool
}

// Open opens a snapshot.
func Open(folder regular.Folder, name string) (*File, error) {
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, head: smallBuffers.Get().(*[smallBytes]byte)}
	head := f.head[:8]
	if f.isSmall() {
		head = f.head[:file.Size]
		defer file.Close()
	}
	if _, err := file.ReadAt(head, 0); err != nil {
		f.Close()
		if errors.Is(err, io.EOF) {
			err = ErrChanged
		}
		return nil, err
	}
	for _, magic := range encodedMagics {
		f.encoded = f.encoded || bytes.HasPrefix(head, magic)
	}
	return f, nil
}

func (f *File) isSmall() bool { return f.file.Size <= smallBytes }

// Len returns the file's length when it was opened.
func (f *File) Len() int64 { return f.file.Size }

// Modified returns the file's modification time.
func (f *File) Modified() time.Time { return f.file.Modified }

// Encoded reports whether the bytes are something other than raw memory.
func (f *File) Encoded() bool { return f.encoded }

// Window implements [window.Source]. The buffer must be released before Close.
func (f *File) Window(offset int64, n int) (*memory.Buffer, error) {
	if f.isSmall() {
		return window.Bytes(f.head[:f.Len()]).Window(offset, n)
	}
	slack := int(offset % int64(os.Getpagesize()))
	pages, err := f.file.Map(offset-int64(slack), slack+n)
	if err != nil {
		return nil, err
	}
	return memory.NewBufferWithAllocator(pages[slack:], mapping{pages: pages}), nil
}

// Check reports [ErrChanged] if what the windows showed cannot be trusted. A
// file cut within its last page raises no fault; it just reads as zeros.
func (f *File) Check() error {
	if f.isSmall() {
		return nil
	}
	now, err := f.file.Refresh()
	if err == nil && (now.Size != f.Len() || !now.Modified.Equal(f.Modified())) {
		return ErrChanged
	}
	return err
}

// Close releases the file.
func (f *File) Close() {
	smallBuffers.Put(f.head)
	if !f.isSmall() {
		f.file.Close()
	}
}

// mapping unmaps a window when Arrow releases its buffer, which is never resized.
type mapping struct {
	memory.Allocator
	pages []byte
}

func (m mapping) Free([]byte) {
	_ = unix.Munmap(m.pages) // fails only for a range that was not mapped
}
