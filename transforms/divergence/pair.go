package divergence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/element"
	"kernlens/internal/schema"
	"kernlens/transforms/compare"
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
	other := a.loadWith(base.settings, pair.New, newFiles)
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
		c.refuse(fmt.Errorf("%w; a snapshot holds all that was allocated before the launch, so both runs must allocate the same",
			unequalLengths(base.record, other.record)))
	}
	c.refuse(conflict(base.buffers, other.buffers))
	if certainty(other.buffers) > certainty(base.buffers) {
		c.buffers = other.buffers
	}
	c.snapshots.ReplayInput, c.snapshots.Replay = other.input, other.record
	other.watchedBy(c)
	c.crossCheck = func() error {
		c.compareInputs(base, other)
		return a.checkEarlierLaunches(ctx, c, base, other)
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

// checkEarlierLaunches closes the gap that saving only the last launch leaves.
// An earlier launch of the same kernel may have written what this one left
// alone or wrote again, so a difference there cannot be put down to the input.
func (a Analyzer) checkEarlierLaunches(ctx context.Context, c *comparison, base, other *recording) error {
	mayRepeat := func(r *recording) bool { return r.Launch.Layout == schema.OldLayout && r.Launch.Occurrences.V != 1 }
	if c.row.Verdict == schema.Diverged || c.row.IgnoredBytes.V == 0 || !mayRepeat(base) && !mayRepeat(other) {
		return nil
	}
	// Bytes of unknown type may be addresses or padding, so they count only if nothing else was checked.
	nothingChecked := c.row.WrittenBytes.V == 0 && !slices.ContainsFunc(c.buffers, mayBeOutput)
	for i, b := range c.buffers {
		if c.results[i].IgnoredBytes == 0 || !mayBeOutput(b) && !nothingChecked {
			continue
		}
		whole, err := a.Engine.Run(ctx, compare.Snapshots{Record: c.snapshots.Record, Replay: c.snapshots.Replay}, []compare.Region{b.Region})
		if err != nil {
			return err
		}
		if n := whole[0].Failing; n > 0 {
			return fmt.Errorf("%s is out of tolerance at %d of its elements, first differing at %s, which the saved launch did not change. "+
				"Before LLVM 23 only a kernel's last launch is saved, so an earlier launch of it may have written them",
				b.Name, n, b.Element(whole[0].Differing.First))
		}
	}
	return nil
}

func mayBeOutput(b layout.Buffer) bool {
	reached := b.Argument != "" || b.TypeFrom == schema.FromSettings
	return reached && b.Type != element.Unknown && !strings.HasPrefix(b.DeclaredType, "const ")
}
