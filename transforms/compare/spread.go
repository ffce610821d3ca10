package compare

import (
	"iter"
	"math/bits"

	"kernlens/internal/element"
	"kernlens/internal/schema"
	"kernlens/transforms/elementwise"
)

// SliceElements returns the length of each of the region's slices but the last.
func (r Region) SliceElements() int64 {
	return (r.Bytes/int64(r.Type.Size()) + schema.Slices - 1) / schema.Slices
}

// Spread says where in a region the differences lie, and how large they are.
type Spread struct {
	Differing, Failing [schema.Slices]int64
	// magnitudes has the bit length of the error of each slice's first differing
	// elements. Sizing every error would take several times as long as the comparison.
	magnitudes [schema.Slices][schema.SizedPerSlice]uint8
}

const notFinite = 255

func (s *Spread) sized(slice int) []uint8 {
	return s.magnitudes[slice][:min(s.Differing[slice], schema.SizedPerSlice)]
}

func (s *Spread) extend(next *Spread) {
	for i := range schema.Slices {
		copy(s.magnitudes[i][len(s.sized(i)):], next.sized(i))
		s.Differing[i] += next.Differing[i]
		s.Failing[i] += next.Failing[i]
	}
}

// Histogram counts the finite errors by bit length, and says how many elements it looked at.
func (s *Spread) Histogram() (counts []int64, elements int64) {
	for i := range schema.Slices {
		for _, magnitude := range s.sized(i) {
			elements++
			if magnitude == notFinite {
				continue
			}
			for len(counts) <= int(magnitude) {
				counts = append(counts, 0)
			}
			counts[magnitude]++
		}
	}
	return counts, elements
}

// part is what a block has of one slice, in bytes from the block's start.
type part struct{ slice, from, to int }

func (s *scanner) parts(from, to int) iter.Seq[part] {
	return func(yield func(part) bool) {
		inRegion := s.start + int64(from) - s.region.Offset
		p := part{slice: int(inRegion / s.sliceBytes)}
		for end := s.sliceBytes - inRegion%s.sliceBytes; p.from < to-from; end += s.sliceBytes {
			if p.to = int(min(end, int64(to-from))); !yield(p) {
				return
			}
			p.slice, p.from = p.slice+1, p.to
		}
	}
}

// writtenSlices returns a bit for each slice in which the block has a written element.
func (s *scanner) writtenSlices(from, to int) (slices uint64) {
	for p := range s.parts(from, to) {
		if s.written.next(p.from, p.to) < p.to {
			slices |= 1 << p.slice
		}
	}
	return slices
}

// spread shares out a block's differing and failing elements among its slices.
func (s *scanner) spread(from int, record, replay []byte, differing, failing int64, to *Spread) {
	t := s.region.Type
	for p := range s.parts(from, from+len(record)) {
		differingHere, failingHere := differing, failing
		if p.to-p.from < len(record) {
			differingHere = s.differing.count(p.from, p.to)
			if failingHere = min(failing, differingHere); failingHere > 0 && failing < differing {
				failingHere = int64(elementwise.Judge(t, s.region.Tolerance, record[p.from:p.to], replay[p.from:p.to]).Count)
			}
		}
		known := len(to.sized(p.slice))
		to.Differing[p.slice] += differingHere
		to.Failing[p.slice] += failingHere
		if t != element.Unknown {
			s.sizeErrors(p, record, replay, to.sized(p.slice)[known:])
		}
	}
}

// sizeErrors fills magnitudes from the part's first differing elements.
func (s *scanner) sizeErrors(p part, record, replay []byte, magnitudes []uint8) {
	t, end := s.region.Type, p.from
	for i := range magnitudes {
		if end = s.differing.next(end, p.to) + 1; end > p.to {
			return // another process changed the files under us
		}
		steps, finite := elementwise.Steps(t, t.Load(record[end-t.Size():]), t.Load(replay[end-t.Size():]))
		if magnitudes[i] = uint8(bits.Len64(steps)); !finite {
			magnitudes[i] = notFinite
		}
	}
}

// next returns the first marked byte at or after from. If there is none before to, it returns at least to.
func (m *marks) next(from, to int) int {
	for from < to {
		if word := m[from/64] >> (from % 64); word != 0 {
			return from + bits.TrailingZeros64(word)
		}
		from += 64 - from%64
	}
	return to
}

func (m *marks) count(from, to int) (n int64) {
	for from < to {
		width := min(64-from%64, to-from)
		n += int64(bits.OnesCount64(m[from/64] >> (from % 64) << (64 - width)))
		from += width
	}
	return n
}
