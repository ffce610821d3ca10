package main

import (
	"bufio"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// recordsOne stands in for a program that LLVM 23 records.
const recordsOne = `: > "$LIBOMPTARGET_RECORD_DIR/1111111111_2222222222.record_input"
echo "PluginInterface device 0 info: Launching kernel k with 1 blocks and 1 threads in SPMD mode" >&2
`

// kernlensProcess has no terminal and no launcher, whatever runs the tests.
func kernlensProcess(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	// CC keeps the capture library from being built, which a recording by LLVM 23 does without.
	cmd.Env = []string{asCommand + "=1", "PATH=" + os.Getenv("PATH"), "XDG_CACHE_HOME=" + t.TempDir(), "CC=false"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func TestCaptureEndsAsTheProgramDoes(t *testing.T) {
	for _, c := range []struct {
		script         string
		exitCode       int
		stdout, stderr string
	}{
		{recordsOne + `cat; echo "$0" "$@" >&2`, 0, "input", "--record -o a b\n"},
		{recordsOne + "exit 42", 42, "", ""},
		{recordsOne + "kill -SEGV $$", 128 + 11, "", ""},
		{"true", 2, "", "kernlens: nothing was captured"},
		{"exit 42", 42, "", "kernlens: nothing was captured"},
	} {
		cmd := kernlensProcess(t, "capture", "--record", "-o", t.TempDir(), "sh", "-c", c.script, "--record", "-o", "a b")
		var stdout, stderr strings.Builder
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("input"), &stdout, &stderr
		err := cmd.Run()
		if cmd.ProcessState.ExitCode() != c.exitCode || stdout.String() != c.stdout ||
			!strings.HasPrefix(stderr.String(), c.stderr) || c.stderr == "" && stderr.Len() > 0 {
			t.Errorf("%s\nended with %v, and printed %q and %q", c.script, err, &stdout, &stderr)
		}
	}
}

// MPI libraries reach their launcher through an inherited descriptor.
func TestCapturePassesOnOtherDescriptors(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "inherited"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	cmd := kernlensProcess(t, "capture", "--record", "-o", t.TempDir(), "--", "sh", "-c", recordsOne+"echo a >&3; echo b >&9")
	cmd.ExtraFiles = []*os.File{0: file, 6: file}
	err = cmd.Run()
	if got, _ := os.ReadFile(file.Name()); err != nil || string(got) != "a\nb\n" {
		t.Errorf("it ended with %v, and wrote %q", err, got)
	}
}

func TestCapturePassesOnSignals(t *testing.T) {
	for _, c := range []struct {
		trap     string
		signals  []syscall.Signal
		exitCode int
	}{
		{"trap 'exit 11' TERM", []syscall.Signal{syscall.SIGTERM}, 11},
		{"trap 'exit 12' QUIT", []syscall.Signal{syscall.SIGQUIT}, 12},
		{"trap 'exit 13' USR1", []syscall.Signal{syscall.SIGUSR1}, 13},
		{"trap 'echo' TERM; trap 'exit 0' USR2", []syscall.Signal{syscall.SIGTERM, syscall.SIGTERM, syscall.SIGUSR2}, 0},
		{":", []syscall.Signal{syscall.SIGTERM}, 128 + 15},
	} {
		if got := signalCapture(t, c.trap, c.signals...); got != c.exitCode {
			t.Errorf("%s: the exit code is %d, want %d", c.trap, got, c.exitCode)
		}
	}
}

// signalCapture sends each signal once the program has printed a line, and waits until no process holds its output.
func signalCapture(t *testing.T, trap string, signals ...syscall.Signal) (exitCode int) {
	t.Helper()
	cmd := kernlensProcess(t, "capture", "--record", "-o", t.TempDir(), "--", "sh", "-c", recordsOne+trap+"; echo; while :; do sleep 0.01; done")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	lines := bufio.NewReader(stdout)
	for _, signal := range signals {
		if err == nil {
			_, err = lines.ReadString('\n')
		}
		if err == nil {
			err = cmd.Process.Signal(signal)
		}
	}
	if err == nil {
		_, err = io.Copy(io.Discard, lines)
	}
	if err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // the exit code says it all
	return cmd.ProcessState.ExitCode()
}

func TestCaptureInterruptedAndKilled(t *testing.T) {
	if len(inheritedIgnores) > 0 || runtime.GOOS != "linux" {
		t.Skip("this needs Linux, and no ignored signal")
	}
	if got := signalCapture(t, "trap 'exit 14' INT", syscall.SIGINT); got != 14 {
		t.Errorf("after SIGINT the exit code is %d", got)
	}
	if got := signalCapture(t, ":", syscall.SIGKILL); got != -1 {
		t.Errorf("after SIGKILL the exit code is %d", got)
	}
}

func TestCaptureOfChosenRanks(t *testing.T) {
	dir := t.TempDir()
	var said []byte
	for _, rank := range []string{"0", "1", "2", "3"} {
		cmd := kernlensProcess(t, "capture", "--record", "--ranks", "0", "--ranks", "2-3", "-o", dir, "--",
			"sh", "-c", `printf $PMI_RANK; [ "$LIBOMPTARGET_RECORD" ] || exit 0; `+recordsOne)
		cmd.Env = append(cmd.Env, "PMI_SIZE=4", "PMI_RANK="+rank)
		output, err := cmd.CombinedOutput()
		if said = append(said, output...); err != nil {
			t.Fatalf("rank %s: %v: %s", rank, err, output)
		}
	}
	folders, _ := fs.Glob(os.DirFS(dir), "*")
	if string(said) != "0123" || strings.Join(folders, " ") != "rank-0 rank-2 rank-3" {
		t.Errorf("the ranks printed %q, and left %v", said, folders)
	}
}

func TestReplayExitCodes(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../testdata/record/v23-saxpy-match")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	tool := filepath.Join(t.TempDir(), "tool")
	if err := os.WriteFile(tool, []byte("#!/bin/sh\ncp ./*.record_output 1_2.replay_output\n"), 0o777); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		line     string
		exitCode int
		says     string
	}{
		{"replay . --tool false", 3, "Replayed 0 of 1"},
		{"analyze .", 3, "1 not_comparable"},
		{"replay . --tool " + tool, 0, "Replayed 1 of 1 with the recorded code"},
		{"analyze .", 0, "PASS"},
		{"replay . --image=", 2, "--image is empty"},
		{"replay . --image absent --tool " + tool, 2, "--image absent: no such file"},
		{"analyze .", 3, "1 not_comparable"},
		{"replay . --repetitions 0", 2, "above 0"},
		{"replay " + t.TempDir(), 2, "holds no recording"},
		{"capture -- true", 2, "output"},
		{"capture -o new --ranks 3-1 -- true", 2, "no rank or range"},
	} {
		var said strings.Builder
		if exitCode := run(t.Context(), strings.Fields(c.line), &said, &said); exitCode != c.exitCode || !strings.Contains(said.String(), c.says) {
			t.Errorf("kernlens %s: exit code %d\n%s", c.line, exitCode, &said)
		}
	}
}
