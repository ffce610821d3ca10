package chunkstore

import "encoding/binary"

//go:generate go run ./gen -out avx2_amd64.s -stubs avx2_amd64.go -pkg chunkstore

// planeCount suits elements of 8, 4 and 2 bytes alike: each plane gets one byte of the element.
const planeCount = 8

// split gathers byte 0 of every 8-byte word, then byte 1 and so on, which
// parts the exponents of floats from their noise. Bytes past the last word stay at the end.
func split(dst, src []byte) {
	words := len(src) / planeCount
	word := splitVectors(dst, src)
	for ; word+planeCount <= words; word += planeCount {
		transpose(dst[word:], words, src[word*planeCount:], planeCount)
	}
	for i := word * planeCount; i < words*planeCount; i++ {
		dst[i%planeCount*words+i/planeCount] = src[i]
	}
	copy(dst[words*planeCount:], src[words*planeCount:])
}

// join undoes split.
func join(dst, src []byte) {
	words := len(src) / planeCount
	word := joinVectors(dst, src)
	for ; word+planeCount <= words; word += planeCount {
		transpose(dst[word*planeCount:], planeCount, src[word:], words)
	}
	for i := word * planeCount; i < words*planeCount; i++ {
		dst[i] = src[i%planeCount*words+i/planeCount]
	}
	copy(dst[words*planeCount:], src[words*planeCount:])
}

// transpose turns 8 rows of 8 bytes into columns, by exchanging ever larger squares.
func transpose(dst []byte, dstStride int, src []byte, srcStride int) {
	const bytes, pairs, halves = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff
	load := func(row int) uint64 { return binary.LittleEndian.Uint64(src[row*srcStride : row*srcStride+8]) }
	store := func(row int, v uint64) { binary.LittleEndian.PutUint64(dst[row*dstStride:row*dstStride+8], v) }
	a, b := exchange(load(0), load(1), 8, bytes)
	c, d := exchange(load(2), load(3), 8, bytes)
	a, c = exchange(a, c, 16, pairs)
	b, d = exchange(b, d, 16, pairs)
	e, f := exchange(load(4), load(5), 8, bytes)
	g, h := exchange(load(6), load(7), 8, bytes)
	e, g = exchange(e, g, 16, pairs)
	f, h = exchange(f, h, 16, pairs)
	a, e = exchange(a, e, 32, halves)
	b, f = exchange(b, f, 32, halves)
	c, g = exchange(c, g, 32, halves)
	d, h = exchange(d, h, 32, halves)
	store(0, a)
	store(1, b)
	store(2, c)
	store(3, d)
	store(4, e)
	store(5, f)
	store(6, g)
	store(7, h)
}

func exchange(upper, lower uint64, shift uint, mask uint64) (uint64, uint64) {
	swapped := (upper>>shift ^ lower) & mask
	return upper ^ swapped<<shift, lower ^ swapped
}
