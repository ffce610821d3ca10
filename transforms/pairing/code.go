package pairing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/transforms/instances"
)

// Symbols maps the kernels of one build to those of another, by the rules of [Match].
func Symbols(base, other []string) map[string]string {
	asInstances := func(symbols []string) (all []*instances.Instance) {
		for _, symbol := range symbols {
			all = append(all, &instances.Instance{Name: kernelname.Parse(symbol), Launch: schema.Launch{KernelID: schema.KernelID{Kernel: symbol}}})
		}
		return all
	}
	partners := map[string]string{}
	for _, pair := range Match(asInstances(base), asInstances(other)) {
		if pair.Problem == "" {
			partners[pair.Base.Launch.Kernel] = pair.New.Launch.Kernel
		}
	}
	return partners
}

// CheckParameters fails unless the words recorded for one build's kernel mean the same to
// another's. Names count, because clang orders parameters by first use in the kernel's body.
// It reports whether both builds had the debug information to tell.
func CheckParameters(recorded, other []schema.Variable, words int) (checked bool, err error) {
	if len(recorded) == 0 || len(other) == 0 {
		// Only clang lists dyn_ptr, and with it a parameter for every word.
		isComplete := slices.ContainsFunc(other, func(v schema.Variable) bool { return v.Name == "dyn_ptr" })
		if isComplete && other[0].Scope != schema.PositionalParameter {
			return false, fmt.Errorf("its parameters differ: %d arguments were recorded, and the other build takes (%s)", words, signature(other))
		}
		// A kernel that takes nothing but dyn_ptr has no entry even with debug information.
		return words <= 1 && len(other) == 0, nil
	}
	if slices.EqualFunc(recorded, other, isSameParameter) {
		return true, nil
	}
	if was, is := signature(recorded), signature(other); was != is {
		return true, fmt.Errorf("its parameters differ: it was recorded with (%s), and the other build takes (%s)", was, is)
	}
	return true, fmt.Errorf("its parameters differ: a type in (%s) has another definition in the other build", signature(recorded))
}

func isSameParameter(a, b schema.Variable) bool {
	// A const or a typedef changes nothing, where the data's own type is known.
	if a.ElementType != "" {
		a.DeclaredType, b.DeclaredType = "", ""
	}
	a.DeclaredType, b.DeclaredType = strings.TrimPrefix(a.DeclaredType, "const "), strings.TrimPrefix(b.DeclaredType, "const ")
	a.Stem = b.Stem
	return a == b
}

func signature(variables []schema.Variable) string {
	var parameters []string
	for _, v := range variables {
		if v.Scope != schema.PointerMember {
			parameters = append(parameters, cmp.Or(v.DeclaredType, "?")+" "+v.Name)
		}
	}
	return strings.Join(parameters, ", ")
}
