package textfile

import (
	"bytes"
	"io"
)

// Block is some whole lines of a text, which can be read beside other blocks.
type Block struct {
	text   []byte
	before int64 // lines
	// Last is set if no text follows.
	Last bool
}

// Lines reads the block. Lines keep their numbers in the whole text, and stay valid for as long as the block's buffer.
func (b Block) Lines() *Lines {
	return &Lines{unread: b.text, hasCR: bytes.IndexByte(b.text, '\r') >= 0, err: io.EOF, number: b.before, terminated: true}
}

// NextBlock fills buffer with the next lines. Given those that fit, keep says
// how many bytes of them to take; the rest start the next block. Buffers must be
// of one size, and Next must not be used as well.
func (l *Lines) NextBlock(buffer []byte, keep func(lines []byte) int) Block {
	n := copy(buffer, l.unread)
	read, err := io.ReadFull(l.text, buffer[n:])
	n, l.err = n+read, err
	block := Block{text: buffer[:n], before: l.number, Last: err != nil}
	if block.Last {
		return block
	}
	end := bytes.LastIndexByte(block.text, '\n') + 1
	if end == 0 {
		// A carriage return at the very end may yet be followed by its line feed.
		end = bytes.LastIndexByte(block.text[:n-1], '\r') + 1
	}
	if end > 0 {
		block.text = buffer[:keep(buffer[:end])]
	}
	l.unread = append(l.unread[:0], buffer[len(block.text):n]...)
	l.number += countLineEnds(block.text)
	return block
}

func countLineEnds(text []byte) int64 {
	ends := bytes.Count(text, []byte("\n"))
	if bytes.IndexByte(text, '\r') >= 0 {
		ends += bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
	}
	return int64(ends)
}
