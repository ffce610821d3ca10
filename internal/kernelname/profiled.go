package kernelname

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var gtpinName = regexp.MustCompile(`^(?:(.*)___)?((?:CS|PS|VS|GS|DS|HS)_asm[[:xdigit:]]{1,16})_simd(4|8|16|32)(?:_[[:xdigit:]]+_\d+)?$`)

// ParseGTPin returns the name and SIMD width in one of GTPin's extended names; the width is 0 for any other text.
// A nameless kernel goes by its type and hash.
func ParseGTPin(extended string) (name string, width int) {
	if !strings.Contains(extended, "_simd") {
		return extended, 0
	}
	match := gtpinName.FindStringSubmatch(extended)
	if match == nil {
		return extended, 0
	}
	width, _ = strconv.Atoi(match[3])
	return cmp.Or(match[1], match[2]), width
}

// ProfiledSymbol returns a kernel's name without the hashes and code-object suffixes that a profiler adds.
func ProfiledSymbol(written string) string {
	name, _ := ParseGTPin(written)
	for _, suffix := range []string{" [clone .kd]", " (.kd)", ".kd"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// ProfiledKey returns the key of a kernel as a profiler names it: without
// hashes, code-object suffixes, return type or parameters.
func ProfiledKey(written string) string {
	return Parse(withoutParameters(withoutTypeinfo(strings.TrimPrefix(ProfiledSymbol(written), "void ")))).Key()
}

func withoutParameters(name string) string {
	depth := 0
	for i := len(name) - 1; i > 0 && strings.HasSuffix(name, ")"); i-- {
		switch name[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return name[:i]
			}
		}
	}
	return name
}
