// Package pattern matches names against the wildcards that users write.
package pattern

import (
	"regexp"
	"slices"
	"strings"
)

// Pattern matches whole names. Only * and ? are special, because names are
// full of brackets and slashes. The zero Pattern matches everything.
type Pattern struct{ expression *regexp.Regexp }

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// New compiles a pattern; empty text matches everything.
func New(text string) Pattern {
	if text == "" {
		return Pattern{}
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
	return Pattern{regexp.MustCompile("(?s)^" + wildcards.Replace(quoted) + "$")}
}

// Match reports whether the pattern matches one of a thing's names.
func (p Pattern) Match(names ...string) bool {
	return p.expression == nil || slices.ContainsFunc(names, p.expression.MatchString)
}

var line = regexp.MustCompile(`:\d+(#\d+)?$`)

// MatchKernel tries a kernel's symbol, its key and its function's name.
func (p Pattern) MatchKernel(symbol, key string) bool {
	return p.Match(symbol, key) || p.Match(line.ReplaceAllString(key, ""))
}

// MatchBuffer tries a buffer's name, its variable without the section, and the kernel's name for it.
func (p Pattern) MatchBuffer(buffer, argument string) bool {
	return p.Match(buffer, Variable(buffer), argument)
}

// Variable drops the array sections that end a mapped expression: "a.b[2:n][0:4]" gives "a.b".
func Variable(expression string) string {
	end, depth := len(expression), 0
	for i := end - 1; i > 0; i-- {
		switch c := expression[i]; {
		case c == ']':
			depth++
		case depth == 0:
			return expression[:end]
		case c == '[':
			if depth--; depth == 0 {
				end = i
			}
		}
	}
	return expression[:end]
}
