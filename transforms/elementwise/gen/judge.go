package main

import (
	"math"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"kernlens/internal/element"
)

func judge(t element.Type) {
	TEXT("judge"+strings.ToUpper(t.String()), NOSPLIT,
		"func(record, replay *byte, n int, rel, abs float64, strict uint64) (count, hopeless uint64, maxAbs, neededAbs float64)")
	Pragma("noescape")
	rtol, atol, strict := broadcast("rel"), broadcast("abs"), broadcast("strict")
	tinyBelow := and(doubles(t.Float(t.MinNormalBits())), strict)
	infinity := doubles(math.Inf(1))
	count, anyHopeless, maxAbs, neededAbs := zero(), zero(), zero(), zero()
	loop(4*t.Size(), func(record, replay Mem) {
		same := apply(fixed(VPCMPEQQ), fourBitPatterns(t, record), fourBitPatterns(t, replay))
		a, b := fourDoubles(t, record), fourDoubles(t, replay)
		absError := abs(apply(fixed(VSUBPD), a, b))
		a, b = abs(a), abs(b)
		finite := and(compare(a, less, infinity), compare(b, less, infinity))
		excused := andNot(and(compare(a, unordered, a), compare(b, unordered, b)), strict)
		tiny := or(compare(a, less, tinyBelow), compare(b, less, tinyBelow))
		hopeless := xor(quads(math.MaxUint64), or(same, or(excused, andNot(finite, tiny))))
		VPOR(hopeless, anyHopeless, anyHopeless)

		excess := apply(fixed(VSUBPD), apply(fixed(VMULPD), rtol, a), absError)
		over := and(finite, compare(excess, notLessEqual, atol))
		VMAXPD(neededAbs, and(over, excess), neededAbs)

		fails := or(hopeless, over)
		VPSUBQ(fails, count, count)
		Comment("The minimum turns the NaN of a pair that is not finite into infinity.")
		VMAXPD(maxAbs, and(fails, apply(fixed(VMINPD), infinity, absError)), maxAbs)
	})
	finish(integerOf(fold(count, fixed(VPADDQ))), integerOf(fold(anyHopeless, VPOR)),
		fold(maxAbs, fixed(VMAXPD)), fold(neededAbs, fixed(VMAXPD)))
}

func broadcast(parameter string) vector {
	slot, err := Param(parameter).Resolve()
	if err != nil {
		panic(err)
	}
	return convert(VBROADCASTSD, slot.Addr)
}

// fourBitPatterns keeps signalling NaNs apart from the quiet ones that conversion makes of them.
func fourBitPatterns(t element.Type, m Mem) vector {
	switch t.Size() {
	case 2:
		return convert(VPMOVZXWQ, m)
	case 4:
		return convert(VPMOVZXDQ, m)
	}
	return load(m)
}

func fourDoubles(t element.Type, m Mem) vector {
	four := XMM()
	switch t {
	case element.F16:
		VCVTPH2PS(m, four)
	case element.BF16:
		VPMOVZXWD(m, four)
		VPSLLD(U8(16), four, four)
	case element.F32:
		return convert(VCVTPS2PD, m)
	default:
		return load(m)
	}
	return convert(VCVTPS2PD, four)
}
