package pattern_test

import (
	"testing"

	"kernlens/internal/pattern"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "x", true}, {"x", "xy", false}, {"a.b", "a_b", false}, {"idx[2:5]", "idx[2:5]", true}, {"[ab]", "a", false},
		{"solver/*", "solver/a/b", true}, {"main:1?", "main:14", true}, {"main:1?", "main:1", false}, {`a\*`, `a\b`, true},
	} {
		if got := pattern.New(c.pattern).Match(c.name); got != c.want {
			t.Errorf("%q against %q is %v", c.pattern, c.name, got)
		}
	}
}

func TestVariable(t *testing.T) {
	for expression, want := range map[string]string{
		"x": "x", "x[0:n]": "x", "m[1:2][0:4]": "m", "x[off[1]:len[1]]": "x", "cells[3].v[0:n]": "cells[3].v", "s[0].x": "s[0].x", "": "", "x]": "x]",
	} {
		if got := pattern.Variable(expression); got != want {
			t.Errorf("%q gives %q, want %q", expression, got, want)
		}
	}
}
