package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestCompareAndHistory(t *testing.T) {
	samples, err := filepath.Abs("../../testdata/record")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		line     string
		exitCode int
		says     string
	}{
		{"analyze SAMPLES/v23-stencil-rebuilt -o runs/a --run third --date 2026-03-16", 0, ""},
		{"analyze SAMPLES/v23-stencil-fma -o runs/b --run first --date 2026-03-14", 0, ""},
		{"analyze SAMPLES/v23-stencil-fma -o runs/c --run second --date 2026-03-15T02:00:00Z", 0, ""},
		{"analyze SAMPLES/v23-stencil-fma --date 14.3.2026", 2, `date: "14.3.2026"`},
		{"compare --base runs/b --new runs/c", 0, "0 of 12 figures regressed"},
		{"compare --base runs/b runs/c --new runs/a -o changes", 1, "base: 2 runs, from runs/b to runs/c"},
		{"compare --base runs/b --new runs/a --base runs/c", 1, "base: 2 runs"},
		{"compare --base runs/b --new runs/c runs/a", 1, "new:  2 runs"},
		{"report changes", 0, "within_tolerance -> not_replayed"},
		{"compare --base runs/b", 2, "both --base and --new"},
		{"compare runs/c --base runs/b --new runs/a", 2, "follows neither"},
		{"compare --base runs/b --new runs/a --min-effect 5", 2, "write 5% as 0.05"},
		{"compare --base runs/b --new runs/a -o runs/b", 2, "is one of the inputs"},
		{"history runs", 0, "third (2026-03-16) at runs/a"},
		{"history runs/c -o runs/c", 2, "is one of the inputs"},
		{"history SAMPLES", 2, "no result folder"},
		{"archive add kept SAMPLES/v23-stencil-fma --name one", 0, ""},
		{"archive add kept SAMPLES/v23-stencil-rebuilt --name two", 0, ""},
		{"history kept", 0, "within_tolerance -> not_replayed"},
	} {
		arguments := strings.Fields(c.line)
		for i := range arguments {
			arguments[i] = strings.Replace(arguments[i], "SAMPLES", samples, 1)
		}
		var said strings.Builder
		if exitCode := run(t.Context(), arguments, &said, &said); exitCode != c.exitCode || !strings.Contains(said.String(), c.says) {
			t.Errorf("kernlens %s: exit code %d\n%s", c.line, exitCode, &said)
		}
	}
}
