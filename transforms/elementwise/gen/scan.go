package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func scan() {
	TEXT("scanAVX2", NOSPLIT, "func(a, b *byte, n int, lastBytes uint64, marks *uint64) (bytes, runs, elements int)")
	Pragma("noescape")
	lastBytes, marks := Load(Param("lastBytes"), GP64()), Load(Param("marks"), GP64())
	bytes, runs, elements, carry := GP64(), GP64(), GP64(), GP64()
	for _, r := range []reg.Register{bytes, runs, elements, carry} {
		XORQ(r, r)
	}
	count := func(bits, total reg.Register) {
		n := GP64()
		POPCNTQ(bits, n)
		ADDQ(n, total)
	}
	loop(64, func(a, b Mem) {
		differs, upper := GP64(), GP64()
		VPMOVMSKB(apply(fixed(VPCMPEQB), b, load(a)), differs.As32())
		VPMOVMSKB(apply(fixed(VPCMPEQB), b.Offset(32), load(a.Offset(32))), upper.As32())
		SHLQ(U8(32), upper)
		ORQ(upper, differs)
		NOTQ(differs)
		count(differs, bytes)

		starts := GP64()
		LEAQ(Mem{Base: carry, Index: differs, Scale: 2}, starts)
		ANDNQ(differs, starts, starts)
		count(starts, runs)
		MOVQ(differs, carry)
		SHRQ(U8(63), carry)

		Comment("Adding ^lastBytes is subtracting lastBytes and 1.")
		marked := GP64()
		ANDNQ(differs, lastBytes, marked)
		SUBQ(lastBytes, marked)
		DECQ(marked)
		ORQ(differs, marked)
		ANDQ(lastBytes, marked)
		MOVQ(marked, Mem{Base: marks})
		ADDQ(U8(8), marks)
		count(marked, elements)
	})
	finish(bytes, runs, elements)
}
