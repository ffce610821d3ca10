// Gen writes the AVX2 forms of split and join in planes.go.
//
// Each half of 8 vectors holds 16 words. Interleaving vectors i and i+4 rotates the 7 bits of every byte's
// position left by one, so 4 rounds turn (word, plane) into (plane, word), and 3 rounds turn it back.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	planeCount  = 8
	vectorBytes = 32
	halfBytes   = vectorBytes / 2
)

type vectors [planeCount]reg.VecPhysical

// banks are named because the allocator would reach for registers that only AVX-512 has.
var banks = [2]vectors{
	{reg.Y0, reg.Y1, reg.Y2, reg.Y3, reg.Y4, reg.Y5, reg.Y6, reg.Y7},
	{reg.Y8, reg.Y9, reg.Y10, reg.Y11, reg.Y12, reg.Y13, reg.Y14, reg.Y15},
}

// places are where one step's bytes are: a vector in each plane, and the two halves of each among the words.
type places struct{ plane, low, high [planeCount]Mem }

func main() {
	ConstraintExpr("!purego")
	loop("splitAVX2", func(at places) {
		for i, row := range banks[0] {
			VMOVDQU(at.low[i], row.AsX())
			VINSERTI128(U8(1), at.high[i], row, row)
		}
		for i, row := range interleave(4) {
			VMOVDQU(row, at.plane[i])
		}
	})
	loop("joinAVX2", func(at places) {
		for i, row := range banks[0] {
			VMOVDQU(at.plane[i], row)
		}
		for i, row := range interleave(3) {
			VMOVDQU(row.AsX(), at.low[i])
			VEXTRACTI128(U8(1), row, at.high[i])
		}
	})
	Generate()
}

// loop writes a function that does step for n words, a positive multiple of vectorBytes.
func loop(name string, step func(places)) {
	TEXT(name, NOSPLIT, "func(words, planes *byte, planeBytes, n int)")
	Pragma("noescape")
	words, planeBytes, n := Load(Param("words"), GP64()), Load(Param("planeBytes"), GP64()), Load(Param("n"), GP64())
	plane, word := Load(Param("planes"), GP64()), GP64()
	var at places
	for i := range planeCount {
		if i > 0 {
			next := GP64()
			LEAQ(Mem{Base: plane, Index: planeBytes, Scale: 1}, next)
			plane = next
		}
		at.plane[i] = Mem{Base: plane, Index: word, Scale: 1}
		at.low[i] = Mem{Base: words, Index: word, Scale: planeCount, Disp: i * halfBytes}
		at.high[i] = at.low[i].Offset(planeCount * halfBytes)
	}
	XORQ(word, word)
	Label("step")
	step(at)
	ADDQ(U8(vectorBytes), word)
	CMPQ(word, n)
	JLT(LabelRef("step"))
	VZEROUPPER()
	RET()
}

// interleave starts from the first bank, and returns the one that it ends in.
func interleave(rounds int) vectors {
	rows, next := banks[0], banks[1]
	for range rounds {
		for i := range planeCount / 2 {
			VPUNPCKLBW(rows[i+planeCount/2], rows[i], next[2*i])
			VPUNPCKHBW(rows[i+planeCount/2], rows[i], next[2*i+1])
		}
		rows, next = next, rows
	}
	return rows
}
