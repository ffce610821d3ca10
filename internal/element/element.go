// Package element knows the scalar types that device buffers hold.
package element

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"
)

// Type is a little-endian scalar type. The zero Type is a byte of unknown meaning.
type Type uint8

// The element types.
const (
	Unknown Type = iota
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F16
	BF16
	F32
	F64
)

var traits = [...]struct {
	name         string
	size         int
	fractionBits int
	rtol         float64
}{
	Unknown: {"", 1, 0, 0},
	I8:      {"i8", 1, 0, 0},
	I16:     {"i16", 2, 0, 0},
	I32:     {"i32", 4, 0, 0},
	I64:     {"i64", 8, 0, 0},
	U8:      {"u8", 1, 0, 0},
	U16:     {"u16", 2, 0, 0},
	U32:     {"u32", 4, 0, 0},
	U64:     {"u64", 8, 0, 0},
	F16:     {"f16", 2, 10, 1e-3},
	BF16:    {"bf16", 2, 7, 1.6e-2},
	F32:     {"f32", 4, 23, 1e-5},
	F64:     {"f64", 8, 52, 1e-7},
}

// All lists the known types.
func All() []Type { return []Type{I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64} }

// Named returns the type with this name in any letter case, or Unknown.
func Named(name string) Type {
	for t := I8; t <= F64 && name != ""; t++ {
		if strings.EqualFold(name, t.String()) {
			return t
		}
	}
	return Unknown
}

// Parse is [Named] for a user's spelling; the empty name is Unknown.
func Parse(name string) (Type, error) {
	t := Named(name)
	if t == Unknown && name != "" {
		return t, fmt.Errorf("%q is not an element type; use one of %v", name, All())
	}
	return t, nil
}

// String returns the name used in tables and settings, which is empty for Unknown.
func (t Type) String() string { return traits[t].name }

// Size returns the bytes in one element.
func (t Type) Size() int { return traits[t].size }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t >= F16 }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return t >= I8 && t <= I64 }

// DefaultRTol returns the relative tolerance that applies unless one is set.
func (t Type) DefaultRTol() float64 { return traits[t].rtol }

// SignBit returns the top bit of an element.
func (t Type) SignBit() uint64 { return 1 << (8*t.Size() - 1) }

// MinNormalBits returns the bits of a float type's smallest normal number.
func (t Type) MinNormalBits() uint64 { return 1 << traits[t].fractionBits }

// InfinityBits returns the bits of a float type's positive infinity.
func (t Type) InfinityBits() uint64 { return t.SignBit() - t.MinNormalBits() }

// Load returns the bits of the element at the start of b.
func (t Type) Load(b []byte) uint64 {
	switch t.Size() {
	case 8:
		return binary.LittleEndian.Uint64(b)
	case 4:
		return uint64(binary.LittleEndian.Uint32(b))
	case 2:
		return uint64(binary.LittleEndian.Uint16(b))
	}
	return uint64(b[0])
}

// Int returns the value of a signed integer's bits.
func (t Type) Int(bits uint64) int64 {
	unused := 64 - 8*t.Size()
	return int64(bits<<unused) >> unused
}

// Float returns the value of an element's bits, exact except for 64-bit integers beyond 2^53.
func (t Type) Float(bits uint64) float64 {
	switch {
	case t == F64:
		return math.Float64frombits(bits)
	case t == F32:
		return float64(math.Float32frombits(uint32(bits)))
	case t == BF16:
		return float64(math.Float32frombits(uint32(bits) << 16))
	case t == F16:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case t.IsSigned():
		return float64(t.Int(bits))
	}
	return float64(bits)
}

// Format returns the element in the low bytes of bits as text that identifies it exactly.
func (t Type) Format(bits uint64) string {
	bits &= t.SignBit()<<1 - 1
	switch {
	case t == Unknown:
		return fmt.Sprintf("0x%02x", bits)
	case t.IsFloat():
		return strconv.FormatFloat(t.Float(bits), 'g', -1, max(32, 8*t.Size()))
	case t.IsSigned():
		return strconv.FormatInt(t.Int(bits), 10)
	}
	return strconv.FormatUint(bits, 10)
}
