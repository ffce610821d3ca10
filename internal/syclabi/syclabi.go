// Package syclabi holds the conventions of Intel's SYCL compiler that several
// of its files share: kernel names, bit arrays, type layout, and how captured
// variables become kernel arguments.
package syclabi

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"kernlens/internal/schema"
)

// IsKernel tells a kernel's symbol from the device functions that are listed beside it.
func IsKernel(symbol string) bool {
	return strings.HasPrefix(symbol, "_ZTS") || strings.Contains(symbol, "__sycl_kernel_")
}

// IsWhole reports whether a kernel's symbol is a complete mangled name.
func IsWhole(symbol string) bool {
	_, err := demangle.ToAST(symbol)
	return err == nil
}

// IsTwin reports whether the runtime made the kernel, to round up the range of a user's kernel.
func IsTwin(symbol string) bool {
	for _, namespace := range []string{"_ZTSN4sycl3_V16detail", "_ZTSN2cl4sycl6detail"} {
		if name, ok := strings.CutPrefix(symbol, namespace); ok {
			name = strings.TrimLeft(name, "0123456789")
			return strings.HasPrefix(name, "__pf_kernel_wrapper") || strings.HasPrefix(name, "RoundedRangeKernel")
		}
	}
	return false
}

// Kind is the runtime's kernel_param_kind_t.
type Kind int64

// The kinds, by the runtime's numbers.
const (
	Accessor Kind = iota
	PlainData
	Sampler
	Pointer
	ConstantsBuffer
	Stream
	GroupMemory
	DynamicGroupMemory
	DynamicAccessor
)

var kindNames = []string{
	"accessor", "std_layout", "sampler", "pointer", "specialization_constants_buffer",
	"stream", "work_group_memory", "dynamic_work_group_memory", "dynamic_accessor",
}

// KindNamed returns the kind that a header spells kind_<name>, or one that [Expand] refuses.
func KindNamed(name string) Kind { return Kind(slices.Index(kindNames, name)) }

// Argument is one kernel argument before elimination.
type Argument struct {
	Bytes int64
	schema.Declaration
}

// Objects that become several arguments.
const (
	AccessorObject = "accessor"
	StreamObject   = "stream"
)

// AccessorParts are the arguments of a buffer's accessor, in order.
var AccessorParts = [...]string{"pointer", "access range", "memory range", "offset"}

// Expand appends the arguments that one captured variable becomes. It reports false for a kind that it does not know.
func Expand(to []Argument, kind Kind, info int64, isESIMD bool) ([]Argument, bool) {
	handle := func(object string) []Argument {
		return append(to, Argument{PointerBytes, schema.Declaration{Object: object}})
	}
	switch kind {
	case PlainData:
		return append(to, Argument{Bytes: info}), info >= 0 && info <= maxTypeBytes
	case Pointer:
		return handle(""), true
	case Sampler:
		return handle("sampler"), true
	case ConstantsBuffer:
		return handle("specialization constants"), true
	case GroupMemory, DynamicGroupMemory:
		return handle("work-group memory"), true
	case Stream:
		for range 3 {
			to = appendAccessor(to, StreamObject, 1)
		}
		return append(to, Argument{8, schema.Declaration{Object: StreamObject, Part: "flush size"}}), true
	case Accessor, DynamicAccessor:
		const global, constant, local, image, imageArray = 2014, 2015, 2016, 2017, 2020
		switch target, dimensions := info&0x7ff, info>>11; {
		case target == image || target == imageArray:
			return handle("image accessor"), true
		case target != global && target != constant && target != local || dimensions < 0 || dimensions > 3:
			return to, false
		case isESIMD:
			return handle(AccessorObject), true
		default:
			return appendAccessor(to, AccessorObject, max(dimensions, 1)), true
		}
	}
	return to, false
}

func appendAccessor(to []Argument, object string, dimensions int64) []Argument {
	to = append(to, Argument{PointerBytes, schema.Declaration{Object: object, Part: AccessorParts[0]}})
	for _, part := range AccessorParts[1:] {
		to = append(to, Argument{8 * dimensions, schema.Declaration{Object: object, Part: part}})
	}
	return to
}

// Sizes returns each argument's size.
func Sizes(arguments []Argument) []int64 {
	sizes := make([]int64, len(arguments))
	for i, a := range arguments {
		sizes[i] = a.Bytes
	}
	return sizes
}
