package pipeline

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"kernlens/internal/regular"
	"kernlens/internal/textfile"
)

// smallTextBytes is the size up to which a file is read and decoded only once, into buffers that the next one reuses.
const smallTextBytes = 64 << 10

// textSource gives a file's text to one reader after another.
type textSource struct {
	ctx       context.Context
	file      regular.File
	raw, text []byte
}

var textSources = sync.Pool{New: func() any {
	return &textSource{raw: make([]byte, smallTextBytes), text: make([]byte, 0, smallTextBytes)}
}}

func (s *textSource) load(ctx context.Context, file regular.File) error {
	if s.ctx, s.file = ctx, file; file.Size > smallTextBytes {
		return nil
	}
	n, err := file.ReadAt(s.raw[:file.Size], 0)
	if err == nil || errors.Is(err, io.EOF) {
		s.text, err = textfile.AppendDecoded(s.text[:0], s.raw[:n])
	}
	return err
}

func (s *textSource) open() io.Reader {
	if s.file.Size <= smallTextBytes {
		return bytes.NewReader(s.text)
	}
	return textfile.NewReader(bufio.NewReaderSize(interruptible{s.ctx, s.file.Reader()}, smallTextBytes))
}

// interruptible lets Ctrl-C stop the reading of a long file.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
