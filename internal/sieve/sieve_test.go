package sieve_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kernlens/internal/sieve"
)

func TestItFindsWhatASearchForEachWordFinds(t *testing.T) {
	words := []string{"info:", "Kernel Name", "Kernel_Name", "nel Na", "aaaaa"}
	s := sieve.New(words)
	rapid.Check(t, func(t *rapid.T) {
		pieces := append([]string{"x", "aa", "INFO:", "kernel name", "Kernel", "\n"}, words...)
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		anyCase := rapid.IntRange(0, len(text)).Draw(t, "anyCase")
		var want []int
		for i, word := range words {
			for at := 0; at+len(word) <= len(text); at++ {
				if part := text[at : at+len(word)]; part == word || at < anyCase && strings.EqualFold(part, word) {
					want = append(want, i)
				}
			}
		}
		if got := slices.Sorted(s.Find([]byte(text), anyCase)); !slices.Equal(got, want) {
			t.Fatalf("found %v, want %v", got, want)
		}
	})
}
