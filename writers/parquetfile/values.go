package parquetfile

import (
	"reflect"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/parquet-go/parquet-go"
)

// stretch is some rows of an Arrow column, on their way to one Parquet column.
type stretch struct {
	column   arrow.Array
	from, to int
	leaf     int
	nullable bool
}

// append adds the stretch's values; part tells a map's keys from its values.
func (s stretch) append(values []parquet.Value, part int) []parquet.Value {
	switch a := s.column.(type) {
	case *array.Map:
		return s.appendMap(values, a, part)
	case *array.List:
		return s.appendList(values, a)
	case *array.String:
		return appendValues(values, s, a.Value, textValue)
	case *array.Boolean:
		return appendValues(values, s, a.Value, parquet.BooleanValue)
	case *array.Float64:
		return appendNumbers[uint64](values, s, parquet.DoubleValue(0))
	case *array.Float32:
		return appendNumbers[uint32](values, s, parquet.FloatValue(0))
	case *array.Int32, *array.Uint32:
		return appendNumbers[int32](values, s, parquet.Int32Value(0))
	case *array.Int16:
		return appendNumbers[int16](values, s, parquet.Int32Value(0))
	case *array.Uint16:
		return appendNumbers[uint16](values, s, parquet.Int32Value(0))
	case *array.Int8:
		return appendNumbers[int8](values, s, parquet.Int32Value(0))
	case *array.Uint8:
		return appendNumbers[uint8](values, s, parquet.Int32Value(0))
	}
	return appendNumbers[uint64](values, s, parquet.Int64Value(0))
}

// bitsOffset is where a parquet.Value keeps a number. Its constructors and
// Level take longer than all the rest of the encoding, and ColumnWriter accepts
// nothing else, so numbers are stored into copies of one ready-made Value.
// The round trips in the tests guard this against a change in the library.
var bitsOffset = func() uintptr {
	field, ok := reflect.TypeFor[parquet.Value]().FieldByName("u64")
	if !ok || field.Type.Kind() != reflect.Uint64 {
		panic("parquetfile: parquet.Value has changed its layout")
	}
	return field.Offset
}()

func appendBits(values []parquet.Value, like *parquet.Value, bits uint64) []parquet.Value {
	values = append(values, *like)
	*(*uint64)(unsafe.Add(unsafe.Pointer(&values[len(values)-1]), bitsOffset)) = bits
	return values
}

// textValue does not copy; the encoder does.
func textValue(s string) parquet.Value {
	return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
}

// levels returns the value with the levels of one that is present, and a null.
func (s stretch) levels(v parquet.Value) (present, null parquet.Value) {
	if s.nullable {
		return v.Level(0, 1, s.leaf), parquet.NullValue().Level(0, 0, s.leaf)
	}
	return v, parquet.NullValue()
}

// appendNumbers reads the column as integers of the same size, so floats go by their bits.
func appendNumbers[T arrow.IntType | arrow.UintType](values []parquet.Value, s stretch, kind parquet.Value) []parquet.Value {
	present, null := s.levels(kind)
	hasNulls, validity, offset := s.column.NullN() > 0, s.column.NullBitmapBytes(), s.column.Data().Offset()+s.from
	for i, n := range arrow.GetValues[T](s.column.Data(), 1)[s.from:s.to] {
		if hasNulls && bitutil.BitIsNotSet(validity, offset+i) {
			values = append(values, null)
		} else {
			values = appendBits(values, &present, uint64(n))
		}
	}
	return values
}

// appendValues reuses a value while it repeats, as making one is the slow part.
func appendValues[T comparable](values []parquet.Value, s stretch, at func(int) T, convert func(T) parquet.Value) []parquet.Value {
	var last T
	value, null := s.levels(convert(last))
	hasNulls, validity, offset := s.column.NullN() > 0, s.column.NullBitmapBytes(), s.column.Data().Offset()
	for i := s.from; i < s.to; i++ {
		if hasNulls && bitutil.BitIsNotSet(validity, offset+i) {
			values = append(values, null)
			continue
		}
		if v := at(i); v != last {
			// A required column has no levels to set.
			if last, value = v, convert(v); s.nullable {
				value = value.Level(0, 1, s.leaf)
			}
		}
		values = append(values, value)
	}
	return values
}

// appendList writes a nullable list of 64-bit integers, which is never empty.
func (s stretch) appendList(values []parquet.Value, list *array.List) []parquet.Value {
	const present = 2
	first, further := parquet.Int64Value(0).Level(0, present, s.leaf), parquet.Int64Value(0).Level(1, present, s.leaf)
	items := arrow.GetValues[uint64](list.ListValues().Data(), 1)
	for row := s.from; row < s.to; row++ {
		start, end := list.ValueOffsets(row)
		if start == end {
			values = append(values, parquet.NullValue().Level(0, 0, s.leaf))
			continue
		}
		values = appendBits(values, &first, items[start])
		for _, item := range items[start+1 : end] {
			values = appendBits(values, &further, item)
		}
	}
	return values
}

func (s stretch) appendMap(values []parquet.Value, m *array.Map, part int) []parquet.Value {
	texts := [...]arrow.Array{m.Keys(), m.Items()}[part].(*array.String)
	for row := s.from; row < s.to; row++ {
		start, end := m.ValueOffsets(row)
		if start == end {
			values = append(values, parquet.NullValue().Level(0, 0, s.leaf))
		}
		for i := start; i < end; i++ {
			// A value is optional, and so one level deeper than its key.
			values = append(values, textValue(texts.Value(int(i))).Level(int(min(i-start, 1)), 1+part, s.leaf))
		}
	}
	return values
}
