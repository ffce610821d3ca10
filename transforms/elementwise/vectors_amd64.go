//go:build !purego

package elementwise

import (
	"math"

	"github.com/klauspost/cpuid/v2"

	"kernlens/internal/element"
)

var hasAVX2 = cpuid.CPU.Supports(cpuid.AVX2, cpuid.F16C, cpuid.BMI1, cpuid.POPCNT)

// wholeVectors returns how many of n bytes the assembly takes, in steps of a power of two.
func wholeVectors(n, step int) int {
	if !hasAVX2 {
		return 0
	}
	return n &^ (step - 1)
}

func scanVectors(a, b []byte, lastBytes uint64, marks []uint64, c *Counts) int {
	n := wholeVectors(len(a), WordBytes)
	if n > 0 {
		c.Bytes, c.Runs, c.Elements = scanAVX2(&a[0], &b[0], n, lastBytes, &marks[0])
	}
	return n
}

type measureKernel func(record, replay *byte, n int) (low, high, maxRel float64, maxSteps, unusual uint64)

var measureKernels = [...]measureKernel{
	element.I8: measureI8, element.I16: measureI16, element.I32: measureI32, element.I64: measureI64,
	element.U8: measureU8, element.U16: measureU16, element.U32: measureU32, element.U64: measureU64,
	element.F16: measureF16, element.BF16: measureBF16, element.F32: measureF32, element.F64: measureF64,
}

func measureVectors(t element.Type, record, replay []byte, e *Errors) int {
	n := wholeVectors(len(record), 32)
	if n > 0 {
		e.Low, e.High, e.MaxRel, e.MaxSteps, e.Unusual = measureKernels[t](&record[0], &replay[0], n)
		e.Unusual = min(e.Unusual, 1)
	}
	return n
}

type judgeKernel func(record, replay *byte, n int, rel, abs float64, strict uint64) (count, hopeless uint64, maxAbs, neededAbs float64)

var judgeKernels = [...]judgeKernel{
	element.F16: judgeF16, element.BF16: judgeBF16, element.F32: judgeF32, element.F64: judgeF64,
}

func judgeVectors(t element.Type, tolerance Tolerance, record, replay []byte, f *Failures) int {
	n := wholeVectors(len(record), 32)
	if n == 0 {
		return 0
	}
	var strict uint64
	if tolerance.Strict {
		strict = math.MaxUint64
	}
	f.Count, f.Hopeless, f.MaxAbs, f.NeededAbs = judgeKernels[t](&record[0], &replay[0], n, tolerance.Rel, tolerance.Abs, strict)
	f.Hopeless = min(f.Hopeless, 1)
	return n
}
