package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const asCommand = "RUN_AS_KERNLENS"

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(asCommand) == "":
		m.Run()
	case os.Args[1] != onlyParse:
		main()
	default:
		if err := parse(os.Args[2:]); err != nil {
			log.Print(err)
			os.Exit(exitCouldNotRun)
		}
	}
}

func TestCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		line           string
		exitCode       int
		stdout, stderr string
	}{
		{"demo --captures c -o result --label cc=clang", 0, "FAIL: 1 of 7 comparisons diverged", ""},
		{"demo --captures c", 2, "", "name a new folder"},
		{"report result", 0, "cc=clang", ""},
		{"report result --format json", 0, `"labels":{"cc":"clang"}`, ""},
		{"report result --format pdf", 2, "", "text or json"},
		{"report c", 2, "", "not a result folder"},
		{"export result --as record-report", 0, "Total Instances: 5", ""},
		{"export result --as buffer --kernel smooth --buffer out", 0, "PAR1", ""},
		{"export result --as simdprof", 0, "chan[31]: 2048", ""},
		{"export c", 2, "", "must be one of record-report, simdprof"},
		{"analyze c/stencil --run r --shard 0/2 -o shard", 0, "SHARD 0/2", "only shard"},
		{"report shard", 0, "SHARD 0/2", ""},
		{"analyze c/stencil", 0, "PASS", ""},
		{"analyze c/stencil --rtol 0", 1, "FAIL", ""},
		{"analyze c/stencil result/report.txt", 3, "INCOMPLETE", "report.txt: error"},
		{"analyze c/histogram result/report.txt", 1, "FAIL", "report.txt: error"},
		{"analyze c -o c/stencil", 2, "", "not a result folder"},
		{"analyze c --rtol=-1", 2, "", "rtol: -1"},
		{"analyze c --config none.yaml", 2, "", "none.yaml"},
		{"analyze result", 2, "", "is a result folder"},
		{"analyze c/limits --argument-limit 2408", 0, "PASS", ""},
		{"analyze missing", 2, "", "no such file"},
		{"analyze", 2, "", "Usage: kernlens analyze"},
		{"diff c c", 0, "PASS: 7 of 7", "the same place"},
		{"diff c/stencil c/histogram", 3, "2 not comparable", ""},
		{"diff c/stencil/info.log c/stencil/info.log --atol 1", 2, "", "needs --type"},
		{"__complete export --as s", 0, "sycl-props", "NoFileComp"},
		{"analyse", 2, "", "analyze"},
	} {
		var stdout, stderr strings.Builder
		exitCode := run(t.Context(), strings.Fields(c.line), &stdout, &stderr)
		matches := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
		if exitCode != c.exitCode || !matches(stdout.String(), c.stdout) || !matches(stderr.String(), c.stderr) {
			t.Errorf("kernlens %s: exit code %d\nstdout: %s\nstderr: %s", c.line, exitCode, &stdout, &stderr)
		}
	}
}

func TestTheReadmeShowsWhatTheDemoPrints(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, shown, _ := strings.Cut(string(readme), "```text\n")
	shown, _, _ = strings.Cut(shown, "```")
	var stdout strings.Builder
	if run(t.Context(), []string{"demo"}, &stdout, os.Stderr); shown == "" || !strings.HasPrefix(stdout.String(), shown) {
		t.Errorf("the demo prints:\n%s", &stdout)
	}
}

func TestALostReportIsNoPass(t *testing.T) {
	closed, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil || closed.Close() != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	if exitCode := run(t.Context(), []string{"analyze", "../../pipeline/demo/campaign/stencil"}, closed, &stderr); exitCode != exitCouldNotRun {
		t.Errorf("exit code %d: %s", exitCode, &stderr)
	}
}

func TestCtrlCLeavesNothing(t *testing.T) {
	folder, parent := t.TempDir(), t.TempDir()
	huge := filepath.Join(folder, "holes")
	if err := errors.Join(os.WriteFile(huge, nil, 0o666), os.Truncate(huge, 1<<40)); err != nil {
		t.Skip("the file system holds no sparse terabyte:", err)
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "diff", huge, huge, "-o", filepath.Join(parent, "result"))
	cmd.Env = append(os.Environ(), asCommand+"=1")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for started, _ := os.ReadDir(parent); len(started) == 0; started, _ = os.ReadDir(parent) {
		time.Sleep(time.Millisecond)
	}
	err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait())
	if left, _ := os.ReadDir(parent); cmd.ProcessState.ExitCode() != exitInterrupted || len(left) > 0 {
		t.Errorf("it ended with %v, and left %v", err, left)
	}
}
