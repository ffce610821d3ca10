package pairing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
)

// Kernel is a kernel in a device image.
type Kernel struct {
	// File is the name of its source file, if that is known.
	Symbol, File string
}

// Symbols maps the kernels of one build to those of another, by the rules of [Match].
// Static functions of one name and line are told apart by their files.
func Symbols(base, other []Kernel) map[string]string {
	// An unchanged kernel is equal on both sides, and the matcher must tell the sides apart.
	pointers := func(kernels []Kernel) (all []*Kernel) {
		for _, kernel := range kernels {
			all = append(all, &kernel)
		}
		return all
	}
	matcher := Matcher[*Kernel]{
		Name:   func(k *Kernel) kernelname.Name { return kernelname.Parse(k.Symbol) },
		Traits: []func(*Kernel) Trait{func(k *Kernel) Trait { return Trait{Text: k.Symbol} }},
	}
	own, others, symbols := pointers(base), pointers(other), map[string]string{}
	bySymbol, _ := matcher.Match(own, others)
	matcher.Traits[0] = func(k *Kernel) Trait { return Trait{Text: k.File} }
	byFile, _ := matcher.Match(own, others)
	for _, kernel := range own {
		if partner := cmp.Or(byFile[kernel], bySymbol[kernel]); partner != nil {
			symbols[kernel.Symbol] = partner.Symbol
		}
	}
	return symbols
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
