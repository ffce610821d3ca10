// Package parquetfile writes Arrow records as a Parquet file whose bytes
// depend only on the rows, not on how they were batched.
package parquetfile

import (
	"io"
	"sync"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/parquet-go/parquet-go"
)

const (
	// chunkRows is how many rows reach the encoder at a time, which fixes where pages end.
	chunkRows    = 1024
	rowGroupRows = 120 * chunkRows
	pageBytes    = 64 << 10
)

// Writer writes one table.
type Writer struct {
	file        *parquet.Writer
	pending     []span
	pendingRows int
	rows        int64
}

type span struct {
	record   arrow.Record
	from, to int
}

// NewWriter starts a file.
func NewWriter(w io.Writer, schema *arrow.Schema) (*Writer, error) {
	columns, err := parquetSchema(schema)
	if err != nil {
		return nil, err
	}
	encoded, err := encodeArrowSchema(schema)
	if err != nil {
		return nil, err
	}
	return &Writer{file: parquet.NewWriter(w, columns, parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(pageBytes),
		parquet.CreatedBy("kernlens", "1", "parquet-go"), parquet.KeyValueMetadata(arrowSchemaKey, encoded))}, nil
}

// Write adds a record, whose memory must stay valid until the writer is closed or drops it.
func (w *Writer) Write(record arrow.Record) error {
	for from, rows := 0, int(record.NumRows()); from < rows; {
		to := min(rows, from+chunkRows-w.pendingRows)
		w.pending, w.pendingRows = append(w.pending, span{record, from, to}), w.pendingRows+to-from
		if from = to; w.pendingRows == chunkRows {
			if err := w.encodePending(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Rows returns the number of rows written.
func (w *Writer) Rows() int64 { return w.rows + int64(w.pendingRows) }

// Close finishes the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.encodePending(); err != nil {
		return err
	}
	return w.file.Close()
}

var valueBuffers = sync.Pool{New: func() any { return new([chunkRows]parquet.Value) }}

func (w *Writer) encodePending() error {
	if w.pendingRows == 0 {
		return nil
	}
	buffer := valueBuffers.Get().(*[chunkRows]parquet.Value)
	defer valueBuffers.Put(buffer)
	leaves, leaf := w.file.ColumnWriters(), 0
	for column, field := range w.pending[0].record.Schema().Fields() {
		for part := range leafCount(field.Type) {
			values := buffer[:0]
			for _, s := range w.pending {
				values = leafWriter{leaf, part, field.Nullable}.append(values, s.record.Column(column), s.from, s.to)
			}
			if _, err := leaves[leaf].WriteRowValues(values); err != nil {
				return err
			}
			leaf++
		}
	}
	clear(w.pending)
	w.rows, w.pending, w.pendingRows = w.Rows(), w.pending[:0], 0
	if w.rows%rowGroupRows == 0 {
		return w.file.Flush()
	}
	return nil
}

func leafCount(t arrow.DataType) int {
	if t.ID() == arrow.MAP {
		return 2
	}
	return 1
}

// leafWriter makes the values of one Parquet column; part tells a map's keys from its values.
type leafWriter struct {
	leaf, part int
	nullable   bool
}

func (l leafWriter) append(values []parquet.Value, column arrow.Array, from, to int) []parquet.Value {
	start := len(values)
	switch a := column.(type) {
	case *array.Map:
		return l.appendMap(values, a, from, to)
	case *array.String:
		for i := from; i < to; i++ {
			values = append(values, textValue(a.Value(i)))
		}
	case *array.Boolean:
		for i := from; i < to; i++ {
			values = append(values, parquet.BooleanValue(a.Value(i)))
		}
	case *array.Float64:
		for _, v := range a.Float64Values()[from:to] {
			values = append(values, parquet.DoubleValue(v))
		}
	case *array.Float32:
		for _, v := range a.Float32Values()[from:to] {
			values = append(values, parquet.FloatValue(v))
		}
	case *array.Int64, *array.Uint64, *array.Timestamp:
		for _, v := range arrow.GetValues[int64](a.Data(), 1)[from:to] {
			values = append(values, parquet.Int64Value(v))
		}
	case *array.Int32, *array.Uint32:
		values = appendNarrow(values, arrow.GetValues[int32](a.Data(), 1)[from:to])
	case *array.Int16:
		values = appendNarrow(values, a.Int16Values()[from:to])
	case *array.Uint16:
		values = appendNarrow(values, a.Uint16Values()[from:to])
	case *array.Int8:
		values = appendNarrow(values, a.Int8Values()[from:to])
	case *array.Uint8:
		values = appendNarrow(values, a.Uint8Values()[from:to])
	}
	present, hasNulls := 0, column.NullN() > 0
	if l.nullable {
		present = 1
	}
	for i := range values[start:] {
		if v := &values[start+i]; hasNulls && column.IsNull(from+i) {
			*v = parquet.NullValue().Level(0, 0, l.leaf)
		} else {
			*v = v.Level(0, present, l.leaf)
		}
	}
	return values
}

func appendNarrow[T int8 | uint8 | int16 | uint16 | int32](values []parquet.Value, numbers []T) []parquet.Value {
	for _, v := range numbers {
		values = append(values, parquet.Int32Value(int32(v)))
	}
	return values
}

// textValue does not copy; the encoder does.
func textValue(s string) parquet.Value {
	return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
}

func (l leafWriter) appendMap(values []parquet.Value, m *array.Map, from, to int) []parquet.Value {
	texts := [...]arrow.Array{m.Keys(), m.Items()}[l.part].(*array.String)
	for row := from; row < to; row++ {
		start, end := m.ValueOffsets(row)
		if start == end {
			values = append(values, parquet.NullValue().Level(0, 0, l.leaf))
		}
		for i := start; i < end; i++ {
			// A value is optional, and so one level deeper than its key.
			values = append(values, textValue(texts.Value(int(i))).Level(int(min(i-start, 1)), 1+l.part, l.leaf))
		}
	}
	return values
}
