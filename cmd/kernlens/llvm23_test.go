package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var llvm23Root = flag.String("llvm23", "", "folder that .ci/llvm23-root.sh has unpacked")

// llvm23Job is a folder in that root. It starts with the sample programs, and with this test as kernlens.
type llvm23Job struct {
	t    *testing.T
	path string
}

func newLLVM23Job(t *testing.T) llvm23Job {
	t.Helper()
	if *llvm23Root == "" {
		t.Skip("SKIPPED: this needs -llvm23 and root; .ci/checks/capture.sh runs it")
	}
	j := llvm23Job{t, filepath.Join(*llvm23Root, "job", t.Name())}
	t.Cleanup(func() { os.RemoveAll(j.path) })
	j.must(os.CopyFS(j.path, os.DirFS("../../testdata/programs")))
	self, err := os.ReadFile(os.Args[0])
	j.must(err)
	j.must(os.WriteFile(filepath.Join(j.path, "kernlens"), self, 0o777))
	return j
}

func (j llvm23Job) must(err error) {
	j.t.Helper()
	if err != nil {
		j.t.Fatal(err)
	}
}

// run checks a shell command's exit code and output. $CLANG holds the flags for the CPU device.
func (j llvm23Job) run(command string, exitCode int, says ...string) string {
	j.t.Helper()
	cmd := exec.CommandContext(j.t.Context(), "bash", "../../.ci/llvm23-root.sh", "run", *llvm23Root,
		"LD_PRELOAD=/usr/lib/cpu_arena.so", "CPU_ARENA=va:4", asCommand+"=1", "CLANG=-O2 -g -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu",
		"sh", "-ec", "cd "+j.t.Name()+"; PATH=$PWD:$PATH; "+command)
	said, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitCode {
		j.t.Fatalf("%s\nended with %v, want %d:\n%s", command, err, exitCode, said)
	}
	for _, words := range says {
		if !strings.Contains(strings.Join(strings.Fields(string(said)), " "), words) {
			j.t.Errorf("%s\ndoes not say %q:\n%s", command, words, said)
		}
	}
	return string(said)
}

// edit writes a changed copy of a source as edited-NAME, two lines further down.
func (j llvm23Job) edit(name, old, replacement string) {
	j.t.Helper()
	source, err := os.ReadFile(filepath.Join(j.path, name))
	j.must(err)
	source = bytes.Replace(source, []byte(old), []byte(replacement), 1)
	j.must(os.WriteFile(filepath.Join(j.path, "edited-"+name), append([]byte("\n\n"), source...), 0o666))
}

func TestLLVM23FindsRoundingWithinTolerance(t *testing.T) {
	j := newLLVM23Job(t)
	j.run("clang $CLANG -ffp-contract=off stencil.c -o app", 0)
	if said := j.run("kernlens capture --record -o recording -- ./app", 0, "buffer out f64"); strings.Contains(said, " info: ") {
		t.Errorf("the log reached the user:\n%s", said)
	}
	j.run("sha256sum recording/* > sums; kernlens replay recording; kernlens analyze recording", 0, "1 identical")

	j.edit("stencil.c", "", "")
	j.run("clang $CLANG -mfma -ffp-contract=fast edited-stencil.c -o fma; kernlens replay recording --image fma --repetitions 3", 0, "Replayed 1 of 1")
	verdict := []string{"1 within_tolerance", "out (f64)", "of 3,185 elements differing, 0 out of tolerance", "built by Debian clang version 23"}
	j.run("kernlens analyze recording", 0, verdict...)
	j.run("sha256sum -c sums; cat recording/replay.log", 0, "Replay time (3)", "exit status: 0")

	// The other build's own recording holds its bare image, and the output that the replay must give.
	j.run("kernlens capture --record -o other -- ./fma; cp other/*.image fma.image", 0)
	image, err := os.ReadFile(filepath.Join(j.path, "fma.image"))
	j.must(err)
	j.run("cat recording/replay.log", 0, fmt.Sprintf("image sha256: %x", sha256.Sum256(image)))
	j.run("kernlens replay recording --image fma.image; kernlens analyze recording", 0, verdict...)
	j.run("kernlens diff other/*.record_output recording/*.replay_output", 0, "1 identical")
}

func TestLLVM23FindsFaults(t *testing.T) {
	j := newLLVM23Job(t)
	j.run("clang $CLANG histogram.c -o app; kernlens capture --record -o recording -- ./app", 0)
	j.run("clang $CLANG -DSKIP=7 histogram.c -o skip; kernlens replay recording --image skip", 0)
	j.run("kernlens analyze recording", 1, "1 diverged", "bins (i32): 7 of 61 elements differing")
	j.run("clang $CLANG -shared -fPIC -DSKIP=7 histogram.c -o skip.so; kernlens replay recording --image skip.so; kernlens analyze recording", 1, "1 diverged")
	j.run("clang $CLANG -c histogram.c; kernlens replay recording --image histogram.o", 2, "no linked device code")

	const increment = "bins[samples[i] % nbins]++;"
	for _, c := range []struct{ old, replacement, reason string }{
		{"int *bins", "long *bins", "its parameters differ"},
		{increment, increment + "*(volatile int *)0 = 1;", "signal 11"},
		{increment, increment + "while (*(volatile int *)bins >= 0) {}", "timed out"},
	} {
		j.run("kernlens replay recording; kernlens analyze recording", 0, "PASS")
		j.edit("histogram.c", c.old, c.replacement)
		j.run("clang $CLANG edited-histogram.c -o faulty; kernlens replay recording --image faulty --timeout 4s", 3, c.reason)
		j.run("kernlens analyze recording", 3, "1 not_comparable", c.reason)
	}
}

func TestLLVM23RanksDevicesAndTemplates(t *testing.T) {
	j := newLLVM23Job(t)
	j.edit("pipeline.cpp", "", "")
	j.run("clang++ $CLANG pipeline.cpp -o app; clang++ $CLANG edited-pipeline.cpp -o moved", 0)
	j.run("kernlens capture --record --device 1 -o idle -- ./app", 2, "the kernels ran on device 0")
	j.run(`for rank in 0 1 2; do PMI_RANK=$rank OMP_DEFAULT_DEVICE=$rank kernlens capture --record --ranks 1-2 -o "a job" -- ./app; done`, 0)
	j.run(`kernlens replay "a job" --image moved; kernlens analyze "a job"`, 0, "10 identical", "rank-1/ 0 main:17", "rank-2/ 0 main:17")
}
