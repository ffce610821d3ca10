package capture_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/pipeline"
	"kernlens/pipeline/capture"
)

// reproduces is what a tool does to replay a kernel exactly. LLVM's names its output by a hash of its own.
const reproduces = `cp ./*.record_output 1_2.replay_output
echo "Killed by a kernel's printf about x.json"; echo "[llvm-omp-kernel-replay] Replay time (1): 5 ns"`

func tool(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my tool")
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o777))
	return path
}

func sample(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "last night")
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(testdata, name))))
	return dir
}

func only(t *testing.T, pattern ...string) string {
	t.Helper()
	matches, _ := filepath.Glob(filepath.Join(pattern...))
	if len(matches) != 1 {
		t.Fatalf("%v matches %v", pattern, matches)
	}
	return matches[0]
}

// analysis has the verdicts in order, each with its reason, and then the number of replay times and the report.
func analysis(t *testing.T, dir string) string {
	t.Helper()
	var text strings.Builder
	times, images := 0, ""
	result, err := pipeline.Analyze(t.Context(), []string{dir}, pipeline.Options{OnBatch: func(_ string, batch arrow.Record) error {
		for _, row := range schema.Divergences.Match(batch).Rows() {
			fmt.Fprintf(&text, "%s %s", row.Verdict, row.Reason)
			images += row.ReplayImageSHA256
		}
		times += len(schema.ReplayTimes.Match(batch).Rows())
		return nil
	}})
	check(t, err)
	fmt.Fprintf(&text, "| %d times, %d failed files, images %s\n", times, result.FilesFailed, images)
	check(t, result.WriteReport(&text))
	return text.String()
}

func wantAnalysis(t *testing.T, dir string, parts ...string) {
	t.Helper()
	got := analysis(t, dir)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("the analysis lacks %q:\n%s", part, got)
		}
	}
}

func TestReplayGoesInRecordingOrderAndChangesNoRecordedFile(t *testing.T) {
	t.Setenv("LIBOMPTARGET_RECORD", "1")
	dir, original := sample(t, "record/v23-pipeline"), filepath.Join(testdata, "record/v23-pipeline")
	script := `[ -z "$LIBOMPTARGET_RECORD" ] && [ "$1 $2" = "--save-output --repetitions=3" ] && [ -L ./*.record_input ] || exit 1` + "\n" + reproduces
	outcomes, err := capture.Replay(t.Context(), filepath.Dir(dir), capture.ReplayOptions{Tool: tool(t, script), Repetitions: 3})
	check(t, err)
	var order []string
	for _, outcome := range outcomes {
		order = append(order, outcome.KernelKey+outcome.Failure)
	}
	if got := strings.Join(order, " "); got != "main:17 sim::scale<float>:4 sim::scale<double>:4 main:37 sim::Field::shift:11" {
		t.Errorf("the order is %s", got)
	}
	wantAnalysis(t, dir, strings.Repeat("identical ", 5)+"| 5 times, 0 failed files")
	if listing(dir) != listing(original) {
		t.Errorf("the folder holds %s", listing(dir))
	}
	for name := range strings.FieldsSeq(listing(original)) {
		if name != "replay.log" && read(t, dir, name) != read(t, original, name) {
			t.Errorf("%s has changed", name)
		}
	}
}

func TestAKernelThatFailsIsNotComparableAndTheRestGoOn(t *testing.T) {
	for fault, reason := range map[string]string{
		"kill -SEGV $$": "signal 11", "echo 'Error: no device'; exit 1": "exit status 1: Error: no device",
		"rm 1_2.replay_output": "without saving an output", "sleep 60": "timed out",
	} {
		dir := sample(t, "record/v23-pipeline")
		options := capture.ReplayOptions{Tool: tool(t, reproduces+"\nif grep -q main_l17 ./*.json; then "+fault+"; fi")}
		if reason == "timed out" {
			options.Timeout = time.Second
		}
		_, err := capture.Replay(t.Context(), dir, options)
		check(t, err)
		wantAnalysis(t, dir, reason, ")"+strings.Repeat("identical ", 4)+"|", "1 not_comparable")
	}
}

func TestAReplayThatStopsLeavesNoEarlierPass(t *testing.T) {
	dir, killed := sample(t, "record/v23-pipeline"), filepath.Join(t.TempDir(), "copy")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	// The copy is what a kill would leave while the first kernel runs.
	_, err := capture.Replay(ctx, dir, capture.ReplayOptions{
		Tool: tool(t, fmt.Sprintf("%s\ncp -R .. %q", reproduces, killed)),
		OnKernel: func(capture.Replayed) {
			_, err := capture.Replay(t.Context(), dir, capture.ReplayOptions{})
			wantError(t, err, "in use")
			interrupt()
		},
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	wantAnalysis(t, dir, "4 not_comparable", "1 identical", "did not get as far")
	wantAnalysis(t, killed, "5 not_comparable", "was killed")

	_, err = capture.Replay(t.Context(), killed, capture.ReplayOptions{Tool: tool(t, reproduces)})
	if check(t, err); strings.Contains(listing(killed), ".kernlens") {
		t.Errorf("the next replay leaves %s", listing(killed))
	}
}

func TestTheToolOfAnotherLayoutIsNotTried(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	check(t, os.Symlink(tool(t, "echo Unknown argument; exit 1"), filepath.Join(bin, "llvm-omp-kernel-replay-22")))
	_, err := capture.Replay(t.Context(), sample(t, "record/v23-saxpy-match"), capture.ReplayOptions{})
	wantError(t, err, "is not on PATH")
	dir := sample(t, "record/v18-saxpy-match")
	_, err = capture.Replay(t.Context(), dir, capture.ReplayOptions{})
	check(t, err)
	wantAnalysis(t, dir, "exit status 1: Unknown argument")
}

func TestAReplayThatCannotStartLeavesNoEarlierPass(t *testing.T) {
	for words, options := range map[string]capture.ReplayOptions{
		"no such program":                {Tool: "absent"},
		"no such file":                   {Tool: "true", Images: []string{"absent"}},
		"neither a device image":         {Tool: "true", Images: []string{filepath.Join(testdata, "README.md")}},
		"holds no OpenMP offload kernel": {Tool: "true", Images: []string{"/bin/sh"}},
	} {
		dir := sample(t, "record/v23-saxpy-match")
		before := listing(dir)
		_, err := capture.Replay(t.Context(), dir, options)
		wantError(t, err, words)
		if wantAnalysis(t, dir, "1 not_comparable", words); listing(dir) != before {
			t.Errorf("the folder holds %s", listing(dir))
		}
	}
}

func TestOldRecordings(t *testing.T) {
	for _, name := range []string{"record/v22-pipeline", "record/v17-pipeline"} {
		dir := sample(t, name)
		_, err := capture.Replay(t.Context(), dir, capture.ReplayOptions{Tool: "true"})
		if wantError(t, err, "kernlens diff"); listing(dir) != listing(filepath.Join(testdata, name)) {
			t.Errorf("%s has changed", name)
		}
	}
	dir := sample(t, "record/v18-stencil-fma")
	_, err := capture.Replay(t.Context(), dir, capture.ReplayOptions{Tool: tool(t, `[ $1 = --verify ] && cp ${2%json}original.output ${2%json}replay.output`)})
	check(t, err)
	wantAnalysis(t, dir, "identical |")
}

func TestAnotherBuild(t *testing.T) {
	dir, rebuilt := sample(t, "record/v23-stencil-fma"), filepath.Join(testdata, "record/v23-stencil-rebuilt")
	image := only(t, rebuilt, "*.image")
	// Given the rebuilt image and its symbol, LLVM's tool writes what that build recorded.
	script := fmt.Sprintf(`if grep -q smooth_l4 ./*.json && cmp ./*.image %q; then cp %q 1_2.replay_output; else %s; fi`,
		image, only(t, rebuilt, "*.record_output"), reproduces)
	replay := func(images ...string) {
		_, err := capture.Replay(t.Context(), dir, capture.ReplayOptions{Tool: tool(t, script), Images: images})
		check(t, err)
	}
	replay(image)
	wantAnalysis(t, dir, "within_tolerance |", "5e2829342315d1ff", "Replayed with the code of", "clang version 23")
	library := only(t, testdata, "record/v23-saxpy-match/*.image")
	replay(image, library)
	wantAnalysis(t, dir, "within_tolerance |", "5e2829342315d1ff")
	replay(image, only(t, dir, "*.image"))
	wantAnalysis(t, dir, "1 not_comparable", "both ")
	replay()
	if got := analysis(t, dir); !strings.HasPrefix(got, "identical | 1 times") || strings.Contains(got, "the code of") {
		t.Errorf("after a replay of the recorded code:\n%s", got)
	}
	replay(library)
	wantAnalysis(t, dir, "1 not_comparable", "matches smooth:3")
	// clang 18 puts dyn_ptr first.
	replay(only(t, testdata, "record/v18-stencil-fma/*.image"))
	wantAnalysis(t, dir, "1 not_comparable", "its parameters differ")
}
