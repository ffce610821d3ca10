package main

import (
	"math"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"kernlens/internal/element"
)

// prefetchDistance is one block ahead: this loop is bound by arithmetic, so
// it fetches what the next scan, which is bound by memory, will need.
const prefetchDistance = 16384

// extremes accumulates Errors. Types of up to 32 bits are classified eight at
// a time and wider ones four at a time; arithmetic is always on doubles.
type extremes struct {
	low, high, maxRel, maxSteps, unusual vector
}

func measure(t element.Type) {
	TEXT("measure"+strings.ToUpper(t.String()), NOSPLIT,
		"func(record, replay *byte, n int) (low, high, maxRel float64, maxSteps, unusual uint64)")
	Pragma("noescape")
	e := extremes{load(doubles(math.Inf(1))), load(doubles(math.Inf(-1))), load(doubles(-1)), zero(), zero()}
	wide := t.Size() == 8
	if wide {
		e.maxSteps = load(quads(signBit))
	}
	var near nearPairs
	if !wide && t.IsFloat() {
		near = newNearPairs()
	}
	loop(min(32, 8*t.Size()), func(record, replay Mem) {
		PREFETCHT0(record.Offset(prefetchDistance))
		PREFETCHT0(replay.Offset(prefetchDistance))
		switch {
		case wide && t.IsFloat():
			e.wideFloats(load(record), load(replay))
		case wide:
			e.wideIntegers(t, load(record), load(replay))
		case t.IsFloat():
			near.takeOr(t, e, record, replay, func() { e.narrowFloats(t, record, replay) })
		default:
			e.narrowIntegers(t, record, replay)
		}
	})
	if !wide && t.IsFloat() {
		near.mergeInto(e)
	}
	steps := e.maxSteps
	if !wide {
		VPMAXUD(apply(fixed(VPSLLQ), U8(32), steps), steps, steps)
		shift := 32
		if t.IsFloat() {
			shift = 64 - 8*t.Size()
		}
		steps = xor(quads(signBit), apply(fixed(VPSRLQ), U8(shift), steps))
	}
	fold(steps, maxSigned)
	finish(fold(e.low, fixed(VMINPD)), fold(e.high, fixed(VMAXPD)), fold(e.maxRel, fixed(VMAXPD)),
		integerOf(xor(quads(signBit), steps).AsX()), integerOf(fold(e.unusual, VPOR)))
}

// add takes in four errors. Lanes to be left out hold NaN, which VMINPD and
// VMAXPD ignore in their middle operand.
func (e extremes) add(signedError, recorded vector) {
	VMINPD(e.low, signedError, e.low)
	VMAXPD(e.high, signedError, e.high)
	relative := abs(apply(fixed(VDIVPD), recorded, signedError))
	VMAXPD(e.maxRel, or(compare(recorded, equal, quads(0)), relative), e.maxRel)
}

// classify notes unusual pairs and returns the lanes that are not differing and finite.
func (e extremes) classify(same, notFinite, tiny vector) (skipped vector) {
	VPOR(andNot(or(notFinite, tiny), same), e.unusual, e.unusual)
	return or(same, notFinite)
}

func (e extremes) narrowFloats(t element.Type, record, replay Mem) {
	shift := 32 - 8*t.Size()
	a, b := topAligned(t, record), topAligned(t, replay)
	magnitudeA, magnitudeB := and(words(math.MaxInt32), a), and(words(math.MaxInt32), b)
	greater := fixed(VPCMPGTD)
	notFinite := apply(greater, words(t.InfinityBits()<<shift-1), apply(fixed(VPMAXSD), magnitudeA, magnitudeB))
	tiny := apply(greater, apply(fixed(VPMINSD), magnitudeA, magnitudeB), load(words(t.MinNormalBits()<<shift)))
	skipped := e.classify(apply(fixed(VPCMPEQD), a, b), notFinite, tiny)
	steps := narrowDistance(apply(VPSIGND, a, magnitudeA), apply(VPSIGND, b, magnitudeB))
	VPMAXUD(andNot(steps, notFinite), e.maxSteps, e.maxSteps)
	eachHalf(VCVTPS2PD, singles(t, a, record), or(skipped, singles(t, b, replay)), func(recorded, replayed vector) {
		e.add(apply(fixed(VSUBPD), recorded, replayed), recorded)
	})
}

// topAligned loads eight floats with their sign in bit 31.
func topAligned(t element.Type, m Mem) vector {
	if t == element.F32 {
		return load(m)
	}
	return apply(fixed(VPSLLD), U8(16), convert(VPMOVZXWD, m))
}

// singles returns the values of eight floats, given their top-aligned bits and their place.
func singles(t element.Type, bits vector, m Mem) vector {
	if t == element.F16 {
		return convert(VCVTPH2PS, m)
	}
	return bits
}

func (e extremes) narrowIntegers(t element.Type, record, replay Mem) {
	a, b := signed32(t, record), signed32(t, replay)
	VPMAXUD(narrowDistance(a, b), e.maxSteps, e.maxSteps)
	eachHalf(VCVTDQ2PD, a, b, func(recorded, replayed vector) {
		signedError := or(compare(recorded, equal, replayed), apply(fixed(VSUBPD), recorded, replayed))
		if t == element.U32 {
			recorded = apply(fixed(VADDPD), doubles(1<<31), recorded)
		}
		e.add(signedError, recorded)
	})
}

// signed32 loads eight integers as int32s; a u32 comes out 2^31 too low.
func signed32(t element.Type, m Mem) vector {
	switch t {
	case element.I8:
		return convert(VPMOVSXBD, m)
	case element.U8:
		return convert(VPMOVZXBD, m)
	case element.I16:
		return convert(VPMOVSXWD, m)
	case element.U16:
		return convert(VPMOVZXWD, m)
	case element.U32:
		return xor(words(1<<31), load(m))
	default:
		return load(m)
	}
}

func narrowDistance(a, b vector) vector {
	return apply(fixed(VPSUBD), apply(fixed(VPMINSD), a, b), apply(fixed(VPMAXSD), a, b))
}

func eachHalf(toDoubles func(...Op), a, b vector, use func(a, b vector)) {
	use(convert(toDoubles, a.AsX()), convert(toDoubles, b.AsX()))
	upperA, upperB := XMM(), XMM()
	VEXTRACTI128(U8(1), a, upperA)
	VEXTRACTI128(U8(1), b, upperB)
	use(convert(toDoubles, upperA), convert(toDoubles, upperB))
}

func (e extremes) wideFloats(a, b vector) {
	magnitudeA, magnitudeB := abs(a), abs(b)
	largest, minNormal := doubles(math.MaxFloat64), quads(element.F64.MinNormalBits())
	notFinite := or(compare(magnitudeA, notLessEqual, largest), compare(magnitudeB, notLessEqual, largest))
	tiny := or(compare(magnitudeA, less, minNormal), compare(magnitudeB, less, minNormal))
	skipped := e.classify(apply(fixed(VPCMPEQQ), a, b), notFinite, tiny)
	steps, _ := wideDistance(negateIf(negative(a), magnitudeA), negateIf(negative(b), magnitudeB))
	e.addWideSteps(andNot(steps, notFinite))
	e.add(or(skipped, apply(fixed(VSUBPD), a, b)), a)
}

func (e extremes) wideIntegers(t element.Type, a, b vector) {
	magnitude := a
	if t.IsSigned() {
		magnitude = negateIf(negative(a), a)
	} else {
		a, b = xor(quads(signBit), a), xor(quads(signBit), b)
	}
	steps, fell := wideDistance(a, b)
	e.addWideSteps(steps)
	signedError := or(and(quads(signBit), fell), unsignedToDouble(steps))
	e.add(or(apply(fixed(VPCMPEQQ), a, b), signedError), unsignedToDouble(magnitude))
}

// addWideSteps keeps maxSteps with its top bit flipped, as AVX2 compares only signed 64-bit lanes.
func (e extremes) addWideSteps(steps vector) {
	maxSigned(xor(quads(signBit), steps), e.maxSteps, e.maxSteps)
}

func maxSigned(x, y, z Op) { VBLENDVPD(apply(fixed(VPCMPGTQ), y, x), x, y, z) }

func negative(x vector) vector { return apply(fixed(VPCMPGTQ), x, zero()) }

func negateIf(mask, x vector) vector { return apply(fixed(VPSUBQ), mask, xor(mask, x)) }

func wideDistance(a, b vector) (distance, fell vector) {
	fell = apply(fixed(VPCMPGTQ), b, a)
	return negateIf(fell, apply(fixed(VPSUBQ), a, b)), fell
}

// unsignedToDouble plants each half in the fraction of a power of two, so that only the last sum rounds.
func unsignedToDouble(x vector) vector {
	upper := or(doubles(0x1p84), apply(fixed(VPSRLQ), U8(32), x))
	lower := YMM()
	VPBLENDD(U8(0b10101010), doubles(0x1p52), x, lower)
	return apply(fixed(VADDPD), lower, apply(fixed(VSUBPD), doubles(0x1p84+0x1p52), upper))
}
