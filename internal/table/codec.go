package table

import (
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// codec moves one column between struct fields and an Arrow array.
type codec struct {
	dataType arrow.DataType
	nullable bool
	encode   func(cells) arrow.Array
	decode   func(arrow.Array, cells)
}

func codecFor(t reflect.Type) (codec, bool) {
	switch t {
	case reflect.TypeFor[int64]():
		return numberCodec[int64](arrow.PrimitiveTypes.Int64, false), true
	case reflect.TypeFor[Null[int64]]():
		return numberCodec[int64](arrow.PrimitiveTypes.Int64, true), true
	case reflect.TypeFor[uint64]():
		return numberCodec[uint64](arrow.PrimitiveTypes.Uint64, false), true
	case reflect.TypeFor[Null[uint64]]():
		return numberCodec[uint64](arrow.PrimitiveTypes.Uint64, true), true
	case reflect.TypeFor[Null[float64]]():
		return numberCodec[float64](arrow.PrimitiveTypes.Float64, true), true
	case reflect.TypeFor[bool]():
		return boolCodec(false), true
	case reflect.TypeFor[Null[bool]]():
		return boolCodec(true), true
	case reflect.TypeFor[time.Time]():
		return timeCodec(), true
	case reflect.TypeFor[[]int64]():
		return listCodec[int64](arrow.PrimitiveTypes.Int64), true
	case reflect.TypeFor[[]uint64]():
		return listCodec[uint64](arrow.PrimitiveTypes.Uint64), true
	case reflect.TypeFor[[]Pair]():
		return mapCodec(), true
	}
	return codec{arrow.BinaryTypes.String, true, encodeStrings, decodeStrings}, t.Kind() == reflect.String
}

func bitmap(n int, isSet func(int) bool) (bits []byte, unset int) {
	bits = make([]byte, bitutil.BytesForBits(int64(n)))
	for i := range n {
		if isSet(i) {
			bitutil.SetBit(bits, i)
		} else {
			unset++
		}
	}
	return bits, unset
}

// newArray wraps buffers as an array; a nil isValid means that no value is null.
func newArray(t arrow.DataType, n int, isValid func(int) bool, data ...[]byte) arrow.Array {
	buffers, nulls := make([]*memory.Buffer, 1, 1+len(data)), 0
	if isValid != nil {
		var validity []byte
		validity, nulls = bitmap(n, isValid)
		buffers[0] = memory.NewBufferBytes(validity)
	}
	for _, d := range data {
		buffers = append(buffers, memory.NewBufferBytes(d))
	}
	return array.MakeFromData(array.NewData(t, n, buffers, nil, nulls, 0))
}

// scalarCodec serves both T and Null[T], whose value comes first in memory.
func scalarCodec[T comparable](t arrow.DataType, nullable bool, pack func(cells) []byte, unpack func(arrow.Array, cells)) codec {
	encode := func(c cells) arrow.Array {
		if !nullable {
			return newArray(t, c.n, nil, pack(c))
		}
		return newArray(t, c.n, func(i int) bool { return cell[Null[T]](c, i).Valid }, pack(c))
	}
	decode := func(a arrow.Array, c cells) {
		unpack(a, c)
		if !nullable {
			return
		}
		for i := range c.n {
			v := cell[Null[T]](c, i)
			*v = If(a.IsValid(i), v.V)
		}
	}
	return codec{t, nullable, encode, decode}
}

func numberCodec[T int64 | uint64 | float64](t arrow.DataType, nullable bool) codec {
	pack := func(c cells) []byte {
		values := make([]T, c.n)
		for i := range values {
			values[i] = *cell[T](c, i)
		}
		return arrow.GetBytes(values)
	}
	unpack := func(a arrow.Array, c cells) {
		for i, v := range arrow.GetValues[T](a.Data(), 1) {
			*cell[T](c, i) = v
		}
	}
	return scalarCodec[T](t, nullable, pack, unpack)
}

func boolCodec(nullable bool) codec {
	pack := func(c cells) []byte {
		bits, _ := bitmap(c.n, func(i int) bool { return *cell[bool](c, i) })
		return bits
	}
	unpack := func(a arrow.Array, c cells) {
		for i := range c.n {
			*cell[bool](c, i) = a.(*array.Boolean).Value(i)
		}
	}
	return scalarCodec[bool](arrow.FixedWidthTypes.Boolean, nullable, pack, unpack)
}

func timeCodec() codec {
	pack := func(c cells) []byte {
		values := make([]int64, c.n)
		for i := range values {
			values[i] = cell[time.Time](c, i).UnixMicro()
		}
		return arrow.GetBytes(values)
	}
	unpack := func(a arrow.Array, c cells) {
		for i, v := range arrow.GetValues[int64](a.Data(), 1) {
			*cell[time.Time](c, i) = time.UnixMicro(v).UTC()
		}
	}
	return scalarCodec[time.Time](arrow.FixedWidthTypes.Timestamp_us, false, pack, unpack)
}

// validText repairs bytes from file names and logs: one string that is not
// UTF-8 makes a whole Parquet file unreadable to DuckDB and Polars.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func encodeStrings(c cells) arrow.Array {
	size, startsAreValid := 0, true
	for i := range c.n {
		s := *cell[string](c, i)
		size, startsAreValid = size+len(s), startsAreValid && (s == "" || utf8.RuneStart(s[0]))
	}
	text, offsets := make([]byte, 0, size), make([]int32, c.n+1)
	for i := range c.n {
		text = append(text, *cell[string](c, i)...)
		offsets[i+1] = int32(len(text))
	}
	// One check of the whole costs far less than one for each string.
	if !startsAreValid || !utf8.Valid(text) {
		repaired := make([]string, c.n)
		for i := range repaired {
			repaired[i] = validText(*cell[string](c, i))
		}
		return encodeStrings(cellsOf(repaired, 0))
	}
	isValid := func(i int) bool { return offsets[i+1] > offsets[i] }
	return newArray(arrow.BinaryTypes.String, c.n, isValid, arrow.GetBytes(offsets), text)
}

func decodeStrings(a arrow.Array, c cells) {
	values := a.(*array.String)
	for i := range c.n {
		*cell[string](c, i) = values.Value(i)
	}
}

func listCodec[T int64 | uint64](item arrow.DataType) codec {
	t := arrow.ListOfField(arrow.Field{Name: "element", Type: item})
	encode := func(c cells) arrow.Array {
		offsets := make([]int32, c.n+1)
		for i := range c.n {
			offsets[i+1] = offsets[i] + int32(len(*cell[[]T](c, i)))
		}
		items := make([]T, 0, offsets[c.n])
		for i := range c.n {
			items = append(items, *cell[[]T](c, i)...)
		}
		validity, nulls := bitmap(c.n, func(i int) bool { return offsets[i+1] > offsets[i] })
		buffers := []*memory.Buffer{memory.NewBufferBytes(validity), memory.NewBufferBytes(arrow.GetBytes(offsets))}
		values := newArray(item, len(items), nil, arrow.GetBytes(items))
		return array.MakeFromData(array.NewData(t, c.n, buffers, []arrow.ArrayData{values.Data()}, nulls, 0))
	}
	decode := func(a arrow.Array, c cells) {
		list := a.(*array.List)
		for i := range c.n {
			if from, to := list.ValueOffsets(i); from < to {
				*cell[[]T](c, i) = arrow.GetValues[T](list.ListValues().Data(), 1)[from:to:to]
			}
		}
	}
	return codec{t, true, encode, decode}
}

func mapCodec() codec {
	t := arrow.MapOf(arrow.BinaryTypes.String, arrow.BinaryTypes.String)
	encode := func(c cells) arrow.Array {
		b := array.NewMapBuilderWithType(memory.DefaultAllocator, t)
		for i := range c.n {
			b.Append(true)
			for _, p := range *cell[[]Pair](c, i) {
				b.KeyBuilder().(*array.StringBuilder).Append(validText(p.Key))
				b.ItemBuilder().(*array.StringBuilder).Append(validText(p.Value))
			}
		}
		return b.NewArray()
	}
	decode := func(a arrow.Array, c cells) {
		m := a.(*array.Map)
		keys, values := m.Keys().(*array.String), m.Items().(*array.String)
		for i := range c.n {
			pairs := cell[[]Pair](c, i)
			for at, end := m.ValueOffsets(i); at < end; at++ {
				*pairs = append(*pairs, Pair{keys.Value(int(at)), values.Value(int(at))})
			}
		}
	}
	return codec{t, false, encode, decode}
}
