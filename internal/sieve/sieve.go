// Package sieve looks for many words in one pass over a text, at about the cost of looking for three in turn.
package sieve

import (
	"bytes"
	"encoding/binary"
	"iter"
)

const (
	// MinWord is the length of the shortest word, so that every other place need be looked at.
	MinWord  = gram + 1
	gram     = 4
	hashBits = 13
)

// Sieve holds the words.
type Sieve struct {
	words      [][]byte
	taken      [1 << hashBits]bool
	candidates map[uint32][]candidate
}

// candidate is a word that has a hash at an offset.
type candidate struct{ word, offset int }

// hash is the same for either case of a letter.
func hash(text []byte) uint32 {
	return (binary.LittleEndian.Uint32(text) | 0x20202020) * 0x9e3779b1 >> (32 - hashBits)
}

// New prepares ASCII words of at least [MinWord] bytes.
func New(words []string) *Sieve {
	s := &Sieve{candidates: map[uint32][]candidate{}}
	for i, word := range words {
		s.words = append(s.words, []byte(word))
		for offset := range 2 {
			h := hash(s.words[i][offset:])
			s.taken[h], s.candidates[h] = true, append(s.candidates[h], candidate{i, offset})
		}
	}
	return s
}

// Find yields the index of a word for each place at which it occurs. In the first anyCase bytes, letter case does not matter.
func (s *Sieve) Find(text []byte, anyCase int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := s.next(text, 0); at+gram <= len(text); at = s.next(text, at+2) {
			for _, c := range s.candidates[hash(text[at:])] {
				word, start := s.words[c.word], at-c.offset
				if start < 0 || start+len(word) > len(text) {
					continue
				}
				if found := text[start : start+len(word)]; (bytes.Equal(found, word) || start < anyCase && bytes.EqualFold(found, word)) && !yield(c.word) {
					return
				}
			}
		}
	}
}

func (s *Sieve) next(text []byte, at int) int {
	for at+gram <= len(text) && !s.taken[hash(text[at:at+gram])] {
		at += 2
	}
	return at
}
