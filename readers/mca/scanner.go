package mca

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"kernlens/internal/diag"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

const (
	windowBytes = 64 << 10
	maxNumber   = 64
	maxDepth    = 200
)

// scanner pulls JSON values from a window on the text. Reports are mostly
// indentation and short keys, which general decoders take several times as long to get through.
//
// The first fault sticks: after it, every loop ends and every value is zero.
type scanner struct {
	text    io.Reader
	readErr error
	window  []byte
	at      int
	// passed counts the bytes before the window, and lines the line feeds before counted.
	passed, lines int64
	counted       int

	// key is the name of the member at hand, until its value is read.
	key []byte
	// unquoted holds the last text that could not be returned in place.
	unquoted []byte
	// fresh is set between a bracket and the first item.
	fresh bool
	fault *diag.Error
}

func (s *scanner) reset(text io.Reader) {
	if s.window == nil {
		s.window = make([]byte, 0, windowBytes)
	}
	*s = scanner{text: text, window: s.window[:0], unquoted: s.unquoted}
}

// line returns the number of the line at hand.
func (s *scanner) line() int64 {
	s.lines += int64(bytes.Count(s.window[s.counted:s.at], []byte("\n")))
	s.counted = s.at
	return s.lines + 1
}

// more extends the window, keeping what is unread, and reports whether it could.
func (s *scanner) more() bool {
	unread := s.window[s.at:]
	if s.readErr != nil || len(unread) >= textfile.MaxLine {
		return false
	}
	s.line()
	if len(unread) == cap(s.window) {
		s.window = make([]byte, 0, 2*len(unread))
	}
	kept := copy(s.window[:cap(s.window)], unread)
	n, err := io.ReadFull(s.text, s.window[kept:cap(s.window)])
	s.passed += int64(s.at)
	s.window, s.at, s.counted, s.readErr = s.window[:kept+n], 0, 0, err
	return n > 0
}

// err returns the error that ended reading, if any.
func (s *scanner) err() error {
	if errors.Is(s.readErr, io.EOF) || errors.Is(s.readErr, io.ErrUnexpectedEOF) {
		return nil
	}
	return s.readErr
}

// fail records a fault at the place at hand, unless there is one already.
func (s *scanner) fail(message string) {
	if s.fault == nil {
		s.fault = diag.AtByte(s.passed+int64(s.at), message)
		s.fault.Line = table.Some(s.line())
	}
}

func (s *scanner) expected(what string) {
	if s.fault != nil {
		return
	}
	if s.peek(); s.at == len(s.window) {
		s.fail("the JSON report is cut short")
	} else {
		s.fail(fmt.Sprintf("the JSON report has %q where %s should be", s.window[s.at:s.at+1], what))
	}
}

// peek passes over blanks and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.at < len(s.window) && s.window[s.at] > ' ' {
		return s.window[s.at]
	}
	return s.peekPastBlanks()
}

func (s *scanner) peekPastBlanks() byte {
	const spaces = 0x2020202020202020
	for {
		window, at := s.window, s.at
		for at < len(window) {
			c := window[at]
			if c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
				s.at = at
				return c
			}
			for at++; at+8 <= len(window); at += 8 {
				if others := binary.LittleEndian.Uint64(window[at:]) ^ spaces; others != 0 {
					at += bits.TrailingZeros64(others) / 8
					break
				}
			}
		}
		if s.at = at; !s.more() {
			return 0
		}
	}
}

// open enters an object or an array.
func (s *scanner) open(bracket byte) {
	if s.fault != nil || s.peek() != bracket {
		s.expected(string(bracket))
		return
	}
	s.at++
	s.fresh = true
}

// item moves to the next item before the closing bracket, and reports whether there is one.
func (s *scanner) item(bracket byte) bool {
	if s.fault != nil {
		return false
	}
	c, first := s.peek(), s.fresh
	s.fresh = false
	switch {
	case c == bracket:
		s.at++
		return false
	case first:
	case c == ',':
		s.at++
	default:
		s.expected("a comma or " + string(bracket))
		return false
	}
	return true
}

func (s *scanner) element() bool { return s.item(']') }

// member moves to the value of an object's next member, and sets key.
func (s *scanner) member() bool {
	if !s.item('}') {
		return false
	}
	s.key = s.bytes()
	if s.at == len(s.window) || s.window[s.at] != ':' {
		s.key = bytes.Clone(s.key) // the window may move
		if s.peek() != ':' {
			s.expected("a colon")
		}
	}
	if s.fault != nil {
		return false
	}
	s.at++
	return true
}

// bytes reads a string, which is valid until the next value is read.
func (s *scanner) bytes() []byte {
	if s.fault != nil || s.peek() != '"' {
		s.expected("a string")
		return nil
	}
	rest := s.window[s.at+1:]
	if end := plainRun(rest); end < len(rest) && rest[end] == '"' {
		s.at += end + 2
		return rest[:end]
	}
	return s.escapedBytes()
}

// plainRun returns how many bytes come before a quote, a backslash or a control code. It may stop short of the end.
func plainRun(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	at := 0
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		if stops := ((word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones) | (word - ' '*ones)) &^ word & highs; stops != 0 {
			return at + bits.TrailingZeros64(stops)/8
		}
	}
	return at
}

func (s *scanner) escapedBytes() []byte {
	for end := 1; ; end++ {
		for s.at+end >= len(s.window) {
			if !s.more() {
				s.at = len(s.window)
				s.fail("the JSON report is cut short inside a string")
				return nil
			}
		}
		switch s.window[s.at+end] {
		case '\\':
			end++
		case '\n':
			s.fail("a string in the JSON report does not end on its line")
			return nil
		case '"':
			var err error
			if s.unquoted, err = jsontext.AppendUnquote(s.unquoted[:0], s.window[s.at:s.at+end+1]); err != nil {
				s.fail("a string in the JSON report is not valid")
			}
			s.at += end + 1
			return s.unquoted
		}
	}
}

func (s *scanner) string() string { return string(s.bytes()) }

// word returns the number or literal at hand, without passing it.
func (s *scanner) word() []byte {
	if s.fault != nil {
		return nil
	}
	if s.peek(); len(s.window)-s.at < maxNumber {
		s.more()
	}
	rest, n := s.window[s.at:], 0
	for n < len(rest) && inWord[rest[n]] {
		n++
	}
	if n == len(rest) { // a report ends in a bracket
		s.at = len(s.window)
		s.expected("the end of a value")
		return nil
	}
	return rest[:n]
}

var inWord = func() (set [256]bool) {
	for _, c := range "0123456789+-.Eaeflnrstu" {
		set[c] = true
	}
	return set
}()

func (s *scanner) unsigned(limit uint64) uint64 {
	word := s.word()
	n, ok := textfile.Decimal(word)
	if !ok || n > limit {
		s.expected("a count")
		return 0
	}
	s.at += len(word)
	return n
}

func (s *scanner) count() int64 { return int64(s.unsigned(math.MaxInt64)) }
func (s *scanner) index() int32 { return int32(s.unsigned(math.MaxInt32)) }

// real reads a number that is not negative.
func (s *scanner) real() float64 {
	word := s.word()
	v, ok := parseReal(word)
	if !ok {
		s.expected("a number of at least 0")
		return 0
	}
	s.at += len(word)
	return v
}

func parseReal(word []byte) (float64, bool) {
	if n, ok := textfile.Decimal(word); ok {
		return float64(n), true
	}
	if len(word) == 0 || word[0] < '0' || word[0] > '9' {
		return 0, false
	}
	v, err := strconv.ParseFloat(string(word), 64)
	return v, err == nil
}

func (s *scanner) boolean() bool {
	word := s.word()
	if string(word) != "true" && string(word) != "false" {
		s.expected("true or false")
		return false
	}
	s.at += len(word)
	return word[0] == 't'
}

// skip passes over a value.
func (s *scanner) skip() { s.skipWithin(maxDepth) }

func (s *scanner) skipWithin(depth int) {
	switch c := s.peek(); {
	case depth == 0:
		s.fail("the JSON report is nested too deeply")
	case c == '"':
		s.bytes()
	case c == '{':
		for s.open('{'); s.member(); {
			s.skipWithin(depth - 1)
		}
	case c == '[':
		for s.open('['); s.element(); {
			s.skipWithin(depth - 1)
		}
	default:
		word := s.word()
		if s.at += len(word); len(word) == 0 {
			s.expected("a value")
		}
	}
}

// restOfLine passes over what is left of the line, and returns its start.
func (s *scanner) restOfLine() []byte {
	const kept = 512
	if len(s.window)-s.at < kept {
		s.more()
	}
	for first := true; ; first = false {
		rest := s.window[s.at:]
		if end := bytes.IndexAny(rest, "\r\n"); end >= 0 {
			s.at += end
			if first {
				return rest[:min(end, kept)]
			}
			return s.unquoted
		}
		if first {
			s.unquoted = append(s.unquoted[:0], rest[:min(len(rest), kept)]...)
		}
		if s.at = len(s.window); !s.more() {
			return s.unquoted
		}
	}
}
