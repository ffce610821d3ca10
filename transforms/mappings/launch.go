package mappings

import (
	"cmp"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Launch is the launch of an instance that LLVM saved. The zero Launch is in no log.
type Launch struct {
	Log *Log
	// Count is the number of launches of the instance.
	Count int64
	// OfAnyRank is set if several ranks could have saved it. They agree on its entries, but perhaps not on count and order.
	OfAnyRank bool
	saved     moment
}

// Find looks for an instance's saved launch: its first in the new layout and
// its last in the old. Instances lists all those of the same kernel.
func (l *Log) Find(d *schema.Descriptor, instances []*schema.Descriptor) Launch {
	if len(l.arenas) > 0 && d.Base.Valid && !slices.Contains(l.arenas, d.Base.V) {
		return Launch{} // the log is of another run
	}
	isNew := d.Layout == schema.NewLayout
	bySize := isNew && len(instances) > 1
	// The log does not show shared memory, which is all that tells such twins apart.
	if bySize && slices.ContainsFunc(instances, func(o *schema.Descriptor) bool {
		return o != d && o.Teams == d.Teams && o.Threads == d.Threads
	}) {
		return Launch{}
	}
	var found Launch
	for _, s := range l.sites[d.Kernel] {
		otherDevice := isNew && s.device.Valid && d.Device.Valid && s.device != d.Device
		if otherDevice || bySize && (s.teams != d.Teams.V || s.threads != d.Threads.V) {
			continue
		}
		switch {
		case isNew && (found.Log == nil || s.first.line < found.saved.line):
			found.saved = s.first
		case !isNew && s.last.line > found.saved.line:
			found.saved = s.last
		}
		found.Log, found.Count = l, found.Count+s.count
	}
	return found
}

// Line returns the launch's line in the log.
func (l Launch) Line() int64 { return l.saved.line }

// Base returns the first allocation on the launch's device, which is where
// LLVM 16 and 17 start the arena, if the live entries fit a snapshot from there.
func (l Launch) Base(snapshotBytes int64) table.Null[uint64] {
	base, allocated := l.Log.firstAllocation[l.saved.device]
	beyond := slices.ContainsFunc(l.Entries(), func(e Entry) bool { return e.Address-base > uint64(snapshotBytes) })
	return table.If(allocated && !beyond, base)
}

// Entries returns the entries that were live at the launch, by address.
func (l Launch) Entries() []Entry {
	if l.Log == nil {
		return nil
	}
	uses := map[uint64][]string{}
	for _, u := range l.saved.uses {
		uses[u.address] = append(uses[u.address], u.expression)
	}
	var entries []Entry
	for _, lifetime := range l.Log.lifetimes {
		if lifetime.covers(l.saved.line) {
			entry := lifetime.Entry
			entry.Uses = uses[entry.Address]
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Address, b.Address) })
	return entries
}
