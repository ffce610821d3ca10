package syclabi

// PointerBytes is the size of a pointer or a handle on the 64-bit SPIR targets.
const PointerBytes = 8

// maxTypeBytes keeps sums of sizes from overflowing.
const maxTypeBytes = 1 << 40

// Layout is a type's size and alignment on those targets. The zero Layout is
// unknown, and so is every type made from it.
type Layout struct{ Bytes, Align int64 }

// PointerLayout is that of every pointer, image and sampler.
var PointerLayout = Layout{PointerBytes, PointerBytes}

// Known reports whether the size is known.
func (l Layout) Known() bool { return l.Align > 0 }

// Scalar returns the layout of an integer or a float. Odd widths are unknown.
func Scalar(bits uint64) Layout {
	switch bits {
	case 1:
		return Layout{1, 1}
	case 8, 16, 32, 64:
		return Layout{int64(bits / 8), int64(bits / 8)}
	}
	return Layout{}
}

// Array returns the layout of n such elements.
func (l Layout) Array(n uint64) Layout {
	if n > uint64(maxTypeBytes/max(l.Bytes, 1)) {
		return Layout{}
	}
	return Layout{l.Bytes * int64(n), l.Align}
}

// Vector returns the layout of n such lanes, of which three take the room of four.
func (l Layout) Vector(n uint64) Layout {
	if n == 3 {
		n = 4
	}
	if n&(n-1) != 0 {
		return Layout{}
	}
	size := l.Array(n).Bytes
	return Layout{size, size}
}

// Struct returns the layout of a struct, its tail padding included.
func Struct(members []Layout, packed bool) Layout {
	whole := Layout{0, 1}
	for _, m := range members {
		if !m.Known() || whole.Bytes > maxTypeBytes {
			return Layout{}
		}
		if !packed {
			whole = Layout{roundUp(whole.Bytes, m.Align), max(whole.Align, m.Align)}
		}
		whole.Bytes += m.Bytes
	}
	whole.Bytes = roundUp(whole.Bytes, whole.Align)
	return whole
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }

// KnownSizes returns the size of each layout, if all are known.
func KnownSizes(layouts []Layout) ([]int64, bool) {
	sizes := make([]int64, len(layouts))
	for i, l := range layouts {
		if sizes[i] = l.Bytes; !l.Known() {
			return nil, false
		}
	}
	return sizes, true
}
