package mca

import (
	"bytes"
	"errors"
	"io"
	"math"
	"path"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"kernlens/internal/diag"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// values pulls typed values from a JSON object. The first fault sticks: after it, every loop ends and every value is zero.
type values struct {
	source
	// key is the name of the member at hand, until its value is read.
	key      []byte
	unquoted []byte
	fault    *diag.Error
}

// failAt records a fault at an offset in the decoder's input, unless there is one already.
func (v *values) failAt(offset int64, message string) {
	if v.fault == nil {
		v.endJSON(offset)
		v.fault = diag.AtByte(v.start+offset, message)
		v.fault.Line = table.Some(v.lines + 1)
	}
}

func (v *values) fail(message string) { v.failAt(v.json.InputOffset(), message) }

func (v *values) check(err error) {
	if err == nil {
		return
	}
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errLongToken):
		v.fail(errLongToken.Error())
	case isSyntax && !errors.Is(err, io.ErrUnexpectedEOF):
		v.failAt(syntax.ByteOffset, "the JSON report is damaged: "+syntax.Err.Error())
	default:
		v.failAt(v.offset-v.start, "the JSON report is cut short")
	}
}

// mistyped fails on the value that was just read.
func (v *values) mistyped(want string) {
	if v.fault == nil {
		v.fail(strconv.Quote(path.Base(string(v.json.StackPointer()))) + " in the JSON report should be " + want)
	}
}

// peek returns the kind of the next token, or 0 after a fault.
func (v *values) peek() jsontext.Kind {
	if v.fault != nil {
		return 0
	}
	kind := v.json.PeekKind()
	if kind == 0 {
		v.token()
	}
	return kind
}

func (v *values) token() jsontext.Kind {
	if v.fault != nil {
		return 0
	}
	token, err := v.json.ReadToken()
	v.check(err)
	return token.Kind()
}

// open enters an object or an array.
func (v *values) open(bracket jsontext.Kind) {
	switch kind := v.token(); {
	case kind == bracket:
	case bracket == '{':
		v.mistyped("an object")
	default:
		v.mistyped("a list")
	}
}

// more reports whether an item comes before the closing bracket, which it passes otherwise.
func (v *values) more() bool {
	kind := v.peek()
	if kind == '}' || kind == ']' {
		v.token()
		return false
	}
	return kind != 0
}

// member moves to the value of an object's next member, and sets key.
func (v *values) member() bool {
	if !v.more() {
		return false
	}
	v.key = v.bytes()
	return v.fault == nil
}

func (v *values) skip() {
	if v.fault == nil {
		v.check(v.json.SkipValue())
	}
}

// scalar returns the text of a value, until the next is read. An object or an array has none.
func (v *values) scalar() []byte {
	if kind := v.peek(); kind == 0 || kind == '{' || kind == '[' {
		v.token()
		return nil
	}
	text, err := v.json.ReadValue()
	v.check(err)
	return text
}

// bytes reads a string, which is valid until the next value is read.
func (v *values) bytes() []byte {
	text := v.scalar()
	switch {
	case len(text) == 0 || text[0] != '"':
		v.mistyped("a string")
		return nil
	case bytes.IndexByte(text, '\\') < 0:
		return text[1 : len(text)-1]
	}
	v.unquoted, _ = jsontext.AppendUnquote(v.unquoted[:0], text) // it can only object to bytes that are not UTF-8, which it replaces
	return v.unquoted
}

func (v *values) string() string { return string(v.bytes()) }

func (v *values) unsigned(limit uint64) uint64 {
	// A tool that rewrites the report may spell 100 as 100.0.
	n, ok := textfile.Decimal(bytes.TrimSuffix(v.scalar(), []byte(".0")))
	if !ok || n > limit {
		v.mistyped("a whole number from 0 to " + strconv.FormatUint(limit, 10))
		return 0
	}
	return n
}

func (v *values) count() int64 { return int64(v.unsigned(math.MaxInt64)) }
func (v *values) index() int32 { return int32(v.unsigned(math.MaxInt32)) }

func (v *values) real() float64 {
	n, ok := parseReal(v.scalar())
	if !ok {
		v.mistyped("a number of at least 0")
	}
	return n
}

func (v *values) boolean() bool {
	kind := v.token()
	if kind != 't' && kind != 'f' {
		v.mistyped("true or false")
	}
	return kind == 't'
}
