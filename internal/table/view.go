package table

import (
	"fmt"
	"reflect"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// View derives a table from some columns of another, so that a reader decodes no more than it needs.
// Row's fields need only col tags. Like [Declare], it panics on a mistake in the program.
func View[Row any](of Info) *Table[Row] {
	t := &Table[Row]{}
	metadata := of.Schema.Metadata()
	t.Info = Info{Name: of.Name, Schema: arrow.NewSchema(t.viewColumns(of, reflect.TypeFor[Row](), 0, nil), &metadata)}
	return t
}

func (t *Table[Row]) viewColumns(of Info, row reflect.Type, offset uintptr, fields []arrow.Field) []arrow.Field {
	for f := range row.Fields() {
		if f.Anonymous {
			fields = t.viewColumns(of, f.Type, offset+f.Offset, fields)
			continue
		}
		c, ok := codecFor(f.Type)
		declared, found := of.Schema.FieldsByName(f.Tag.Get("col"))
		if !ok || !found || !arrow.TypeEqual(declared[0].Type, c.dataType) || declared[0].Nullable && !c.nullable {
			panic(fmt.Sprintf("table: %s.%s is no column of %s", row, f.Name, of.Name))
		}
		t.columns, fields = append(t.columns, column{offset: offset + f.Offset, codec: c}), append(fields, declared[0])
	}
	return fields
}

// Narrow returns a view's columns of a record of the whole table.
func (t *Table[Row]) Narrow(record arrow.Record) Batch[Row] {
	arrays := make([]arrow.Array, len(t.columns))
	for i := range arrays {
		arrays[i] = record.Column(record.Schema().FieldIndices(t.Schema.Field(i).Name)[0])
	}
	return Batch[Row]{table: t, record: array.NewRecord(t.Schema, arrays, record.NumRows())}
}
