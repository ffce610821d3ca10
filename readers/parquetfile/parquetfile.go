// Package parquetfile reads a stored table back into Arrow records.
package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	batchRows = 4096
	readBytes = 32 << 10
)

var errOtherType = errors.New("it has another type than declared")

// Read passes the file's rows to emit as records of the given schema, and decodes no other column.
// Columns go by name; one that the file lacks, as an earlier release's may, is null.
func Read(r io.ReaderAt, size int64, schema *arrow.Schema, emit func(arrow.Record) error) (err error) {
	emitting := false
	defer func() {
		// parquet-go trusts a file's lengths and indexes. A panic in emit is no fault of the file.
		if emitting {
			return
		}
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is not valid Parquet: %v", cause)
		}
	}()
	file, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(readBytes))
	if err != nil {
		return err
	}
	for i, group := range file.RowGroups() {
		err := readGroup(group, file.Metadata().RowGroups[i].Columns, schema, func(batch arrow.Record) error {
			emitting = true
			err := emit(batch)
			emitting = false
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// column reads one column of a row group, a batch at a time.
type column interface {
	read(rows int) (arrow.Array, error)
	close()
}

func readGroup(group parquet.RowGroup, stored []format.ColumnChunk, schema *arrow.Schema, emit func(arrow.Record) error) error {
	if err := checkColumns(stored, schema); err != nil {
		return err
	}
	columns := make([]column, schema.NumFields())
	for i := range columns {
		columns[i] = openColumn(group.ColumnChunks(), stored, schema.Field(i))
		defer columns[i].close()
	}
	for left := int(group.NumRows()); left > 0; left -= batchRows {
		rows, arrays := min(left, batchRows), make([]arrow.Array, len(columns))
		for i, c := range columns {
			var err error
			if arrays[i], err = c.read(rows); err != nil {
				return fmt.Errorf("column %s: %w", schema.Field(i).Name, err)
			}
		}
		if err := emit(array.NewRecord(schema, arrays, int64(rows))); err != nil {
			return err
		}
	}
	return nil
}

// storedKinds has the Parquet type of each kind of column, or of its items.
var storedKinds = map[arrow.Type]parquet.Kind{
	arrow.STRING: parquet.ByteArray, arrow.MAP: parquet.ByteArray, arrow.BOOL: parquet.Boolean, arrow.FLOAT64: parquet.Double,
	arrow.INT64: parquet.Int64, arrow.UINT64: parquet.Int64, arrow.TIMESTAMP: parquet.Int64, arrow.LIST: parquet.Int64,
}

// checkColumns keeps the bits of one type from being read as another, and some other table from being read as nulls.
func checkColumns(stored []format.ColumnChunk, schema *arrow.Schema) error {
	err := errors.New("it has none of the table's columns")
	for i := range stored {
		meta := &stored[i].MetaData
		if len(meta.PathInSchema) == 0 {
			return errors.New("a column has no name")
		}
		for _, at := range schema.FieldIndices(meta.PathInSchema[0]) {
			if field := schema.Field(at); parquet.Kind(meta.Type) != storedKinds[field.Type.ID()] {
				return fmt.Errorf("column %s: %w", field.Name, errOtherType)
			}
			err = nil
		}
	}
	return err
}

func openColumn(chunks []parquet.ColumnChunk, stored []format.ColumnChunk, field arrow.Field) column {
	general := &generalColumn{dataType: field.Type}
	for i := range stored {
		switch meta := &stored[i].MetaData; {
		case meta.PathInSchema[0] != field.Name:
		case isFlat(meta, field.Type):
			return &flatColumn{dataType: field.Type, pages: chunks[i].Pages()}
		default:
			general.leaves = append(general.leaves, &leafReader{values: parquet.NewColumnChunkValueReader(chunks[i]), buffer: make([]parquet.Value, 256)})
		}
	}
	return general
}

// generalColumn reads any stored type, value by value.
type generalColumn struct {
	dataType arrow.DataType
	leaves   []*leafReader
}

func (c *generalColumn) read(rows int) (arrow.Array, error) {
	builder := array.NewBuilder(memory.DefaultAllocator, c.dataType)
	if err := fill(builder, c.leaves, rows); err != nil {
		return nil, err
	}
	if builder.Len() != rows {
		return nil, errOtherType
	}
	return builder.NewArray(), nil
}

func (c *generalColumn) close() {
	for _, leaf := range c.leaves {
		_ = leaf.values.Close() // nothing was written
	}
}

func fill(column array.Builder, leaves []*leafReader, rows int) error {
	column.Reserve(rows)
	m, isMap := column.(*array.MapBuilder)
	list, isList := column.(*array.ListBuilder)
	switch {
	case len(leaves) == 0:
		column.AppendNulls(rows)
		return nil
	case isMap && len(leaves) == 2:
		return errors.Join(
			leaves[0].read(rows, func(key parquet.Value) {
				if key.RepetitionLevel() == 0 {
					m.Append(true)
				}
				if !key.IsNull() {
					appendValue(m.KeyBuilder(), key)
				}
			}),
			leaves[1].read(rows, func(value parquet.Value) {
				if value.DefinitionLevel() > 0 {
					appendValue(m.ItemBuilder(), value)
				}
			}))
	case isList && len(leaves) == 1:
		return leaves[0].read(rows, func(item parquet.Value) {
			if item.RepetitionLevel() == 0 {
				list.Append(!item.IsNull())
			}
			if !item.IsNull() {
				appendValue(list.ValueBuilder(), item)
			}
		})
	case isMap || len(leaves) > 1:
		return errOtherType
	}
	return leaves[0].read(rows, func(v parquet.Value) { appendValue(column, v) })
}

func appendValue(column array.Builder, v parquet.Value) {
	if v.IsNull() {
		column.AppendNull()
		return
	}
	switch b := column.(type) {
	case *array.StringBuilder:
		b.BinaryBuilder.Append(v.ByteArray())
	case *array.Int64Builder:
		b.Append(v.Int64())
	case *array.Uint64Builder:
		b.Append(v.Uint64())
	case *array.Float64Builder:
		b.Append(v.Double())
	case *array.BooleanBuilder:
		b.Append(v.Boolean())
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.Int64()))
	default:
		panic(fmt.Sprintf("parquetfile: no stored column has type %s", column.Type()))
	}
}

// leafReader reads one Parquet column by whole rows.
type leafReader struct {
	values         parquet.ColumnChunkValueReader
	buffer, unread []parquet.Value
}

// read visits the values of the next rows. A value is valid only during its visit.
func (l *leafReader) read(rows int, visit func(parquet.Value)) error {
	for {
		if len(l.unread) == 0 {
			n, err := l.values.ReadValues(l.buffer)
			if l.unread = l.buffer[:n]; n == 0 && errors.Is(err, io.EOF) && rows == 0 {
				return nil
			} else if n == 0 && err != nil {
				return err
			}
		}
		for i, v := range l.unread {
			if v.RepetitionLevel() == 0 {
				if rows == 0 {
					l.unread = l.unread[i:]
					return nil
				}
				rows--
			}
			visit(v)
		}
		l.unread = nil
	}
}
