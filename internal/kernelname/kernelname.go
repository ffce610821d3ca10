// Package kernelname takes apart the symbols of kernels.
package kernelname

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Prefix starts the symbol of every OpenMP offload kernel.
const Prefix = "__omp_offloading_"

// Name is the part of a symbol that survives a rebuild and a fresh checkout.
type Name struct {
	// Function encloses the kernel, as mangled. For a symbol of another shape it is the symbol.
	Function string
	// Line is the directive's line, or 0 for a symbol of another shape.
	Line int
	// Repeat counts further regions on one line, from 1.
	Repeat int
}

// Parse splits __omp_offloading_<device>_<inode>_<function>_l<line>[_<repeat>].
func Parse(symbol string) Name {
	rest, ok := strings.CutPrefix(symbol, Prefix)
	_, rest, _ = strings.Cut(rest, "_")
	_, rest, _ = strings.Cut(rest, "_")
	// From the right, because a function's own name may hold "_l1".
	at := strings.LastIndex(rest, "_l")
	if !ok || at <= 0 {
		return Name{Function: symbol}
	}
	lineText, repeatText, repeated := strings.Cut(rest[at+2:], "_")
	line, lineErr := strconv.Atoi(lineText)
	repeat, repeatErr := 0, error(nil)
	if repeated {
		repeat, repeatErr = strconv.Atoi(repeatText)
	}
	if lineErr != nil || repeatErr != nil {
		return Name{Function: symbol}
	}
	return Name{Function: rest[:at], Line: line, Repeat: repeat}
}

// Key returns the readable name, such as "sim::scale<float>:4" or "main:16#1".
func (n Name) Key() string {
	key := n.ReadableFunction()
	if n.Line > 0 {
		key += ":" + strconv.Itoa(n.Line)
	}
	if n.Repeat > 0 {
		key += "#" + strconv.Itoa(n.Repeat)
	}
	return key
}

// flangScope is an upper-case tag (module, submodule, host, procedure) and a lower-case name.
var flangScope = regexp.MustCompile(`[MSFPQ]([a-z0-9_$]+)`)

// withoutTypeinfo leaves the type that names a SYCL kernel. Nsight Compute writes the prefix with a capital.
func withoutTypeinfo(name string) string {
	const prefix = "typeinfo name for "
	if len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
		return name[len(prefix):]
	}
	return name
}

// ReadableFunction returns the function's name as its source spells it.
func (n Name) ReadableFunction() string {
	// A crafted symbol can expand exponentially.
	const maxLengthLog2 = 16
	if strings.HasPrefix(n.Function, "_Z") {
		return withoutTypeinfo(demangle.Filter(n.Function, demangle.NoParams, demangle.MaxLength(maxLengthLog2)))
	}
	if scopes, ok := strings.CutPrefix(n.Function, "_Q"); ok {
		if name, ok := strings.CutPrefix(flangScope.ReplaceAllString(scopes, "::$1"), "::"); ok {
			return name
		}
	}
	return n.Function
}
