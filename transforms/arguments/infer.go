package arguments

import (
	"encoding/binary"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
)

// infer finds dead arguments' sizes in a binary's kernel_signatures, which has no
// names. A kernel takes the sizes of the rows that fit its mask and its SPIR-V, if all such rows agree.
func infer(sightings []*sighting, rows []schema.SignatureRow) {
	if len(rows) == 0 {
		return
	}
	closures := splitClosures(rows)
	indexes := map[bool]index{} // by whether the kernels are ESIMD
	matches, claims, allExplained := map[*sighting]*shape{}, map[*shape]map[string]bool{}, true
	for _, s := range sightings {
		if s.Mask == "" {
			continue
		}
		if indexes[s.IsESIMD] == nil {
			indexes[s.IsESIMD] = newIndex(closures, s.IsESIMD)
		}
		match, fitting := indexes[s.IsESIMD].match(s)
		if allExplained = allExplained && fitting > 0; fitting != 1 {
			continue
		}
		if matches[s] = match; claims[match] == nil {
			claims[match] = map[string]bool{}
		}
		claims[match][s.Kernel] = true
	}
	// A kernel whose own rows are gone could fit another's. That shows as more kernels than
	// closures of a shape. With only a count to go by, it is also feared if any kernel has no rows.
	for s, match := range matches {
		if len(claims[match]) <= match.closures && (allExplained || len(s.Sizes) > 0) {
			s.inferred = &match.sighting
		}
	}
}

// splitClosures returns every run of rows that could be one kernel's. A row at offset 0 starts a
// kernel, though a buffer of constants, or a neighbour of an empty class, may as well continue one.
func splitClosures(rows []schema.SignatureRow) (closures [][]schema.SignatureRow) {
	const maxOpen = 8
	var starts []int
	for i, row := range rows {
		if row.First || row.Offset == 0 {
			for _, start := range starts {
				closures = append(closures, rows[start:i])
			}
			if row.First || !mayContinue(rows[i-1], row) {
				starts = starts[:0]
			}
			starts = append(starts[max(0, len(starts)-maxOpen):], i)
		}
	}
	for _, start := range starts {
		closures = append(closures, rows[start:])
	}
	return closures
}

func mayContinue(previous, row schema.SignatureRow) bool {
	mayBeEmptyClass := func(r schema.SignatureRow) bool {
		return syclabi.Kind(r.Kind) == syclabi.PlainData && r.Info == 1 && r.Offset == 0
	}
	return syclabi.Kind(row.Kind) == syclabi.ConstantsBuffer || mayBeEmptyClass(previous) || mayBeEmptyClass(row)
}

// shape is a list of argument sizes that some closures have.
type shape struct {
	sighting
	closures int
}

// feature is something that a shape of so many arguments has: a size at a place or, at the place -1, nothing more.
type feature struct {
	arguments, place int
	bytes            int64
}

// index lists the shapes by feature, so that a kernel is tried only against those with its rarest one.
type index map[feature][]*shape

func newIndex(closures [][]schema.SignatureRow, isESIMD bool) index {
	x, bySizes := index{}, map[string]*shape{}
	var arguments []syclabi.Argument
	var key []byte
	for _, rows := range closures {
		known := true
		arguments, key = arguments[:0], key[:0]
		for i := 0; known && i < len(rows); i++ {
			arguments, known = syclabi.Expand(arguments, syclabi.Kind(rows[i].Kind), rows[i].Info, isESIMD)
		}
		if !known {
			continue
		}
		for _, a := range arguments {
			key = binary.AppendVarint(key, a.Bytes)
		}
		if bySizes[string(key)] == nil {
			bySizes[string(key)] = x.add(arguments)
		}
		s := bySizes[string(key)]
		s.closures++
		// Closures of one shape can still be made of different things.
		if !slices.EqualFunc(s.declarations, arguments, func(d schema.Declaration, a syclabi.Argument) bool { return d == a.Declaration }) {
			s.declarations = nil
		}
	}
	return x
}

func (x index) add(arguments []syclabi.Argument) *shape {
	s := &shape{sighting: sighting{Sighting: schema.Sighting{SizesFrom: schema.FromSignatures, Sizes: syclabi.Sizes(arguments)}}}
	if slices.ContainsFunc(arguments, func(a syclabi.Argument) bool { return a.Declaration != schema.Declaration{} }) {
		s.declarations = make([]schema.Declaration, len(arguments))
		for i, a := range arguments {
			s.declarations[i] = a.Declaration
		}
	}
	list := func(f feature) { x[f] = append(x[f], s) }
	list(feature{len(arguments), -1, 0})
	for i, a := range arguments {
		list(feature{len(arguments), i, a.Bytes})
	}
	return s
}

// match counts the shapes that fit a kernel, up to two, and returns one of them.
func (x index) match(s *sighting) (match *shape, fitting int) {
	candidates, live := x[feature{len(s.Mask), -1, 0}], s.Sizes
	for i := 0; i < len(s.Mask) && len(live) > 0; i++ {
		if s.Mask[i] == schema.DeadMark {
			continue
		}
		if rarer := x[feature{len(s.Mask), i, live[0]}]; len(rarer) < len(candidates) {
			candidates = rarer
		}
		live = live[1:]
	}
	for _, candidate := range candidates {
		if s.SizesFrom != "" && !leaves(s.Mask, candidate.Sizes, s.Sizes) {
			continue
		}
		if match, fitting = candidate, fitting+1; fitting > 1 {
			break
		}
	}
	return match, fitting
}
