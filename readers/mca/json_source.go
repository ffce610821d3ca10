package mca

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"kernlens/internal/textfile"
)

const windowBytes = 32 << 10

var errLongToken = fmt.Errorf("the JSON report has a value of over %d MiB", textfile.MaxLine>>20)

// source is text in which JSON objects lie among other lines, such as llvm-mca's warnings.
// A JSON decoder reads ahead, so the source only lends it bytes, and passes them once they are used.
type source struct {
	text    *bufio.Reader
	readErr error
	json    jsontext.Decoder
	// offset and lines count what has been passed, and start is where the decoder began.
	offset, lines, start int64
	lent                 int
}

func (s *source) reset(text io.Reader) {
	if s.text == nil {
		s.text = bufio.NewReaderSize(nil, windowBytes)
	}
	s.text.Reset(text)
	s.readErr, s.offset, s.lines, s.lent = nil, 0, 0, 0
}

// window returns the next bytes, and none at the end.
func (s *source) window() []byte {
	if _, err := s.text.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		s.readErr = err
	}
	window, _ := s.text.Peek(s.text.Buffered())
	return window
}

func (s *source) pass(n int) {
	passed, _ := s.text.Peek(n)
	s.lines += int64(bytes.Count(passed, []byte("\n")))
	s.offset, s.lent = s.offset+int64(n), max(s.lent-n, 0)
	_, _ = s.text.Discard(n) // they are in the buffer
}

// passBlanks returns the next byte that is not one.
func (s *source) passBlanks() (next byte, ok bool) {
	for window := s.window(); len(window) > 0; window = s.window() {
		rest := bytes.TrimLeft(window, " \t\r\n")
		if s.pass(len(window) - len(rest)); len(rest) > 0 {
			return rest[0], true
		}
	}
	return 0, false
}

// passLine passes what is left of the line, and appends its start to kept.
func (s *source) passLine(kept []byte) []byte {
	const maxKept = 512
	for window := s.window(); len(window) > 0; window = s.window() {
		end := bytes.IndexAny(window, "\r\n")
		if end >= 0 {
			window = window[:end]
		}
		kept = append(kept, window[:min(len(window), maxKept-len(kept))]...)
		if s.pass(len(window)); end >= 0 {
			break
		}
	}
	return kept
}

// startJSON hands the text to the decoder, until endJSON.
func (s *source) startJSON() {
	s.start = s.offset
	s.json.Reset(s, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// endJSON takes back what follows an offset in the decoder's input.
func (s *source) endJSON(offset int64) {
	s.pass(int(min(max(s.start+offset-s.offset, 0), int64(s.lent))))
	s.lent = 0
}

// Read serves the decoder.
func (s *source) Read(p []byte) (int, error) {
	if s.pass(s.lent); s.offset-s.start-s.json.InputOffset() > textfile.MaxLine {
		return 0, errLongToken
	}
	if s.lent = copy(p, s.window()); s.lent == 0 {
		return 0, io.EOF
	}
	return s.lent, nil
}
