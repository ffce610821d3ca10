package divergence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/layout"
	"kernlens/transforms/pairing"
)

// Recordings appends the rows of a comparison between two recordings of a
// kernel, in which the second one's output stands for the replay.
func (a Analyzer) Recordings(ctx context.Context, pair pairing.Pair, baseFiles, newFiles Files, rows *Rows) error {
	if pair.Base == nil {
		baseFiles = newFiles
	}
	base := a.load(cmp.Or(pair.Base, pair.New), baseFiles)
	rows.describe(base)
	if pair.Problem != "" {
		c := base.newComparison("")
		c.refuse(errors.New(cmp.Or(base.Problem, pair.Problem)))
		return a.conclude(ctx, c, rows)
	}
	// Settings name the kernel as the report does, by the base's line.
	other := &recording{Instance: pair.New, files: newFiles, settings: base.settings}
	other.problem = other.open()
	c := base.newComparison(other.Place.Source(other.Files.Record))
	if err := base.usable(); err != nil {
		c.refuse(fmt.Errorf("in the first recording, %w", err))
	}
	if err := other.usable(); err != nil {
		c.refuse(fmt.Errorf("in the second recording, %w", err))
	}
	if c.refused() {
		return a.conclude(ctx, c, rows)
	}
	if base.record.Len() != other.record.Len() {
		c.refuse(unequalLengths(base.record, other.record))
	}
	c.refuse(conflict(base.buffers, other.buffers))
	if certainty(other.buffers) > certainty(base.buffers) {
		c.buffers = other.buffers
	}
	c.snapshots.ReplayInput, c.snapshots.Replay = other.input, other.record
	other.watchedBy(c)
	c.crossCheck = func() error {
		c.compareInputs(base, other)
		return nil
	}
	return a.conclude(ctx, c, rows)
}

// conflict finds a buffer that the two recordings place or type differently,
// which would make equal offsets different things.
func conflict(base, other []layout.Buffer) error {
	for len(base) > 0 && len(other) > 0 {
		b, o := &base[0], &other[0]
		sameStart := b.Offset == o.Offset
		if b.ExtentFrom == schema.FromLog && o.ExtentFrom == schema.FromLog && (!sameStart || b.Bytes != o.Bytes) {
			return fmt.Errorf("the recordings lay out memory differently: %s has %d bytes at offset %d in the first, "+
				"where %s has %d at %d in the second", b.Name, b.Bytes, b.Offset, o.Name, o.Bytes, o.Offset)
		}
		if sameStart && b.TypeFrom != "" && o.TypeFrom != "" && b.Type != o.Type {
			return fmt.Errorf("%s holds %s in the first recording and %s in the second", b.Name, b.Type, o.Type)
		}
		if b.End() <= o.End() {
			base = base[1:]
		}
		if o.End() <= b.End() {
			other = other[1:]
		}
	}
	return nil
}

// certainty ranks two accounts of one snapshot, since only one side may have DWARF or a log.
func certainty(buffers []layout.Buffer) (points int) {
	if slices.ContainsFunc(buffers, func(b layout.Buffer) bool { return b.TypeFrom != "" }) {
		points += 2
	}
	if slices.ContainsFunc(buffers, func(b layout.Buffer) bool { return b.ExtentFrom == schema.FromLog }) {
		points++
	}
	return points
}

func (c *comparison) compareInputs(base, other *recording) {
	var differences []string
	var differingBytes, ignoredBytes int64
	for i := range c.results {
		r := &c.results[i]
		differingBytes, ignoredBytes = differingBytes+r.InputsDiffering.Bytes, ignoredBytes+r.IgnoredBytes
		if r.InputsDiffering.Bytes > 0 {
			differences = append(differences, c.buffers[i].Name)
		}
	}
	if base.input.Len() != other.input.Len() {
		differences = append(differences, "the snapshots' lengths")
	}
	differences = append(differences, changedValues(base, other)...)
	row := &c.row
	row.InputsMatch, row.InputDifferences = table.Some(len(differences) == 0), strings.Join(slices.Compact(differences), ", ")
	row.InputDifferingBytes, row.IgnoredBytes = table.Some(differingBytes), table.Some(ignoredBytes)
}

// changedValues lists the by-value arguments and globals that both recordings know, and that differ.
func changedValues(base, other *recording) (changed []string) {
	otherArguments := layout.Arguments(other.Descriptor, other.Variables)
	for _, a := range layout.Arguments(base.Descriptor, base.Variables) {
		at := slices.IndexFunc(otherArguments, func(o layout.Argument) bool { return o.Parameter.Name == a.Parameter.Name })
		if was := valueText(a); was != "" && at >= 0 && cmp.Or(valueText(otherArguments[at]), was) != was {
			changed = append(changed, "argument "+a.Parameter.Name)
		}
	}
	otherGlobals := make(map[string]uint64, len(other.Globals))
	for _, g := range other.Globals {
		otherGlobals[g.Name] = g.XXH3
	}
	for _, g := range base.Globals {
		if hash, ok := otherGlobals[g.Name]; ok && hash != g.XXH3 {
			changed = append(changed, "global "+g.Name)
		}
	}
	return changed
}
