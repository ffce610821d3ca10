// Package pairing matches the kernels of two runs of one program.
package pairing

import (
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
	matcher := Matcher[*instances.Instance]{
		Name:   func(i *instances.Instance) kernelname.Name { return i.Name },
		Traits: []func(*instances.Instance) Trait{bySize, bySymbol},
	}
	partners, contested := matcher.Match(named(base), named(other))
	pairs := make([]Pair, 0, len(base))
	for _, instance := range base {
		pair := Pair{Base: instance, New: partners[instance]}
		if pair.New == nil {
			pair.Problem = unpaired(contested[instance], "second")
		}
		pairs = append(pairs, pair)
	}
	for _, instance := range other {
		if partners[instance] == nil {
			pairs = append(pairs, Pair{New: instance, Problem: unpaired(contested[instance], "first")})
		}
	}
	return pairs
}

// named leaves out instances whose kernel is unknown.
func named(all []*instances.Instance) []*instances.Instance {
	return slices.DeleteFunc(slices.Clone(all), func(i *instances.Instance) bool { return i.Launch.Kernel == "" })
}

func bySize(i *instances.Instance) Trait {
	return Trait{Size: Size{i.Launch.Teams, i.Launch.Threads, i.Launch.SharedMemoryBytes}}
}

// bySymbol separates static functions of one name and line, if their files were not copied.
func bySymbol(i *instances.Instance) Trait { return Trait{Text: i.Launch.Kernel} }

func unpaired(contested bool, otherSide string) string {
	if !contested {
		return fmt.Sprintf("no kernel in the %s recording matches it", otherSide)
	}
	return fmt.Sprintf("the pairing is ambiguous: the kernel has several instances, "+
		"and the %s recording has none or several of this launch size", otherSide)
}
