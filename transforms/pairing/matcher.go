package pairing

import (
	"cmp"
	"slices"

	"kernlens/internal/kernelname"
	"kernlens/internal/table"
)

// Size is the numbers that give a launch its size.
type Size [3]table.Null[int64]

// Trait tells instances of one kernel apart.
type Trait struct {
	Size Size
	Text string
}

// Matcher pairs instances of kernels, whatever they were read from.
type Matcher[T comparable] struct {
	Name func(T) kernelname.Name
	// Traits are tried in turn, where a kernel has several instances.
	Traits []func(T) Trait
}

// Match returns each instance's partner, in both directions. An instance without one
// is contested if the other side has its kernel, but no instance that is plainly it.
func (m Matcher[T]) Match(base, other []T) (partners map[T]T, contested map[T]bool) {
	renamed := m.movedLines(base, other)
	partners, contested = map[T]T{}, map[T]bool{}
	otherKernels := groupBy(other, m.Name)
	for name, own := range groupBy(base, func(i T) kernelname.Name { return cmp.Or(renamed[m.Name(i)], m.Name(i)) }) {
		others := otherKernels[name]
		if len(others) == 0 {
			continue
		}
		narrow(own, others, partners, m.Traits)
		for _, instance := range slices.Concat(own, others) {
			if _, paired := partners[instance]; !paired {
				contested[instance] = true
			}
		}
	}
	return partners, contested
}

func groupBy[T any, K comparable](all []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, instance := range all {
		k := key(instance)
		groups[k] = append(groups[k], instance)
	}
	return groups
}

// movedLines maps the base's names to the other side's, for functions with as many kernels on each side.
func (m Matcher[T]) movedLines(base, other []T) map[kernelname.Name]kernelname.Name {
	function := func(i T) string { return m.Name(i).Function }
	otherFunctions, renamed := groupBy(other, function), map[kernelname.Name]kernelname.Name{}
	for name, kernels := range groupBy(base, function) {
		if from, to := m.inLineOrder(kernels), m.inLineOrder(otherFunctions[name]); len(from) == len(to) {
			for i := range from {
				renamed[from[i]] = to[i]
			}
		}
	}
	return renamed
}

func (m Matcher[T]) inLineOrder(kernels []T) []kernelname.Name {
	names := make([]kernelname.Name, len(kernels))
	for i, k := range kernels {
		names[i] = m.Name(k)
	}
	slices.SortFunc(names, func(a, b kernelname.Name) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Repeat, b.Repeat))
	})
	return slices.Compact(names)
}

// narrow divides both sides by each trait in turn, and pairs wherever one is left on each.
func narrow[T comparable](own, others []T, partners map[T]T, traits []func(T) Trait) {
	if len(own) == 1 && len(others) == 1 {
		partners[own[0]], partners[others[0]] = others[0], own[0]
		return
	}
	if len(traits) == 0 || len(others) == 0 {
		return
	}
	ownGroups, otherGroups := groupBy(own, traits[0]), groupBy(others, traits[0])
	// A trait that changed for all of them, as a device's number may, tells none apart.
	if len(ownGroups) == 1 && len(otherGroups) == 1 {
		narrow(own, others, partners, traits[1:])
		return
	}
	for key, group := range ownGroups {
		narrow(group, otherGroups[key], partners, traits[1:])
	}
}
