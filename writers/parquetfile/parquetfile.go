// Package parquetfile writes Arrow records as a Parquet file whose bytes
// depend only on the rows, not on how they were batched.
package parquetfile

import (
	"io"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

const (
	// chunkRows is how many rows reach the encoder at a time, which fixes where pages end.
	chunkRows    = 1024
	rowGroupRows = 32 * chunkRows
	pageBytes    = 16 << 10
)

// Writer writes one table.
type Writer struct {
	file        *parquet.GenericWriter[struct{}]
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
	options := []parquet.WriterOption{
		columns, parquet.Compression(fastSnappy{&parquet.Snappy}), parquet.PageBufferSize(pageBytes),
		parquet.CreatedBy("kernlens", "1", "parquet-go"), parquet.KeyValueMetadata(arrowSchemaKey, encoded),
	}
	return &Writer{file: parquet.NewGenericWriter[struct{}](w, options...)}, nil
}

// fastSnappy gives up the few percent that parquet-go's slower Snappy encoder gains.
type fastSnappy struct{ compress.Codec }

func (fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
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

var valueBuffers = sync.Pool{New: func() any { return new([]parquet.Value) }}

func (w *Writer) encodePending() error {
	if w.pendingRows == 0 {
		return nil
	}
	buffer := valueBuffers.Get().(*[]parquet.Value)
	defer valueBuffers.Put(buffer)
	leaves, leaf := w.file.ColumnWriters(), 0
	for column, field := range w.pending[0].record.Schema().Fields() {
		for part := range leafCount(field.Type) {
			values := (*buffer)[:0]
			for _, s := range w.pending {
				values = stretch{s.record.Column(column), s.from, s.to, leaf, field.Nullable}.append(values, part)
			}
			if _, err := leaves[leaf].WriteRowValues(values); err != nil {
				return err
			}
			*buffer = values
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
