package elementwise

import (
	"encoding/binary"
	"math"
	"math/bits"

	"kernlens/internal/element"
)

// scanPlain continues a scan at a multiple of WordBytes.
func scanPlain(a, b []byte, from int, lastBytes uint64, marks []uint64, c *Counts) {
	var carry uint64
	if from > 0 && a[from-1] != b[from-1] {
		carry = 1
	}
	for at := from; at < len(a); at += WordBytes {
		differs := differingBytes(a[at:min(at+WordBytes, len(a))], b[at:])
		// The sum carries any set bit of an element into its top bit.
		marked := (differs&^lastBytes + ^lastBytes | differs) & lastBytes
		marks[at/WordBytes] = marked
		c.Bytes += bits.OnesCount64(differs)
		c.Runs += bits.OnesCount64(differs &^ (differs<<1 | carry))
		c.Elements += bits.OnesCount64(marked)
		carry = differs >> 63
	}
}

func differingBytes(a, b []byte) (mask uint64) {
	const low7, gather = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	i := 0
	for ; i+8 <= len(a); i += 8 {
		x := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:])
		mask |= ((x&low7 + low7 | x) &^ low7) * gather >> 56 << i
	}
	for ; i < len(a); i++ {
		if a[i] != b[i] {
			mask |= 1 << i
		}
	}
	return mask
}

func measurePlain(t element.Type, record, replay []byte, e *Errors) {
	size, magnitude := t.Size(), t.SignBit()-1
	infinity, minNormal := t.InfinityBits(), t.MinNormalBits()
	for at := 0; at < len(record); at += size {
		a, b := t.Load(record[at:]), t.Load(replay[at:])
		if a == b {
			continue
		}
		finite := max(a&magnitude, b&magnitude) < infinity
		if t.IsFloat() && (!finite || min(a&magnitude, b&magnitude) < minNormal) {
			if e.Unusual = 1; !finite {
				continue
			}
		}
		from, to := position(t, a), position(t, b)
		steps := max(from, to) - min(from, to)
		recorded, signedError := t.Float(a), float64(steps)
		if t.IsFloat() {
			signedError = t.Float(b) - recorded
		} else if to < from {
			signedError = -signedError
		}
		e.Low, e.High = min(e.Low, signedError), max(e.High, signedError)
		e.MaxSteps = max(e.MaxSteps, steps)
		if recorded != 0 {
			e.MaxRel = max(e.MaxRel, math.Abs(signedError/recorded))
		}
	}
}

// position numbers a type's values in order, with 0 and -0 at one place.
func position(t element.Type, value uint64) uint64 {
	sign := t.SignBit()
	switch {
	case t.IsFloat() && value&sign != 0:
		return sign - value&^sign
	case t.IsFloat() || t.IsSigned():
		return value ^ sign
	}
	return value
}

func judgePlain(t element.Type, tolerance Tolerance, record, replay []byte, f *Failures) {
	size, magnitude := t.Size(), t.SignBit()-1
	infinity, minNormal := t.InfinityBits(), t.MinNormalBits()
	for at := 0; at < len(record); at += size {
		a, b := t.Load(record[at:]), t.Load(replay[at:])
		smaller, larger := min(a&magnitude, b&magnitude), max(a&magnitude, b&magnitude)
		if bothNaN := smaller > infinity; a == b || bothNaN && !tolerance.Strict {
			continue
		}
		hopeless, over, absError := true, false, math.Inf(1)
		if larger < infinity {
			recorded := t.Float(a)
			absError = math.Abs(t.Float(b) - recorded)
			// Subtracting, not adding Abs, makes NeededAbs pass exactly. The conversion forbids an FMA.
			excess := absError - float64(tolerance.Rel*math.Abs(recorded))
			over, hopeless = !(excess <= tolerance.Abs), tolerance.Strict && smaller < minNormal
			if over && excess > f.NeededAbs {
				f.NeededAbs = excess
			}
		}
		if hopeless {
			f.Hopeless = 1
		}
		if hopeless || over {
			f.Count++
			f.MaxAbs = max(f.MaxAbs, absError)
		}
	}
}
