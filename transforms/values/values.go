// Package values turns one buffer of a comparison into typed columns.
package values

import (
	"bytes"
	"context"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"kernlens/internal/element"
	"kernlens/internal/window"
)

const batchRows = 1 << 16

// arrowTypes widens the 16-bit floats, exactly, as few readers of Parquet know them.
var arrowTypes = [...]arrow.DataType{
	element.Unknown: arrow.PrimitiveTypes.Uint8,
	element.I8:      arrow.PrimitiveTypes.Int8, element.I16: arrow.PrimitiveTypes.Int16,
	element.I32: arrow.PrimitiveTypes.Int32, element.I64: arrow.PrimitiveTypes.Int64,
	element.U8: arrow.PrimitiveTypes.Uint8, element.U16: arrow.PrimitiveTypes.Uint16,
	element.U32: arrow.PrimitiveTypes.Uint32, element.U64: arrow.PrimitiveTypes.Uint64,
	element.F16: arrow.PrimitiveTypes.Float32, element.BF16: arrow.PrimitiveTypes.Float32,
	element.F32: arrow.PrimitiveTypes.Float32, element.F64: arrow.PrimitiveTypes.Float64,
}

// Buffer is a run of elements in the input, the record output and the replay.
type Buffer struct {
	Type             element.Type
	Offset, Elements int64
	// Snapshots are in that order. Where one is nil or too short, its column is null.
	Snapshots [3]window.Source
}

// Schema returns the columns: element_index, input, record and replay.
func (b Buffer) Schema() *arrow.Schema {
	fields := []arrow.Field{{Name: "element_index", Type: arrow.PrimitiveTypes.Int64}}
	for i, name := range []string{"input", "record", "replay"} {
		whole := b.Snapshots[i] != nil && b.Snapshots[i].Len() >= b.Offset+b.Elements*int64(b.Type.Size())
		fields = append(fields, arrow.Field{Name: name, Type: arrowTypes[b.Type], Nullable: !whole})
	}
	return arrow.NewSchema(fields, nil)
}

// Emit passes the elements to emit in batches.
func (b Buffer) Emit(ctx context.Context, emit func(arrow.Record) error) error {
	schema := b.Schema()
	for first := int64(0); first < b.Elements && ctx.Err() == nil; first += batchRows {
		indices := make([]int64, min(batchRows, b.Elements-first))
		for i := range indices {
			indices[i] = first + int64(i)
		}
		columns := []arrow.Array{newArray(arrow.PrimitiveTypes.Int64, arrow.GetBytes(indices), len(indices), len(indices))}
		for _, snapshot := range b.Snapshots {
			column, err := b.column(snapshot, first, len(indices))
			if err != nil {
				return err
			}
			columns = append(columns, column)
		}
		if err := emit(array.NewRecord(schema, columns, int64(len(indices)))); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (b Buffer) column(snapshot window.Source, first int64, rows int) (arrow.Array, error) {
	size := b.Type.Size()
	offset, present := b.Offset+first*int64(size), 0
	if snapshot != nil {
		present = int(min(max(snapshot.Len()-offset, 0)/int64(size), int64(rows)))
	}
	data := make([]byte, rows*size)
	if present > 0 {
		mapped, err := snapshot.Window(offset, present*size)
		if err != nil {
			return nil, err
		}
		defer mapped.Release()
		if err := window.Guard(func() error { copy(data, mapped.Bytes()); return nil }); err != nil {
			return nil, err
		}
	}
	if b.Type.IsFloat() && size == 2 {
		wide := make([]float32, rows)
		for i := range wide {
			wide[i] = float32(b.Type.Float(b.Type.Load(data[2*i:])))
		}
		data = arrow.GetBytes(wide)
	}
	return newArray(arrowTypes[b.Type], data, rows, present), nil
}

// newArray makes an array whose first values are present and whose others are null.
func newArray(t arrow.DataType, data []byte, rows, present int) arrow.Array {
	validity := bytes.Repeat([]byte{0xff}, int(bitutil.BytesForBits(int64(rows))))
	bitutil.SetBitsTo(validity, int64(present), int64(rows-present), false)
	buffers := []*memory.Buffer{memory.NewBufferBytes(validity), memory.NewBufferBytes(data)}
	return array.MakeFromData(array.NewData(t, rows, buffers, nil, rows-present, 0))
}
