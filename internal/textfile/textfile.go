// Package textfile is the one way in which bytes become text.
package textfile

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line read whole. Longer ones, which can only be a
// program's own output, arrive in pieces.
const MaxLine = 1 << 20

// bufferSize is larger than what the decoder asks for at a time.
const bufferSize = 16 << 10

// NewReader decodes r by its byte-order mark, if it has one.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(r, bufferSize), unicode.BOMOverride(transform.Nop))
}

// Decode is [NewReader] for a whole file.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Lines reads text line by line, whatever ends the lines.
type Lines struct {
	scanner    *bufio.Scanner
	number     int64
	terminated bool
}

// NewLines reads text that [NewReader] has decoded.
func NewLines(text io.Reader) *Lines {
	l := &Lines{scanner: bufio.NewScanner(text), terminated: true}
	l.scanner.Buffer(make([]byte, 0, 4096), 2*MaxLine)
	l.scanner.Split(l.split)
	return l
}

func (l *Lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	line = data
	if end >= 0 {
		line = data[:end]
	}
	advance = end + 1
	// A carriage return at the end of the data may yet be followed by its line feed.
	if cr := bytes.IndexByte(line, '\r'); cr >= 0 && (cr+1 < len(data) || atEOF) {
		if line = line[:cr]; cr+1 != end {
			advance = cr + 1
		}
	}
	terminated := advance > 0
	if !terminated {
		if len(data) == 0 || !atEOF && len(data) < MaxLine {
			return 0, nil, nil
		}
		advance = len(data)
	}
	if l.terminated {
		l.number++
	}
	l.terminated = terminated
	return advance, line, nil
}

// Next moves to the next line and reports whether there is one.
func (l *Lines) Next() bool { return l.scanner.Scan() }

// Bytes returns the line with its blanks trimmed and each run of them made one
// space. It is valid until the next call to Next.
func (l *Lines) Bytes() []byte {
	line := l.Raw()
	if bytes.IndexByte(line, '\t') >= 0 || bytes.Contains(line, []byte("  ")) || bytes.Contains(line, []byte("\u00a0")) {
		return bytes.Join(bytes.Fields(line), []byte(" "))
	}
	return line
}

// Raw returns the line with only its ends trimmed. It is valid until the next call to Next.
func (l *Lines) Raw() []byte { return bytes.TrimSpace(l.scanner.Bytes()) }

// Number returns the line's number, from 1.
func (l *Lines) Number() int64 { return l.number }

// Terminated reports whether the line has a line end; one without may have been cut.
func (l *Lines) Terminated() bool { return l.terminated }

// Err returns the error that ended reading, if any.
func (l *Lines) Err() error { return l.scanner.Err() }
