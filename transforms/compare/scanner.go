package compare

import (
	"bytes"
	"math/bits"
	"sync"

	"kernlens/internal/element"
	"kernlens/transforms/elementwise"
)

// blockBytes keeps a block of each snapshot in the nearest caches, so that
// only the first look at it waits for memory.
const blockBytes = 16384

type marks [blockBytes / elementwise.WordBytes]uint64

// scanner compares the regions of one window. Its positions count from the window's start.
type scanner struct {
	start                              int64
	input, record, replay, replayInput []byte
	twoRecordings                      bool
	worst                              int

	region     Region
	sliceBytes int64
	hasInputs  bool // for the stretch being compared

	differing, written, rewritten marks
	patched                       [blockBytes]byte
	leading                       []int64
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (s *scanner) recycle() {
	s.input, s.record, s.replay, s.replayInput = nil, nil, nil, nil
	scanners.Put(s)
}

// compare fills an empty result for the region's elements between from and to.
func (s *scanner) compare(region Region, from, to int, r *Result) {
	s.region, s.sliceBytes = region, region.SliceElements()*int64(region.Type.Size())
	if !s.twoRecordings {
		s.replayInput = s.input
	}
	// Memory allocated during the launch is in the outputs only.
	size := region.Type.Size()
	split := from + max(min(to, len(s.input), len(s.replayInput))-from, 0)/size*size
	s.hasInputs = true
	s.compareStretch(from, split, r)
	if split < to {
		var rest Result
		s.hasInputs = false
		s.compareStretch(split, to, &rest)
		r.extend(&rest, s.worst)
	}
}

func (s *scanner) compareStretch(from, to int, r *Result) {
	for at := from; at < to; at += blockBytes {
		s.compareBlock(at, min(at+blockBytes, to), r)
	}
	if r.Differing.Bytes > 0 {
		s.narrow(to, &r.Leaders)
	}
}

func (s *scanner) compareBlock(from, to int, r *Result) {
	record := s.record[from:to]
	if s.hasInputs {
		if s.twoRecordings {
			r.InputsDiffering.Extend(s.tally(from, s.input[from:to], s.replayInput[from:to], &s.written))
		}
		if written := s.tally(from, s.input[from:to], record, &s.written); written.Bytes > 0 {
			r.Written.Extend(written)
			r.WrittenSlices |= s.writtenSlices(from, to)
		}
	}
	if s.replay == nil || bytes.Equal(record, s.replay[from:to]) {
		return
	}
	replay, differing, ignored := s.differences(from, to)
	r.IgnoredBytes += ignored
	if differing.Bytes == 0 {
		return
	}
	r.Differing.Extend(differing)
	if s.hasInputs {
		for i, d := range s.differing[:elementwise.Words(len(record))] {
			r.Missed += int64(bits.OnesCount64(d &^ s.rewritten[i]))
			r.Stray += int64(bits.OnesCount64(d &^ s.written[i]))
		}
	}

	score := s.score(record, replay)
	if !score.isFloat {
		score.Count, score.Hopeless = uint64(differing.Elements), 1
	}
	r.Failing += int64(score.Count)
	if r.Spread == nil {
		r.Spread = new(Spread)
	}
	s.spread(from, record, replay, mismatches{differing.Elements, int64(score.Count)}, r.Spread)
	r.Hopeless = r.Hopeless || score.Hopeless != 0
	r.NeededAbs = max(r.NeededAbs, score.NeededAbs)
	if score.Any() {
		r.widen(score.Low, score.High)
	}
	r.offer(s.start+int64(from), &score, s.worst)
}

// differences marks the elements that differ and those that the replay wrote,
// given the marks of those that the recording wrote. Between two recordings it
// returns the replay with the elements that neither wrote made equal.
func (s *scanner) differences(from, to int) (replay []byte, differing Tally, ignoredBytes int64) {
	record, replay := s.record[from:to], s.replay[from:to]
	all := s.tally(from, record, replay, &s.differing)
	if !s.hasInputs {
		return replay, all, 0
	}
	size := s.region.Type.Size()
	elementwise.Scan(s.replayInput[from:to], replay, size, s.rewritten[:])
	if !s.twoRecordings {
		return replay, all, 0
	}
	counted, unwritten := uint64(0), uint64(0)
	words := s.differing[:elementwise.Words(len(record))]
	for i, d := range words {
		counted |= d & (s.written[i] | s.rewritten[i])
		unwritten |= d &^ (s.written[i] | s.rewritten[i])
	}
	switch {
	case unwritten == 0:
		return replay, all, 0
	case counted == 0:
		return record, Tally{}, all.Bytes
	}
	replay = append(s.patched[:0], replay...)
	for i, d := range words {
		for d &^= s.written[i] | s.rewritten[i]; d != 0; d &= d - 1 {
			end := i*elementwise.WordBytes + bits.TrailingZeros64(d) + 1
			copy(replay[end-size:end], record[end-size:])
		}
	}
	differing = s.tally(from, record, replay, &s.differing)
	return replay, differing, all.Bytes - differing.Bytes
}

// tally compares two blocks that start at from, and marks their differing elements.
func (s *scanner) tally(from int, a, b []byte, m *marks) Tally {
	words := m[:elementwise.Words(len(a))]
	if bytes.Equal(a, b) {
		clear(words)
		return Tally{}
	}
	size := s.region.Type.Size()
	counts := elementwise.Scan(a, b, size, words)
	firstWord, lastWord := 0, len(words)-1
	// The bounds matter only if another process changes the files under us.
	for firstWord < lastWord && words[firstWord] == 0 {
		firstWord++
	}
	for firstWord < lastWord && words[lastWord] == 0 {
		lastWord--
	}
	first := firstWord*elementwise.WordBytes + max(bits.TrailingZeros64(words[firstWord])%64+1-size, 0)
	last := lastWord*elementwise.WordBytes + max(bits.Len64(words[lastWord])-1, 0)
	for first < last && a[first] == b[first] {
		first++
	}
	for first < last && a[last] == b[last] {
		last--
	}
	offset := s.start + int64(from)
	return Tally{int64(counts.Bytes), int64(counts.Runs), int64(counts.Elements), offset + int64(first), offset + int64(last)}
}

func (s *scanner) score(record, replay []byte) score {
	t := s.region.Type
	if t == element.Unknown {
		return score{Errors: elementwise.NoErrors()}
	}
	result := score{Errors: elementwise.Measure(t, record, replay), isFloat: t.IsFloat()}
	if t.IsFloat() && !s.region.Tolerance.Covers(result.Errors) {
		result.Failures = elementwise.Judge(t, s.region.Tolerance, record, replay)
	}
	return result
}

// narrow turns leading blocks into leading elements. The best elements lie in
// the best blocks, so each round looks only at parts of the last round's winners.
func (s *scanner) narrow(end int, l *Leaders) {
	t := s.region.Type
	outer := blockBytes
	for _, inner := range [...]int{512, 32, t.Size()} {
		s.leading = l.offsets(s.leading[:0])
		*l = Leaders{Worst: l.Worst[:0]}
		for _, offset := range s.leading {
			from := int(offset - s.start)
			record, replay := s.comparedBytes(from, min(from+outer, end))
			for at := 0; at < len(record); at += inner {
				to := min(at+inner, len(record))
				if !bytes.Equal(record[at:to], replay[at:to]) {
					score := s.score(record[at:to], replay[at:to])
					l.offer(offset+int64(at), &score, s.worst)
				}
			}
		}
		outer = inner
	}
	for i := range l.Worst {
		w := &l.Worst[i]
		at := w.Offset - s.start
		w.Record, w.Replay = t.Load(s.record[at:]), t.Load(s.replay[at:])
		if w.HasInput = s.hasInputs; w.HasInput {
			w.Input = t.Load(s.input[at:])
		}
	}
}

// comparedBytes returns a block as compareBlock scored it.
func (s *scanner) comparedBytes(from, to int) (record, replay []byte) {
	record, replay = s.record[from:to], s.replay[from:to]
	if s.twoRecordings && s.hasInputs {
		elementwise.Scan(s.input[from:to], record, s.region.Type.Size(), s.written[:])
		replay, _, _ = s.differences(from, to)
	}
	return record, replay
}
