// Package pairing matches the kernels of two recordings of one program.
package pairing

import (
	"cmp"
	"fmt"
	"slices"

	"kernlens/internal/kernelname"
	"kernlens/transforms/instances"
)

// Pair is an instance and its counterpart. If one is nil, Problem says why.
type Pair struct {
	Base, New *instances.Instance
	Problem   string
}

// Match pairs the instances of two folders, in the base's order and then the
// new side's. It pairs by function and line; in line order where a function's
// lines moved but their number agrees; and by launch size where a kernel has several.
func Match(base, other []*instances.Instance) []Pair {
	renamed := movedLines(base, other)
	baseGroups := groupBy(base, func(i *instances.Instance) kernelname.Name { return cmp.Or(renamed[i.Name], i.Name) })
	otherGroups := groupBy(other, func(i *instances.Instance) kernelname.Name { return i.Name })

	pairs, taken := make([]Pair, 0, len(base)), map[*instances.Instance]bool{}
	for _, instance := range base {
		name := cmp.Or(renamed[instance.Name], instance.Name)
		partner, problem := partnerOf(instance, baseGroups[name], otherGroups[name], "second")
		pairs, taken[partner] = append(pairs, Pair{instance, partner, problem}), true
	}
	for _, instance := range other {
		if !taken[instance] {
			_, problem := partnerOf(instance, otherGroups[instance.Name], baseGroups[instance.Name], "first")
			pairs = append(pairs, Pair{New: instance, Problem: problem})
		}
	}
	return pairs
}

// groupBy leaves out instances whose kernel is unknown.
func groupBy[K comparable](all []*instances.Instance, key func(*instances.Instance) K) map[K][]*instances.Instance {
	groups := map[K][]*instances.Instance{}
	for _, instance := range all {
		if instance.Launch.Kernel != "" {
			groups[key(instance)] = append(groups[key(instance)], instance)
		}
	}
	return groups
}

// movedLines maps the base's names to the other side's, for functions with as many kernels on each side.
func movedLines(base, other []*instances.Instance) map[kernelname.Name]kernelname.Name {
	function := func(i *instances.Instance) string { return i.Name.Function }
	otherFunctions, renamed := groupBy(other, function), map[kernelname.Name]kernelname.Name{}
	for name, kernels := range groupBy(base, function) {
		if from, to := inLineOrder(kernels), inLineOrder(otherFunctions[name]); len(from) == len(to) {
			for i := range from {
				renamed[from[i]] = to[i]
			}
		}
	}
	return renamed
}

func inLineOrder(kernels []*instances.Instance) []kernelname.Name {
	names := make([]kernelname.Name, len(kernels))
	for i, k := range kernels {
		names[i] = k.Name
	}
	slices.SortFunc(names, func(a, b kernelname.Name) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Repeat, b.Repeat))
	})
	return slices.Compact(names)
}

// partnerOf narrows both sides' instances of a kernel until one is left on each.
func partnerOf(instance *instances.Instance, own, others []*instances.Instance, otherSide string) (*instances.Instance, string) {
	if len(others) == 0 {
		return nil, fmt.Sprintf("no kernel in the %s recording matches it", otherSide)
	}
	l := instance.Launch
	otherSize := func(o *instances.Instance) bool {
		return o.Launch.Teams != l.Teams || o.Launch.Threads != l.Threads || o.Launch.SharedMemoryBytes != l.SharedMemoryBytes
	}
	otherSymbol := func(o *instances.Instance) bool { return o.Launch.Kernel != l.Kernel }
	for _, unlike := range []func(*instances.Instance) bool{otherSize, otherSymbol} {
		if len(own) > 1 || len(others) > 1 {
			own, others = slices.DeleteFunc(slices.Clone(own), unlike), slices.DeleteFunc(slices.Clone(others), unlike)
		}
		if len(own) == 1 && len(others) == 1 {
			return others[0], ""
		}
		if len(own) == 1 && len(others) == 0 {
			break
		}
	}
	return nil, fmt.Sprintf("the pairing is ambiguous: the kernel has several instances, "+
		"and the %s recording has none or several of this launch size", otherSide)
}
