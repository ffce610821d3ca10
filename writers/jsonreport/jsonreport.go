// Package jsonreport writes tables as one JSON object, with an array of row objects under each table's name.
package jsonreport

import (
	"bufio"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/go-json-experiment/json/jsontext"
)

// Writer writes one document, a row to a line.
type Writer struct {
	out          *bufio.Writer
	tables, rows int
	line         []byte
}

// NewWriter starts a document.
func NewWriter(w io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(w, 64<<10)} }

// StartTable ends the previous table, if any, and starts another.
func (w *Writer) StartTable(name string) error {
	opening := "{"
	if w.tables > 0 {
		opening = "\n],"
	}
	w.tables, w.rows = w.tables+1, 0
	_, err := w.out.Write(append(appendText([]byte(opening+"\n"), name), ": ["...))
	return err
}

// Write adds rows to the current table.
func (w *Writer) Write(record arrow.Record) error {
	keys := make([][]byte, record.NumCols())
	for i := range keys {
		keys[i] = append(appendText(nil, record.ColumnName(i)), ':')
	}
	for row := range int(record.NumRows()) {
		w.line = append(appendComma(w.line[:0], w.rows), "\n{"...)
		for i, column := range record.Columns() {
			w.line = appendValue(append(appendComma(w.line, i), keys[i]...), column, row)
		}
		w.rows++
		if _, err := w.out.Write(append(w.line, '}')); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the last table and the document.
func (w *Writer) Close() error {
	if _, err := w.out.WriteString("\n]\n}\n"); err != nil {
		return err
	}
	return w.out.Flush()
}

func appendComma(to []byte, position int) []byte {
	if position > 0 {
		return append(to, ',')
	}
	return to
}

func appendText(to []byte, s string) []byte {
	to, _ = jsontext.AppendQuote(to, s) // it repairs the invalid UTF-8 that it reports
	return to
}

func appendValue(to []byte, column arrow.Array, row int) []byte {
	if column.IsNull(row) {
		return append(to, "null"...)
	}
	switch a := column.(type) {
	case *array.String:
		return appendText(to, a.Value(row))
	case *array.Int64:
		return strconv.AppendInt(to, a.Value(row), 10)
	case *array.Float64:
		return appendFloat(to, a.Value(row))
	case *array.Timestamp:
		return appendText(to, a.Value(row).ToTime(arrow.Microsecond).Format(time.RFC3339Nano))
	case *array.Uint64:
		return strconv.AppendUint(to, a.Value(row), 10)
	case *array.List:
		to = append(to, '[')
		start, end := a.ValueOffsets(row)
		for i := int(start); i < int(end); i++ {
			to = appendValue(appendComma(to, i-int(start)), a.ListValues(), i)
		}
		return append(to, ']')
	case *array.Map:
		to = append(to, '{')
		start, end := a.ValueOffsets(row)
		for i := int(start); i < int(end); i++ {
			to = append(appendValue(appendComma(to, i-int(start)), a.Keys(), i), ':')
			to = appendValue(to, a.Items(), i)
		}
		return append(to, '}')
	}
	return append(to, column.ValueStr(row)...)
}

// appendFloat writes what JSON has no number for as "NaN", "+Inf" or "-Inf".
func appendFloat(to []byte, v float64) []byte {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return appendText(to, strconv.FormatFloat(v, 'g', -1, 64))
	}
	return strconv.AppendFloat(to, v, 'g', -1, 64)
}
