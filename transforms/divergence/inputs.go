package divergence

import (
	"slices"
	"strings"

	"kernlens/internal/element"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/layout"
)

// compareInputs says whether two recordings of a kernel started alike.
func (c *comparison) compareInputs(base, other *recording) {
	var data, structs []string
	var differingBytes, ignoredBytes int64
	for i := range c.results {
		b, r := &c.buffers[i], &c.results[i]
		differingBytes, ignoredBytes = differingBytes+r.InputsDiffering.Bytes, ignoredBytes+r.IgnoredBytes
		switch {
		case r.InputsDiffering.Bytes == 0 || c.isFreed(b):
		// Addresses and padding differ between any two runs.
		case b.Type == element.Unknown && b.DeclaredType != "":
			structs = append(structs, b.Name)
		default:
			data = append(data, b.Name)
		}
	}
	if base.input.Len() != other.input.Len() {
		data = append(data, "the snapshots' lengths")
	}
	if was, is := base.Descriptor.LoopTripCount, other.Descriptor.LoopTripCount; was.Valid && is.Valid && was != is {
		data = append(data, "the loop's trip count")
	}
	data = slices.Concat(slices.Compact(data), changedArguments(base, other), changedGlobals(base, other))
	row := &c.row
	row.InputsMatch = table.If(len(data) > 0 || len(structs) == 0, len(data) == 0)
	row.InputDifferences = strings.Join(append(data, structs...), ", ")
	row.InputDifferingBytes, row.IgnoredBytes = table.Some(differingBytes), table.Some(ignoredBytes)
}

// changedArguments lists the by-value arguments that both recordings hold, and that differ.
func changedArguments(base, other *recording) (changed []string) {
	arguments, others := layout.Arguments(base.Descriptor, base.Variables), layout.Arguments(other.Descriptor, other.Variables)
	// Without names, places agree only if dyn_ptr is in the same one.
	samePlaces := len(arguments) == len(others) && base.Descriptor.Layout == other.Descriptor.Layout
	for i, a := range arguments {
		at := slices.IndexFunc(others, func(o layout.Argument) bool { return o.Parameter.Name == a.Parameter.Name })
		differs := false
		if a.Parameter.Name != "" && at >= 0 {
			was, is := valueText(a), valueText(others[at])
			differs = was != "" && is != "" && was != is
		} else if samePlaces && a.Word.Valid && others[i].Word.Valid {
			differs = a.Word != others[i].Word && !looksLikeAddress(a.Word.V)
		}
		if differs {
			changed = append(changed, "argument "+a.Name())
		}
	}
	return changed
}

// looksLikeAddress is true above any 32-bit value and below all but the tiniest doubles.
func looksLikeAddress(word uint64) bool { return word >= 1<<32 && word < 1<<57 }

func changedGlobals(base, other *recording) (changed []string) {
	hashes := make(map[string]uint64, len(other.Globals))
	for _, g := range other.Globals {
		hashes[g.Name] = g.XXH3
	}
	for _, g := range base.Globals {
		if hash, ok := hashes[g.Name]; ok && hash != g.XXH3 {
			changed = append(changed, "global "+g.Name)
		}
	}
	return changed
}

// isFreed reports whether bytes lie outside every buffer that a log shows to be live.
func (c *comparison) isFreed(b *layout.Buffer) bool {
	return b.Name == schema.Outside && slices.ContainsFunc(c.buffers, func(b layout.Buffer) bool { return b.ExtentFrom == schema.FromLog })
}
