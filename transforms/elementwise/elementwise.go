// Package elementwise holds the inner loops of a comparison. Each has a plain
// Go form, which defines it, and an AVX2 form for whole vectors.
package elementwise

import (
	"encoding/binary"
	"math"

	"kernlens/internal/element"
)

//go:generate go run ./gen -out avx2_amd64.s -stubs avx2_amd64.go -pkg elementwise

// WordBytes is how many bytes one word of marks covers.
const WordBytes = 64

// Counts says how much two blocks differ.
type Counts struct {
	Bytes    int
	Runs     int // stretches of adjacent differing bytes
	Elements int
}

// Scan compares two blocks of whole elements of the given size. It fills marks
// with one bit per byte, set at the last byte of each element that differs.
func Scan(a, b []byte, size int, marks []uint64) Counts {
	var c Counts
	b, marks = b[:len(a)], marks[:Words(len(a))]
	lastBytes := lastByteMask(size)
	scanPlain(a, b, scanVectors(a, b, lastBytes, marks, &c), lastBytes, marks, &c)
	return c
}

// Words returns the length of the marks for n bytes.
func Words(n int) int { return (n + WordBytes - 1) / WordBytes }

func lastByteMask(size int) uint64 {
	return [...]uint64{1: 0xffffffffffffffff, 2: 0xaaaaaaaaaaaaaaaa, 4: 0x8888888888888888, 8: 0x8080808080808080}[size]
}

// Errors are the extremes over pairs that are finite and whose bits differ.
type Errors struct {
	// Low and High bound replay minus record. With no such pair, Low > High.
	Low, High float64
	// MaxRel skips a recorded 0, and is -1 with no other pair.
	MaxRel float64
	// MaxSteps is the distance in ULPs, or between integers.
	MaxSteps uint64
	// Unusual is not 0 if a differing pair of floats holds anything but normal numbers.
	Unusual uint64
}

// NoErrors returns the errors of equal blocks.
func NoErrors() Errors { return Errors{Low: math.Inf(1), High: math.Inf(-1), MaxRel: -1} }

// Any reports whether some finite pair differs.
func (e Errors) Any() bool { return e.Low <= e.High }

// MaxAbs returns the largest absolute error, or 0.
func (e Errors) MaxAbs() float64 { return max(-e.Low, e.High, 0) }

// Measure finds the errors between two blocks of a known type.
func Measure(t element.Type, record, replay []byte) Errors {
	e := NoErrors()
	replay = replay[:len(record)]
	done := measureVectors(t, record, replay, &e)
	measurePlain(t, record[done:], replay[done:], &e)
	// Which of 0 and -0 a minimum keeps depends on the order of the lanes.
	e.Low, e.High = e.Low+0, e.High+0
	return e
}

// MeasurePair is [Measure] for the bits of one pair.
func MeasurePair(t element.Type, record, replay uint64) Errors {
	bytesOf := func(bits uint64) []byte { return binary.LittleEndian.AppendUint64(nil, bits)[:t.Size()] }
	return Measure(t, bytesOf(record), bytesOf(replay))
}

// Tolerance decides whether a pair of floats passes.
type Tolerance struct {
	Rel, Abs float64
	// Strict fails any differing pair with a zero, subnormal or NaN, because
	// that is what integers and pointers look like when read as floats.
	Strict bool
}

// Covers reports whether the errors alone prove that every pair passes.
func (t Tolerance) Covers(e Errors) bool {
	return e.Unusual == 0 && (e.MaxRel < t.Rel || e.MaxAbs() <= t.Abs)
}

// Failures describes the pairs that do not pass.
type Failures struct {
	Count uint64
	// Hopeless is not 0 if some pair would fail under any tolerance.
	Hopeless uint64
	// MaxAbs is the largest absolute error among them; infinite for a pair that is not finite.
	MaxAbs float64
	// NeededAbs is the smallest Tolerance.Abs that passes the finite ones.
	NeededAbs float64
}

// Judge applies a tolerance to two blocks of a float type.
func Judge(t element.Type, tolerance Tolerance, record, replay []byte) Failures {
	var f Failures
	replay = replay[:len(record)]
	done := judgeVectors(t, tolerance, record, replay, &f)
	judgePlain(t, tolerance, record[done:], replay[done:], &f)
	return f
}
