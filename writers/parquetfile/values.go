package parquetfile

import (
	"math"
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
	case *array.String:
		return appendValues(values, s, a.Value, textValue)
	case *array.Boolean:
		return appendValues(values, s, a.Value, parquet.BooleanValue)
	// Floats go by their bits, or 0 would count as a repeat of -0.
	case *array.Float64:
		return appendNumbers(values, s, func(bits uint64) parquet.Value { return parquet.DoubleValue(math.Float64frombits(bits)) })
	case *array.Float32:
		return appendNumbers(values, s, func(bits uint32) parquet.Value { return parquet.FloatValue(math.Float32frombits(bits)) })
	case *array.Int32, *array.Uint32:
		return appendNumbers(values, s, parquet.Int32Value)
	case *array.Int16:
		return appendNumbers(values, s, widened[int16])
	case *array.Uint16:
		return appendNumbers(values, s, widened[uint16])
	case *array.Int8:
		return appendNumbers(values, s, widened[int8])
	case *array.Uint8:
		return appendNumbers(values, s, widened[uint8])
	}
	return appendNumbers(values, s, parquet.Int64Value)
}

func widened[T int8 | uint8 | int16 | uint16](v T) parquet.Value { return parquet.Int32Value(int32(v)) }

// textValue does not copy; the encoder does.
func textValue(s string) parquet.Value {
	return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
}

func appendNumbers[T arrow.IntType | arrow.UintType](values []parquet.Value, s stretch, convert func(T) parquet.Value) []parquet.Value {
	numbers := arrow.GetValues[T](s.column.Data(), 1)
	return appendValues(values, s, func(i int) T { return numbers[i] }, convert)
}

// appendValues reuses a value while it repeats, as making one is the slow part.
func appendValues[T comparable](values []parquet.Value, s stretch, at func(int) T, convert func(T) parquet.Value) []parquet.Value {
	var last T
	value, null := convert(last).Level(0, 1, s.leaf), parquet.NullValue().Level(0, 0, s.leaf)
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
