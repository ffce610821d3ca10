package compare

import (
	"math"
	"slices"

	"kernlens/transforms/elementwise"
)

// Tally counts where two snapshots differ. First and Last are byte offsets, valid if Bytes > 0.
type Tally struct {
	Bytes, Runs, Elements int64
	First, Last           int64
}

// Extend adds a tally of later bytes.
func (t *Tally) Extend(next Tally) {
	switch {
	case next.Bytes == 0:
		return
	case t.Bytes == 0:
		t.First = next.First
	case t.Last+1 == next.First:
		t.Runs--
	}
	t.Bytes += next.Bytes
	t.Runs += next.Runs
	t.Elements += next.Elements
	t.Last = next.Last
}

// Result is what a comparison found in one region.
type Result struct {
	Written         Tally // input against record
	Differing       Tally // record against replay
	InputsDiffering Tally // input against the second recording's input
	IgnoredBytes    int64 // differing, but changed by neither of two recordings

	// Of the differing elements: those that only the recording changed, and only the replay.
	Missed, Stray int64

	Failing   int64
	Hopeless  bool    // no tolerance would pass them all
	NeededAbs float64 // else this absolute tolerance would

	// WrittenSlices has a bit for each slice with a written element.
	WrittenSlices uint64
	// Spread is nil if nothing differs.
	Spread *Spread

	// Low and High bound the signed errors, if MaxAbs was found.
	Low, High float64
	Leaders
}

// extend adds the result of later bytes of the same region.
func (r *Result) extend(next *Result, worst int) {
	r.Written.Extend(next.Written)
	r.Differing.Extend(next.Differing)
	r.InputsDiffering.Extend(next.InputsDiffering)
	r.IgnoredBytes += next.IgnoredBytes
	r.Missed += next.Missed
	r.Stray += next.Stray
	r.Failing += next.Failing
	r.Hopeless = r.Hopeless || next.Hopeless
	r.NeededAbs = max(r.NeededAbs, next.NeededAbs)
	r.WrittenSlices |= next.WrittenSlices
	if r.Spread == nil {
		r.Spread = next.Spread
	} else if next.Spread != nil {
		r.Spread.extend(next.Spread)
	}
	if next.MaxAbs.Found {
		r.widen(next.Low, next.High)
	}
	r.MaxAbs.offer(next.MaxAbs)
	r.MaxRel.offer(next.MaxRel)
	r.MaxSteps.offer(next.MaxSteps)
	for _, w := range next.Worst {
		r.offerWorst(w, worst)
	}
}

// widen takes in a range of errors. It comes before that range is offered to MaxAbs.
func (r *Result) widen(low, high float64) {
	if !r.MaxAbs.Found {
		r.Low, r.High = low, high
	}
	r.Low, r.High = min(r.Low, low), max(r.High, high)
}

// Peak is the largest value of a measure, at the lowest offset that has it.
type Peak struct {
	Found  bool
	Offset int64
	// Value is an integer or the bits of a non-negative float, which order alike.
	Value uint64
}

func (p *Peak) offer(later Peak) {
	if later.Found && (!p.Found || later.Value > p.Value) {
		*p = later
	}
}

// Element is one of the worst differing elements.
type Element struct {
	Offset   int64
	Fails    bool
	absError uint64 // as in Peak.Value
	// The bits of the element in each snapshot.
	Input, Record, Replay uint64
	HasInput              bool
}

// Leaders are the places with the largest errors. During a scan they are
// blocks, which are narrowed to elements only if they are still ahead at the end.
type Leaders struct {
	// MaxAbs holds a float for float types and an exact integer for the others.
	MaxAbs, MaxRel, MaxSteps Peak
	Worst                    []Element
}

// score is what a block or an element competes with.
type score struct {
	elementwise.Errors
	elementwise.Failures
	isFloat bool
}

func (l *Leaders) offer(offset int64, s *score, worst int) {
	absError, worstError := s.MaxSteps, s.MaxSteps
	if s.isFloat {
		absError = math.Float64bits(s.Errors.MaxAbs())
		if worstError = absError; s.Count > 0 {
			worstError = math.Float64bits(s.Failures.MaxAbs)
		}
	}
	l.MaxAbs.offer(Peak{s.Any(), offset, absError})
	l.MaxRel.offer(Peak{s.MaxRel >= 0, offset, math.Float64bits(s.MaxRel)})
	l.MaxSteps.offer(Peak{s.Any() && s.isFloat, offset, s.MaxSteps})
	l.offerWorst(Element{Offset: offset, Fails: s.Count > 0 || !s.isFloat, absError: worstError}, worst)
}

func (l *Leaders) offerWorst(later Element, keep int) {
	at := len(l.Worst)
	for at > 0 && later.worseThan(l.Worst[at-1]) {
		at--
	}
	if at < keep {
		l.Worst = slices.Insert(l.Worst[:min(len(l.Worst), keep-1)], at, later)
	}
}

func (e Element) worseThan(other Element) bool {
	if e.Fails != other.Fails {
		return e.Fails
	}
	return e.absError > other.absError
}

// offsets appends the leaders' distinct places, in order.
func (l *Leaders) offsets(to []int64) []int64 {
	for _, p := range [...]Peak{l.MaxAbs, l.MaxRel, l.MaxSteps} {
		if p.Found {
			to = append(to, p.Offset)
		}
	}
	for _, w := range l.Worst {
		to = append(to, w.Offset)
	}
	slices.Sort(to)
	return slices.Compact(to)
}
