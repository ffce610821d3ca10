// Package diag gives errors a place in an input file.
package diag

import (
	"errors"
	"fmt"
	"io/fs"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Error is a fault at a line or a byte of a file.
type Error struct {
	Line, ByteOffset table.Null[int64]
	Message          string
}

func (e *Error) Error() string { return e.Message }

// AtLine returns an error at a line, counted from 1.
func AtLine(line int64, message string) *Error {
	return &Error{Line: table.Some(line), Message: message}
}

// AtByte returns an error at a byte offset.
func AtByte(offset int64, message string) *Error {
	return &Error{ByteOffset: table.Some(offset), Message: message}
}

// Cause returns an error's message without the file's path, which would make
// tables depend on where their inputs lay.
func Cause(err error) string {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Sprintf("cannot %s: %v", onPath.Op, onPath.Err)
	}
	return err.Error()
}

// Failure turns a reader's error into a diagnostic about the file.
func Failure(file string, err error) schema.Finding {
	finding := schema.Finding{File: file, Problem: schema.Problem{Severity: schema.Error, Message: Cause(err)}}
	if placed, ok := errors.AsType[*Error](err); ok {
		finding.Line, finding.ByteOffset = placed.Line, placed.ByteOffset
	}
	return finding
}

// Warning is [Failure] for a problem that leaves the file usable.
func Warning(file string, err error) schema.Finding {
	finding := Failure(file, err)
	finding.Severity = schema.Warning
	return finding
}
