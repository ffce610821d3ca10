package replaylog_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"kernlens/internal/textfile"
	"kernlens/readers/replaylog"
)

func TestRuns(t *testing.T) {
	expand := strings.NewReplacer("|", "\n", "TIME", "[llvm-omp-kernel-replay] Replay time", "DONE", "[llvm-omp-kernel-replay] Replay done",
		"BAD", "[llvm-omp-kernel-replay] Error: replay device memory failed to verify")
	for log, want := range map[string]string{
		"== dir/a.json ==|TIME (1): 5 ns|TIME (2): 6 ns|DONE": "a.json finished [5 6]",
		"a.json|BAD|TIME (1): 5 ns|exit status 1|b.json|DONE": "a.json mismatched [5], b.json finished []",
		"/tmp/killed/a.json|DONE":                             "a.json finished []",
		"a.json|exit code: 1":                                 "a.json crashed []",
		"a.json|DONE|Segmentation fault":                      "a.json crashed []",
		"a.json|Stack dump:|0. Program arguments: x a.json":   "a.json crashed []",
		"a.json|DONE|exit status 0|Killed":                    "a.json finished []",
		"recording: a.json|reason: (Segmentation fault)":      "",
		// Times that no line claims go to no kernel.
		"a.json|TIME (1): 5 ns|DONE|TIME (1): 9 ns|DONE": "a.json finished [5], ? finished [9]",
		"a.json|BAD|TIME (1): 5 ns|TIME (1): 9 ns":       "a.json mismatched [5], ? crashed [9]",
		"a.json b.json|TIME (1): 5 ns|DONE":              "? finished [5]",
		"a.json, kernel, 100, 1|TIME (1): 5 ns|DONE":     "? finished [5]",
		"a.json|llvm-omp-kernel-replay other.json|DONE":  "other.json finished []",
		"llvm-omp-kernel-replay a.json|echo not a log":   "",
		// Ranks, and what only looks like them.
		"0: a.json|1: b.json|0: TIME (1): 5 ns|1: TIME (1): 9 ns|1: DONE|0: DONE":     "a.json finished [5], b.json finished [9]",
		"0: a.json|1: b.json|srun: error: n1: task 0: Killed|1: DONE":                 "a.json crashed [], b.json finished []",
		"0: llvm-omp-kernel-replay a.json|1: b.json|1: DONE":                          "a.json crashed [], b.json finished []",
		"a.json|0: TIME (1): 5 ns|0: DONE":                                            "a.json finished [5]",
		"1: llvm-omp-kernel-replay a.json|DONE|2: llvm-omp-kernel-replay b.json|DONE": "a.json finished [], b.json finished []",
	} {
		lines := textfile.NewLines(strings.NewReader(expand.Replace(log)))
		read, err := replaylog.Read("log", lines, func(name string) bool { return name == "a.json" || name == "b.json" })
		var got []string
		for _, run := range read.Runs.Rows() {
			got = append(got, fmt.Sprint(cmp.Or(run.Descriptor, "?"), " ", run.Outcome, " ", run.TimesNS))
		}
		if strings.Join(got, ", ") != want || err != nil {
			t.Errorf("%s\ngives %q (%v), want %q", log, got, err, want)
		}
	}
}
