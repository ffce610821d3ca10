// Package rules selects the settings that apply to a kernel and its buffers.
package rules

import (
	"sync/atomic"

	"kernlens/internal/element"
	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Choice is what settings may decide about a buffer.
type Choice struct {
	Type       element.Type
	RTol, ATol table.Null[float64]
	Elements   table.Null[int64]
}

// Rule applies a choice to the buffers that match its patterns.
type Rule struct {
	Folder, Kernel, Buffer pattern.Pattern
	Choice
	// Name and ByteOffset declare a buffer instead of matching one.
	Name       string
	ByteOffset table.Null[int64]
	// These apply to the whole kernel.
	MinEfficiency table.Null[float64]
	KnownFailure  bool

	used atomic.Bool
}

// Used reports whether the rule has matched anything.
func (r *Rule) Used() bool { return r.used.Load() }

// Set is a list of rules, of which later ones win. It is safe for concurrent use.
type Set []*Rule

// ForKernel returns the rules that concern one kernel.
func (s Set) ForKernel(folder string, id schema.KernelID) Set {
	var matching Set
	for _, r := range s {
		if r.Folder.Match(folder) && r.Kernel.MatchKernel(id.Kernel, id.KernelKey) {
			matching = append(matching, r)
		}
	}
	return matching
}

// KnownFailure reports whether one of a kernel's rules excuses it.
func (s Set) KnownFailure() bool {
	known := false
	for _, r := range s {
		if r.KnownFailure {
			r.used.Store(true)
			known = true
		}
	}
	return known
}

// MinEfficiency returns the minimum that a kernel's rules set, if any.
func (s Set) MinEfficiency() (minimum table.Null[float64]) {
	for _, r := range s {
		if r.MinEfficiency.Valid {
			r.used.Store(true)
			minimum = r.MinEfficiency
		}
	}
	return minimum
}

// ForBuffer merges what a kernel's rules say about one of its buffers.
func (s Set) ForBuffer(buffer, argument string) Choice {
	var c Choice
	for _, r := range s {
		if r.Choice == (Choice{}) || !r.Buffer.MatchBuffer(buffer, argument) {
			continue
		}
		r.used.Store(true)
		if r.Type != element.Unknown {
			c.Type = r.Type
		}
		override(&c.RTol, r.RTol)
		override(&c.ATol, r.ATol)
		override(&c.Elements, r.Elements)
	}
	return c
}

func override[T comparable](value *table.Null[T], with table.Null[T]) {
	if with.Valid {
		*value = with
	}
}
