package table

import (
	"errors"
	"iter"

	"github.com/apache/arrow/go/v17/arrow"
)

// Source reads stored tables by name. Like a scanner, it stops at its first error and keeps it for Err.
type Source struct {
	read func(table string, visit func(arrow.Record) error) error
	err  error
}

// NewSource wraps a function that passes a table's batches to visit.
func NewSource(read func(table string, visit func(arrow.Record) error) error) *Source {
	return &Source{read: read}
}

// Err returns the error that ended a table early, if any did.
func (s *Source) Err() error { return s.err }

var errEnough = errors.New("the loop ended early")

// Records yields a table's batches.
func (s *Source) Records(table string) iter.Seq[arrow.Record] {
	return func(yield func(arrow.Record) bool) {
		if s.err != nil {
			return
		}
		err := s.read(table, func(record arrow.Record) error {
			if !yield(record) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			s.err = err
		}
	}
}

// From yields the table's rows in a source.
func (t *Table[Row]) From(s *Source) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for record := range s.Records(t.Name) {
			rows := t.Match(record).Rows()
			for i := range rows {
				if !yield(&rows[i]) {
					return
				}
			}
		}
	}
}
