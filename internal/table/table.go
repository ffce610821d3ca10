// Package table turns one Go struct into one Arrow table.
//
// Each field of the struct is a column, described by its tags:
//
//	Teams table.Null[int64] `col:"teams" unit:"count" doc:"Teams launched."`
//
// Embedded structs contribute their columns in place. An empty string or
// list is stored as null. All memory belongs to the garbage collector, so a batch
// stays valid for as long as it is referenced and needs no Release.
package table

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// Keys of the Arrow metadata that carries a declaration's prose.
const (
	NameKey        = "table"
	DescriptionKey = "description"
	UnitKey        = "unit"
)

// Null is a value that may be unknown. The zero Null is unknown.
type Null[T comparable] struct {
	V     T
	Valid bool
}

// Some returns a known value.
func Some[T comparable](v T) Null[T] { return Null[T]{V: v, Valid: true} }

// If returns v, known only when the condition holds.
func If[T comparable](known bool, v T) Null[T] {
	if !known {
		return Null[T]{}
	}
	return Some(v)
}

// FromPointer returns what p points to, unknown if p is nil.
func FromPointer[T comparable](p *T) Null[T] {
	if p == nil {
		return Null[T]{}
	}
	return Some(*p)
}

// Sum adds two counts. It is unknown if either is, or if it does not fit.
func Sum(a, b Null[uint64]) Null[uint64] { return If(a.Valid && b.Valid && a.V+b.V >= a.V, a.V+b.V) }

// Pair is one entry of a map column.
type Pair struct{ Key, Value string }

// Info describes a table whatever its row type.
type Info struct {
	Name   string
	Schema *arrow.Schema
}

// Holds reports whether a record belongs to the table.
func (i Info) Holds(record arrow.Record) bool {
	return record.Schema() == i.Schema || NameOf(record) == i.Name && record.Schema().Equal(i.Schema)
}

// Table converts between rows of type Row and Arrow records.
type Table[Row any] struct {
	Info
	columns []column
}

type column struct {
	offset uintptr
	codec  codec
}

// Declare derives a table from Row. It panics on a field that cannot be a
// column, which is a mistake in the program and shows at start-up.
func Declare[Row any](name, description string) *Table[Row] {
	t := &Table[Row]{}
	fields := t.addColumns(reflect.TypeFor[Row](), 0, nil)
	metadata := arrow.NewMetadata([]string{NameKey, DescriptionKey}, []string{name, description})
	t.Info = Info{Name: name, Schema: arrow.NewSchema(fields, &metadata)}
	return t
}

func (t *Table[Row]) addColumns(row reflect.Type, offset uintptr, fields []arrow.Field) []arrow.Field {
	for f := range row.Fields() {
		if f.Anonymous {
			fields = t.addColumns(f.Type, offset+f.Offset, fields)
			continue
		}
		c, ok := codecFor(f.Type)
		if !ok || f.Tag.Get("col") == "" || f.Tag.Get("doc") == "" {
			panic(fmt.Sprintf("table: %s.%s needs a supported type and col and doc tags", row, f.Name))
		}
		keys, values := []string{DescriptionKey}, []string{f.Tag.Get("doc")}
		if unit := f.Tag.Get("unit"); unit != "" {
			keys, values = append(keys, UnitKey), append(values, unit)
		}
		t.columns = append(t.columns, column{offset: offset + f.Offset, codec: c})
		fields = append(fields, arrow.Field{
			Name: f.Tag.Get("col"), Type: c.dataType, Nullable: c.nullable, Metadata: arrow.NewMetadata(keys, values),
		})
	}
	return fields
}

// Batch is an Arrow record known to hold rows of type Row. The zero Batch is empty.
type Batch[Row any] struct {
	table  *Table[Row]
	record arrow.Record
}

// Batch copies rows into Arrow arrays.
func (t *Table[Row]) Batch(rows []Row) Batch[Row] {
	if len(rows) == 0 {
		return Batch[Row]{}
	}
	arrays := make([]arrow.Array, len(t.columns))
	for i, c := range t.columns {
		arrays[i] = c.codec.encode(cellsOf(rows, c.offset))
	}
	return Batch[Row]{table: t, record: array.NewRecord(t.Schema, arrays, int64(len(rows)))}
}

// Drain returns the rows as a record, or nil if there are none, and leaves their slice empty for reuse.
func (t *Table[Row]) Drain(rows *[]Row) arrow.Record {
	record := t.Batch(*rows).Record()
	*rows = (*rows)[:0]
	return record
}

// Match returns the record as a batch of this table, or an empty batch if it belongs to another.
func (t *Table[Row]) Match(record arrow.Record) Batch[Row] {
	if !t.Holds(record) {
		return Batch[Row]{}
	}
	return Batch[Row]{table: t, record: record}
}

// Record returns the Arrow record, or nil for an empty batch.
func (b Batch[Row]) Record() arrow.Record { return b.record }

// Rows returns the batch as rows. Their strings share the batch's memory.
func (b Batch[Row]) Rows() []Row { return b.RowsInto(nil) }

// RowsInto is [Batch.Rows] for a caller that reuses its buffer.
func (b Batch[Row]) RowsInto(buffer []Row) []Row {
	if b.record == nil {
		return buffer[:0]
	}
	n := int(b.record.NumRows())
	if n > cap(buffer) {
		buffer = make([]Row, n)
	} else {
		clear(buffer[:n])
	}
	rows := buffer[:n]
	for i, c := range b.table.columns {
		c.codec.decode(b.record.Column(i), cellsOf(rows, c.offset))
	}
	return rows
}

// Rows joins the rows of several batches.
func Rows[Row any](batches []Batch[Row]) []Row {
	if len(batches) == 1 {
		return batches[0].Rows()
	}
	var rows []Row
	for _, b := range batches {
		rows = append(rows, b.Rows()...)
	}
	return rows
}

// NameOf returns the name of the table that a record belongs to.
func NameOf(record arrow.Record) string {
	name, _ := record.Schema().Metadata().GetValue(NameKey)
	return name
}

// TypeName spells a column's type for people.
func TypeName(t arrow.DataType) string {
	if list, ok := t.(*arrow.ListType); ok {
		return list.Elem().Name() + "[]"
	}
	return t.Name()
}

// cells addresses one field in each of n rows. Reflection finds the field
// once, in Declare; per cell it would cost more than the rest of the encoding.
type cells struct {
	first  unsafe.Pointer
	stride uintptr
	n      int
}

func cellsOf[Row any](rows []Row, offset uintptr) cells {
	var row Row
	return cells{first: unsafe.Add(unsafe.Pointer(unsafe.SliceData(rows)), offset), stride: unsafe.Sizeof(row), n: len(rows)}
}

func cell[T any](c cells, i int) *T { return (*T)(unsafe.Add(c.first, uintptr(i)*c.stride)) }
