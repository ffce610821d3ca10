// Package textfile is the one way in which bytes become text.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line read whole. Longer ones, which can only be a
// program's own output, arrive in pieces.
const MaxLine = 1 << 20

// The buffer of a [Lines] starts small, as most files are, and doubles with each read up to a size that stays in cache.
const firstBuffer, steadyBuffer = 8 << 10, 64 << 10

// NewReader decodes r by its byte-order mark, if it has one. It reads little at a time.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// AppendDecoded is [NewReader] for a whole file.
func AppendDecoded(text, data []byte) ([]byte, error) {
	text, _, err := transform.Append(unicode.BOMOverride(transform.Nop), text, data)
	return text, err
}

// Decimal reads a whole number that is nothing but digits, without making a string of them.
func Decimal(digits []byte) (uint64, bool) {
	const alwaysFits = 19
	if len(digits) > alwaysFits {
		n, err := strconv.ParseUint(string(digits), 10, 64)
		return n, err == nil
	}
	// With eight bytes in reach, a short number needs no loop, whose length would be mispredicted.
	if n := len(digits); n >= 1 && n <= 8 && cap(digits) >= 8 {
		const ones = 0x0101010101010101
		word := (binary.LittleEndian.Uint64(digits[:8]) ^ '0'*ones) << (64 - 8*n)
		valid := (word+0x76*ones|word)&(0x80*ones) == 0
		word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
		word = (word*100 + word>>16) & 0x0000ffff0000ffff
		return (word*10000 + word>>32) & 0xffffffff, valid
	}
	var n uint64
	for _, c := range digits {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = 10*n + uint64(c)
	}
	return n, len(digits) > 0
}

// Lines reads text line by line, whatever ends the lines. It looks for carriage
// returns once for each read, which makes it twice as fast as a bufio.Scanner on short lines.
type Lines struct {
	text           io.Reader
	buffer, unread []byte
	hasCR          bool
	err            error

	line              []byte
	number            int64
	terminated, ended bool
}

// NewLines reads text that [NewReader] has decoded.
func NewLines(text io.Reader) *Lines {
	return &Lines{text: text, buffer: make([]byte, firstBuffer/2), terminated: true}
}

// Next moves to the next line and reports whether there is one.
func (l *Lines) Next() bool {
	end, next := l.lineEnd()
	for next == 0 && l.err == nil && len(l.unread) < MaxLine {
		l.fill()
		end, next = l.lineEnd()
	}
	if l.ended = len(l.unread) == 0; l.ended {
		return false
	}
	if l.terminated {
		l.number++
	}
	if l.terminated = next > 0; !l.terminated {
		end, next = len(l.unread), len(l.unread)
	}
	l.line, l.unread = l.unread[:end], l.unread[next:]
	return true
}

// lineEnd returns where the line ends and the next starts, which is 0 if that is not yet known.
func (l *Lines) lineEnd() (end, next int) {
	end = bytes.IndexByte(l.unread, '\n')
	if !l.hasCR {
		return end, end + 1
	}
	line := l.unread
	if end >= 0 {
		line = line[:end]
	}
	switch cr := bytes.IndexByte(line, '\r'); {
	// A carriage return at the end of the data may yet be followed by its line feed.
	case cr < 0 || cr+1 == len(l.unread) && l.err == nil:
		return end, end + 1
	case cr+1 == end:
		return cr, end + 1
	default:
		return cr, cr + 1
	}
}

func (l *Lines) fill() {
	if len(l.buffer) < steadyBuffer || len(l.unread) > len(l.buffer)/2 {
		l.buffer = make([]byte, 2*len(l.buffer))
	}
	kept := copy(l.buffer, l.unread)
	n, err := io.ReadFull(l.text, l.buffer[kept:])
	l.unread, l.err = l.buffer[:kept+n], err
	l.hasCR = bytes.IndexByte(l.unread, '\r') >= 0
}

// Ended reports whether Next has found no further line.
func (l *Lines) Ended() bool { return l.ended }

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
func (l *Lines) Raw() []byte { return bytes.TrimSpace(l.line) }

// Whole returns the line as it is. It is valid until the next call to Next.
func (l *Lines) Whole() []byte { return l.line }

// Number returns the line's number, from 1.
func (l *Lines) Number() int64 { return l.number }

// Terminated reports whether the line has a line end; one without may have been cut.
func (l *Lines) Terminated() bool { return l.terminated }

// Err returns the error that ended reading, if any.
func (l *Lines) Err() error {
	if errors.Is(l.err, io.EOF) || errors.Is(l.err, io.ErrUnexpectedEOF) {
		return nil
	}
	return l.err
}
