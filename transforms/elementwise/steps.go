package elementwise

import "kernlens/internal/element"

// Steps returns the distance between two elements in ULPs, or between two
// integers. There is none to a NaN or an infinity.
func Steps(t element.Type, record, replay uint64) (steps uint64, finite bool) {
	if magnitude := t.SignBit() - 1; t.IsFloat() && max(record&magnitude, replay&magnitude) >= t.InfinityBits() {
		return 0, false
	}
	from, to := position(t, record), position(t, replay)
	return max(from, to) - min(from, to), true
}
