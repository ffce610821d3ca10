package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"kernlens/internal/element"
)

// nearPairs is the short way through rounding noise in narrow floats. A pair
// whose relative error is below both a quarter and the largest so far is
// finite, subtracts exactly in single precision, and needs no division.
type nearPairs struct {
	low, high, limit vector
}

func single(v float64) Mem { return words(uint64(math.Float32bits(float32(v)))) }

func newNearPairs() nearPairs {
	return nearPairs{load(single(math.Inf(1))), load(single(math.Inf(-1))), zero()}
}

// takeOr takes in eight pairs if all are near or equal, and else runs the general code.
func (n nearPairs) takeOr(t element.Type, e extremes, record, replay Mem, general func()) {
	a, b := topAligned(t, record), topAligned(t, replay)
	same := apply(fixed(VPCMPEQD), a, b)
	recorded := singles(t, a, record)
	signedError := apply(fixed(VSUBPS), recorded, singles(t, b, replay))
	magnitude, near, normal := and(words(math.MaxInt32), recorded), YMM(), YMM()
	VCMPPS(less, apply(fixed(VMULPS), n.limit, magnitude), and(words(math.MaxInt32), signedError), near)
	VPCMPGTD(single(2*t.Float(t.MinNormalBits())), magnitude, normal)
	VPTEST(quads(math.MaxUint64), or(same, and(near, normal)))
	JCS(LabelRef("near"))

	general()
	largest := apply(fixed(VMINPD), doubles(0.25), e.maxRel)
	fold(largest, fixed(VMAXPD))
	Comment("The factor keeps the limit from rounding up.")
	limit := XMM()
	VCVTPD2PSY(apply(fixed(VMULPD), doubles(1-0x1p-20), largest), limit)
	VBROADCASTSS(limit, n.limit)
	JMP(LabelRef("taken"))

	Label("near")
	VPMAXUD(convert(VPABSD, apply(fixed(VPSUBD), a, b)), e.maxSteps, e.maxSteps)
	differing := or(same, signedError)
	VMINPS(n.low, differing, n.low)
	VMAXPS(n.high, differing, n.high)
	Label("taken")
}

func (n nearPairs) mergeInto(e extremes) {
	eachHalf(VCVTPS2PD, n.low, n.high, func(low, high vector) {
		VMINPD(low, e.low, e.low)
		VMAXPD(high, e.high, e.high)
	})
}
