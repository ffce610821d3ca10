// Package window is the contract between the reader of snapshots and the code that computes on them.
package window

import (
	"errors"
	"runtime/debug"

	"github.com/apache/arrow/go/v17/arrow/memory"
)

// Source is a run of bytes too large to hold at once.
type Source interface {
	// Len returns the number of bytes.
	Len() int64
	// Window returns n bytes at offset, without copying. The caller releases
	// the buffer, and touches its bytes only inside [Guard].
	Window(offset int64, n int) (*memory.Buffer, error)
}

// ErrFault reports that a window's bytes vanished while they were in use.
var ErrFault = errors.New("a file shrank, or its device failed, while it was being read")

// Guard runs read and turns a memory fault, which is how the system reports
// that a mapped file has shrunk, into [ErrFault].
func Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch r := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = ErrFault
		default:
			panic(r)
		}
	}()
	return read()
}

// Skip returns the source without its first n bytes.
func Skip(s Source, n int64) Source { return tail{s, n} }

type tail struct {
	whole Source
	start int64
}

func (t tail) Len() int64 { return t.whole.Len() - t.start }

func (t tail) Window(offset int64, n int) (*memory.Buffer, error) {
	return t.whole.Window(t.start+offset, n)
}

// Bytes is a Source that is already in memory.
type Bytes []byte

// Len implements [Source].
func (b Bytes) Len() int64 { return int64(len(b)) }

// Window implements [Source].
func (b Bytes) Window(offset int64, n int) (*memory.Buffer, error) {
	return memory.NewBufferBytes(b[offset:][:n]), nil
}
