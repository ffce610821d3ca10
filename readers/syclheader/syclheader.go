// Package syclheader reads the integration header that Intel's SYCL compiler
// writes for each source file, which describes every kernel's captured variables.
package syclheader

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

const (
	banner     = "auto-generated SYCL integration header"
	arrayStart = "kernel_signatures[] = {"
)

// Signatures are words of which every header has one.
var Signatures = []string{banner, arrayStart}

var (
	rowPattern    = regexp.MustCompile(`^\{ ?kernel_param_kind_t::kind_(\w+), ?(-?\d+), ?-?\d+ ?\},?$`)
	methodPattern = regexp.MustCompile(`\b(getName|getNumParams|isESIMD|getFileName|getLineNumber)\(\)`)
)

type row struct {
	kind syclabi.Kind
	info int64
}

type kernel struct {
	schema.Sighting
	rows []row
	// hasBlock is set once its KernelInfo has said whether it is ESIMD.
	hasBlock bool
}

type header struct {
	kernels []*kernel
	byName  map[string]*kernel
	// current is the kernel whose rows or KernelInfo is being read, and method what it is about to return.
	current                   *kernel
	method                    string
	hasBanner, inArray, ended bool
}

// Read reads a header, and reports whether the text is one. A damaged one gives nothing.
func Read(_ string, lines *textfile.Lines) (file schema.SyclFile, found bool, err error) {
	h := header{byName: map[string]*kernel{}}
	for err == nil && lines.Next() {
		line := string(lines.Bytes())
		var fault string
		switch {
		case strings.HasPrefix(line, "// This is "+banner):
			h.hasBanner = true
		case strings.HasSuffix(line, arrayStart):
			h.inArray, h.ended = true, false
		case h.inArray:
			fault = h.arrayLine(line)
		case strings.HasPrefix(line, "} // namespace detail"):
			h.ended, h.current = true, nil
		default:
			fault = h.blockLine(line)
		}
		if fault != "" {
			err = diag.AtLine(lines.Number(), fault)
		}
	}
	// Preprocessing leaves the array, but neither the banner nor the kernels' names, which are comments.
	if !h.hasBanner && len(h.kernels) == 0 {
		return file, false, lines.Err()
	}
	if !h.ended {
		err = cmp.Or(err, error(diag.AtLine(lines.Number(), "the header is cut: its namespace is never closed")))
	}
	if err = cmp.Or(lines.Err(), err); err != nil {
		return file, true, err
	}
	var described syclabi.Described
	for _, k := range h.kernels {
		arguments, known := k.arguments()
		if known {
			k.SizesFrom = schema.FromHeader
		}
		described.Add(k.Sighting, arguments)
	}
	return described.File(), true, nil
}

func (h *header) arrayLine(line string) (fault string) {
	if name, ok := strings.CutPrefix(line, "//--- "); ok {
		h.current = &kernel{Sighting: schema.Sighting{Kernel: name}}
		h.kernels, h.byName[name] = append(h.kernels, h.current), h.current
		return ""
	}
	switch match := rowPattern.FindStringSubmatch(line); {
	case line == "" || match != nil && match[1] == "invalid":
	case line == "};":
		h.inArray, h.current = false, nil
	case match == nil || h.current == nil:
		return "this is no row of a kernel in kernel_signatures"
	default:
		info, err := strconv.ParseInt(match[2], 10, 32)
		if err != nil {
			return "this row's info is out of range"
		}
		h.current.rows = append(h.current.rows, row{syclabi.KindNamed(match[1]), info})
	}
	return ""
}

// blockLine takes the first value that each method returns; a second is for builds with NDEBUG.
func (h *header) blockLine(line string) (fault string) {
	if strings.HasPrefix(line, "static ") {
		if h.method = ""; methodPattern.MatchString(line) {
			h.method = methodPattern.FindStringSubmatch(line)[1]
		}
	}
	_, value, returns := strings.Cut(line, "return ")
	if !returns {
		return ""
	}
	value = strings.Trim(strings.TrimRight(value, "; }"), `"`)
	method, k := h.method, h.current
	switch h.method = ""; {
	case method == "getName":
		h.current, h.ended = h.byName[value], false
	case k == nil:
	case method == "getNumParams" && value != strconv.Itoa(len(k.rows)):
		return "this kernel has " + strconv.Itoa(len(k.rows)) + " rows in kernel_signatures, and getNumParams says " + value
	case method == "isESIMD":
		k.hasBlock, k.IsESIMD = true, value == "1" || value == "true"
	case method == "getFileName":
		k.SourceFile = value
	case method == "getLineNumber":
		n, err := strconv.ParseInt(value, 10, 64)
		k.Line = table.If(err == nil && n > 0, n)
	}
	return ""
}

func (k *kernel) arguments() (arguments []syclabi.Argument, known bool) {
	for _, r := range k.rows {
		// An accessor is one argument or four, and only the kernel's block says which.
		if arguments, known = syclabi.Expand(arguments, r.kind, r.info, k.IsESIMD); !known || r.kind == syclabi.Accessor && !k.hasBlock {
			return nil, false
		}
	}
	return arguments, true
}
