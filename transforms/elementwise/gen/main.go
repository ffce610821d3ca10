// Gen writes the AVX2 forms of the loops in plain.go.
//
// Operands are in Go's order, destination last: VSUBPD(x, y, z) is z = y - x,
// VPANDN(x, y, z) is z = x &^ y, and VPCMPGTD(x, y, z) is z = y > x.
package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"kernlens/internal/element"
)

func main() {
	ConstraintExpr("!purego")
	scan()
	for _, t := range element.All() {
		measure(t)
		if t.IsFloat() {
			judge(t)
		}
	}
	Generate()
}

// Predicates of VCMPPD.
const (
	equal        = U8(0x00)
	unordered    = U8(0x03)
	less         = U8(0x11)
	notLessEqual = U8(0x16)
)

const signBit = 1 << 63

type (
	vector      = reg.VecVirtual
	instruction = func(x, y, z Op)
)

// apply returns a new register holding op's result.
func apply(op instruction, x, y Op) vector {
	z := YMM()
	op(x, y, z)
	return z
}

// fixed adapts an instruction that avo declares with optional mask operands.
func fixed(op func(...Op)) instruction { return func(x, y, z Op) { op(x, y, z) } }

func convert(op func(...Op), x Op) vector {
	z := YMM()
	op(x, z)
	return z
}

func and(x, y Op) vector    { return apply(VPAND, x, y) }
func or(x, y Op) vector     { return apply(VPOR, x, y) }
func xor(x, y Op) vector    { return apply(VPXOR, x, y) }
func andNot(x, y Op) vector { return apply(VPANDN, x, y) }
func abs(x Op) vector       { return and(quads(signBit-1), x) }
func load(m Mem) vector     { return convert(func(o ...Op) { VMOVDQU(o[0], o[1]) }, m) }
func zero() vector          { return load(quads(0)) }

// compare returns the lanes of doubles in which "left predicate right" holds.
func compare(left Op, predicate U8, right Op) vector {
	z := YMM()
	VCMPPD(predicate, right, left, z)
	return z
}

var constants = map[uint64]Mem{}

// quads returns a constant with v in each 64-bit lane.
func quads(v uint64) Mem {
	if m, ok := constants[v]; ok {
		return m
	}
	m := GLOBL(fmt.Sprintf("lanes%016x", v), RODATA|NOPTR)
	for i := range 4 {
		DATA(8*i, U64(v))
	}
	constants[v] = m
	return m
}

func words(v uint64) Mem    { return quads(v<<32 | v) }
func doubles(v float64) Mem { return quads(math.Float64bits(v)) }

// loop runs body over the first two parameters, whose length n is a positive multiple of step.
func loop(step int, body func(first, second Mem)) {
	first, second := Load(ParamIndex(0), GP64()), Load(ParamIndex(1), GP64())
	n, at := Load(Param("n"), GP64()), GP64()
	XORQ(at, at)
	Label("loop")
	body(Mem{Base: first, Index: at, Scale: 1}, Mem{Base: second, Index: at, Scale: 1})
	ADDQ(U8(step), at)
	CMPQ(at, n)
	JB(LabelRef("loop"))
}

// fold combines the four 64-bit lanes of v into each of them.
func fold(v vector, combine instruction) reg.Register {
	for _, swap := range []U8{0b01001110, 0b10110001} {
		other := YMM()
		VPERMQ(swap, v, other)
		combine(other, v, v)
	}
	return v.AsX()
}

func integerOf(x reg.Register) reg.Register {
	r := GP64()
	VMOVQ(x, r)
	return r
}

// finish returns doubles (in XMM registers) and integers.
func finish(results ...reg.Register) {
	VZEROUPPER()
	for i, r := range results {
		Store(r, ReturnIndex(i))
	}
	RET()
}
