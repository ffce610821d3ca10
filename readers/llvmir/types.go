package llvmir

import (
	"strconv"
	"strings"

	"kernlens/internal/syclabi"
)

// maxNesting is far beyond any real type, and bounds the stack.
const maxNesting = 200

// types holds a module's named types.
type types struct {
	bodies  map[string]string
	layouts map[string]syclabi.Layout
}

func newTypes() types { return types{map[string]string{}, map[string]syclabi.Layout{}} }

func (t types) define(line string) {
	if name, body, ok := strings.Cut(line, " = type "); ok {
		t.bodies[name] = body
	}
}

func (t types) parameterSizes(parameters []string) ([]int64, bool) {
	layouts := make([]syclabi.Layout, len(parameters))
	for i, parameter := range parameters {
		if _, pointee, byValue := strings.Cut(parameter, " byval("); byValue {
			parameter = pointee
		} else if strings.Contains(parameter, " byval") || strings.Contains(parameter, " byref(") {
			return nil, false
		}
		layouts[i] = t.layout(parameter, 0)
	}
	return syclabi.KnownSizes(layouts)
}

// layout measures the type with which text starts.
func (t types) layout(text string, depth int) syclabi.Layout {
	head, rest := cutType(text)
	if afterSpace, ok := strings.CutPrefix(rest, " addrspace("); ok {
		_, rest, _ = strings.Cut(afterSpace, ")")
	}
	switch {
	case head == "" || depth > maxNesting:
		return syclabi.Layout{}
	case head == "ptr" || strings.HasPrefix(head, "target(") || strings.HasPrefix(rest, "*"):
		return syclabi.PointerLayout
	case strings.HasPrefix(rest, " ("): // a function type, which only a pointer to can be passed
		return syclabi.PointerLayout
	case head[0] == '%':
		if _, measured := t.layouts[head]; !measured {
			t.layouts[head] = syclabi.Layout{} // for a type that holds itself
			t.layouts[head] = t.layout(t.bodies[head], depth+1)
		}
		return t.layouts[head]
	case head[0] == '{' || strings.HasPrefix(head, "<{"):
		_, list, _ := strings.Cut(head, "{")
		texts, _, _ := splitList(list)
		members := make([]syclabi.Layout, len(texts))
		for i, member := range texts {
			members[i] = t.layout(member, depth+1)
		}
		return syclabi.Struct(members, head[0] == '<')
	case head[0] == '[' || head[0] == '<':
		return t.sequence(head, depth)
	}
	return scalar(head)
}

func (t types) sequence(text string, depth int) syclabi.Layout {
	countText, element, _ := strings.Cut(text[1:], " x ")
	count, err := strconv.ParseUint(countText, 10, 64)
	switch {
	case err != nil:
		return syclabi.Layout{}
	case text[0] == '[':
		return t.layout(element, depth+1).Array(count)
	}
	return t.layout(element, depth+1).Vector(count)
}

func scalar(name string) syclabi.Layout {
	switch name {
	case "half", "bfloat":
		return syclabi.Scalar(16)
	case "float":
		return syclabi.Scalar(32)
	case "double":
		return syclabi.Scalar(64)
	}
	bits, _ := strconv.ParseUint(strings.TrimPrefix(name, "i"), 10, 64) // 0 is unknown
	return syclabi.Scalar(bits)
}

// cutType splits off a name, a word or a bracketed type.
func cutType(text string) (head, rest string) {
	end := indexOutside(text, " *")
	return text[:end], text[end:]
}

// splitList cuts at commas up to the bracket that closes the list, and returns what follows that.
func splitList(text string) (items []string, rest string, closed bool) {
	for {
		end := indexOutside(text, ",")
		if item := strings.TrimSpace(text[:end]); item != "" {
			items = append(items, item)
		}
		if end == len(text) || text[end] != ',' {
			return items, text[min(end+1, len(text)):], end < len(text)
		}
		text = text[end+1:]
	}
}

// indexOutside finds the first stop or closing bracket that is in no brackets or quotes, or else the end.
func indexOutside(text, stops string) int {
	depth, quoted := 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(' || c == '[' || c == '{' || c == '<':
			depth++
		case c == ')' || c == ']' || c == '}' || c == '>':
			if depth--; depth < 0 {
				return i
			}
		case depth == 0 && strings.IndexByte(stops, c) >= 0:
			return i
		}
	}
	return len(text)
}
