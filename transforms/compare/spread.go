package compare

import (
	"cmp"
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
	// Sizing every error would take several times as long as the comparison. Those that
	// fail are sampled apart, so that rounding noise cannot crowd them out. An empty sample is nil.
	Tolerated, Failed *Sample
}

func (s *Spread) extend(next *Spread) {
	for i := range schema.Slices {
		s.Differing[i] += next.Differing[i]
		s.Failing[i] += next.Failing[i]
	}
	s.Tolerated, s.Failed = s.Tolerated.extended(next.Tolerated), s.Failed.extended(next.Failed)
}

// Sample has the bit lengths of the first errors in each slice.
type Sample struct {
	sizes      [schema.Slices]uint8
	magnitudes [schema.Slices][schema.SizedPerSlice]uint8
}

const notFinite = 255

func (s *Sample) of(slice int) []uint8 { return s.magnitudes[slice][:s.sizes[slice]] }

func (s *Sample) hasRoom(slice int) bool { return s == nil || s.sizes[slice] < schema.SizedPerSlice }

func (s *Sample) extended(next *Sample) *Sample {
	if s == nil || next == nil {
		return cmp.Or(s, next)
	}
	for i, size := range s.sizes {
		s.sizes[i] += uint8(copy(s.magnitudes[i][size:], next.of(i)))
	}
	return s
}

// Histogram counts the finite errors of some samples by bit length, and says how many elements they hold.
func Histogram(samples ...*Sample) (counts []int64, elements int64) {
	for _, s := range samples {
		for i := 0; s != nil && i < schema.Slices; i++ {
			for _, magnitude := range s.of(i) {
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

// mismatches counts the elements of a block or a part that differ, and those of them that fail.
type mismatches struct{ differing, failing int64 }

// within counts those of a part of the stretch that whole describes.
func (s *scanner) within(whole mismatches, p part, record, replay []byte) mismatches {
	m := mismatches{differing: s.differing.count(p.from, p.to)}
	if m.failing = min(whole.failing, m.differing); m.failing > 0 && whole.failing < whole.differing {
		m.failing = int64(elementwise.Judge(s.region.Type, s.region.Tolerance, record[p.from:p.to], replay[p.from:p.to]).Count)
	}
	return m
}

// spread shares out a block's mismatches among its slices.
func (s *scanner) spread(from int, record, replay []byte, block mismatches, to *Spread) {
	for p := range s.parts(from, from+len(record)) {
		m := block
		if p.to-p.from < len(record) {
			m = s.within(block, p, record, replay)
		}
		to.Differing[p.slice] += m.differing
		to.Failing[p.slice] += m.failing
		if s.region.Type != element.Unknown {
			s.sample(p, m, record, replay, to)
		}
	}
}

// sample halves a part until its mismatches all pass or all fail, and skips what no sample has room for.
func (s *scanner) sample(p part, m mismatches, record, replay []byte, to *Spread) {
	size := s.region.Type.Size()
	switch wanted := m.failing > 0 && to.Failed.hasRoom(p.slice) || m.failing < m.differing && to.Tolerated.hasRoom(p.slice); {
	case !wanted:
	case m.failing <= 0:
		to.Tolerated = s.sizeErrors(p, record, replay, to.Tolerated)
	// One element can do both only if another process changes the files under us.
	case m.failing >= m.differing || p.to-p.from == size:
		to.Failed = s.sizeErrors(p, record, replay, to.Failed)
	default:
		middle := p.from + (p.to-p.from)/size/2*size
		first := s.within(m, part{p.slice, p.from, middle}, record, replay)
		s.sample(part{p.slice, p.from, middle}, first, record, replay, to)
		s.sample(part{p.slice, middle, p.to}, mismatches{m.differing - first.differing, m.failing - first.failing}, record, replay, to)
	}
}

// sizeErrors adds the part's first differing elements to a sample, and returns it.
func (s *scanner) sizeErrors(p part, record, replay []byte, to *Sample) *Sample {
	if to == nil {
		to = new(Sample)
	}
	t := s.region.Type
	for end := s.differing.next(p.from, p.to) + 1; end <= p.to && to.hasRoom(p.slice); end = s.differing.next(end, p.to) + 1 {
		steps, finite := elementwise.Steps(t, t.Load(record[end-t.Size():]), t.Load(replay[end-t.Size():]))
		magnitude := uint8(bits.Len64(steps))
		if !finite {
			magnitude = notFinite
		}
		to.magnitudes[p.slice][to.sizes[p.slice]] = magnitude
		to.sizes[p.slice]++
	}
	return to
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
