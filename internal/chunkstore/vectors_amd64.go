//go:build !purego

package chunkstore

import "github.com/klauspost/cpuid/v2"

var hasAVX2 = cpuid.CPU.Supports(cpuid.AVX2)

func splitVectors(dst, src []byte) int { return inVectors(splitAVX2, src, dst) }

func joinVectors(dst, src []byte) int { return inVectors(joinAVX2, dst, src) }

// inVectors returns how many words the assembly took.
func inVectors(loop func(words, planes *byte, planeBytes, n int), words, planes []byte) int {
	const wordsPerStep = 32
	planeBytes := min(len(words), len(planes)) / planeCount
	n := planeBytes &^ (wordsPerStep - 1)
	if !hasAVX2 || n == 0 {
		return 0
	}
	loop(&words[0], &planes[0], planeBytes, n)
	return n
}
