// Package pairing matches the kernels of two recordings of one program.
package pairing

import (
	"cmp"
	"fmt"
	"slices"

	"kernlens/internal/kernelname"
	"kernlens/internal/table"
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
	renamed, partners := movedLines(base, other), map[*instances.Instance]*instances.Instance{}
	baseKernels := groupBy(base, func(i *instances.Instance) kernelname.Name { return cmp.Or(renamed[i.Name], i.Name) })
	otherKernels := groupBy(other, func(i *instances.Instance) kernelname.Name { return i.Name })
	for name, own := range baseKernels {
		narrow(own, otherKernels[name], partners, bySize, bySymbol)
	}

	pairs := make([]Pair, 0, len(base))
	for _, instance := range base {
		pair := Pair{Base: instance, New: partners[instance]}
		if pair.New == nil {
			pair.Problem = unpaired(otherKernels[cmp.Or(renamed[instance.Name], instance.Name)], "second")
		}
		pairs = append(pairs, pair)
	}
	for _, instance := range other {
		if partners[instance] == nil {
			pairs = append(pairs, Pair{New: instance, Problem: unpaired(baseKernels[instance.Name], "first")})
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

// trait tells instances of one kernel apart.
type trait struct {
	teams, threads, sharedMemory table.Null[int64]
	symbol                       string
}

func bySize(i *instances.Instance) trait {
	return trait{teams: i.Launch.Teams, threads: i.Launch.Threads, sharedMemory: i.Launch.SharedMemoryBytes}
}

// bySymbol separates static functions of one name and line, if their files were not copied.
func bySymbol(i *instances.Instance) trait { return trait{symbol: i.Launch.Kernel} }

// narrow divides both sides by each trait in turn, and pairs wherever one is left on each.
func narrow(own, others []*instances.Instance, partners map[*instances.Instance]*instances.Instance, traits ...func(*instances.Instance) trait) {
	if len(own) == 1 && len(others) == 1 {
		partners[own[0]], partners[others[0]] = others[0], own[0]
	} else if len(traits) > 0 {
		alike := groupBy(others, traits[0])
		for key, group := range groupBy(own, traits[0]) {
			narrow(group, alike[key], partners, traits[1:]...)
		}
	}
}

func unpaired(candidates []*instances.Instance, otherSide string) string {
	if len(candidates) == 0 {
		return fmt.Sprintf("no kernel in the %s recording matches it", otherSide)
	}
	return fmt.Sprintf("the pairing is ambiguous: the kernel has several instances, "+
		"and the %s recording has none or several of this launch size", otherSide)
}
