package pipeline_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/pipeline"
	live "kernlens/pipeline/capture"
)

const programs = "../testdata/programs/"

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	said, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, said)
	}
	return strings.TrimSpace(string(said))
}

// needLLVM22 returns a function that builds a program for the CPU device.
func needLLVM22(t *testing.T) func(source string, flags ...string) string {
	t.Helper()
	const libraries = "/usr/lib/llvm-22/lib"
	_, noClang := exec.LookPath("clang-22")
	if _, noRuntime := os.Stat(libraries + "/libomptarget.so"); noClang != nil || noRuntime != nil || runtime.GOARCH != "amd64" {
		t.Skip("SKIPPED: this needs Debian's clang-22, libomp-22-dev and liboffload-22-dev on x86-64; .ci/checks/capture.sh installs them")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return func(source string, flags ...string) string {
		program := filepath.Join(t.TempDir(), "app")
		output(t, "clang-22", append(flags, "-O1", "-g", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", "-Wl,-rpath,"+libraries, source, "-o", program)...)
		return program
	}
}

func captureLive(t *testing.T, options live.Options, command ...string) (dir string, status int) {
	t.Helper()
	var stderr strings.Builder
	options.Dir, options.Stderr = t.TempDir(), &stderr
	status, err := live.Run(t.Context(), command, options)
	check(t, err)
	equal(t, "standard error", stderr.String(), "")
	return options.Dir, status
}

func TestLiveEvents(t *testing.T) {
	build := needLLVM22(t)
	sources, _ := filepath.Glob(programs + "events/*.c")
	equal(t, "programs", len(sources), 6)
	for _, source := range sources {
		name := strings.TrimSuffix(filepath.Base(source), ".c")
		t.Run(name, func(t *testing.T) {
			program := build(source)
			for _, names := range []bool{false, true} {
				dir, status := captureLive(t, live.Options{Names: names}, program)
				equal(t, "status", status, 0)
				o := analyze(t, pipeline.Options{}, dir)
				checkEventAnswers(t, o, filepath.Join(eventSamples, name), "timed.log")
				equal(t, "the report has source lines", strings.Contains(o.report(), name+".c:"), names)
				equal(t, "the report names the flag", strings.Contains(o.report(), "--names"), !names)
			}
		})
	}

	t.Run("names last through a long run", func(t *testing.T) {
		dir, _ := captureLive(t, live.Options{Names: true}, build(programs+"overhead.c"), "5000", "0", "8")
		o := analyze(t, pipeline.Options{}, dir).expect(0)
		equal(t, "diagnostics", rows(o, schema.Diagnostics), nil)
		b := only(t, rows(o, schema.DataSites), func(s schema.DataSite) bool { return s.Variable == "b[0:bytes]" })
		equal(t, "copies of b at "+b.Place, b.ToDeviceCount, some(5000))
		equal(t, "place", b.Place, "overhead.c:12:1")
	})

	t.Run("data is not unused because the program died", func(t *testing.T) {
		program := build(programs + "killed.c")
		dir, _ := captureLive(t, live.Options{}, program, "abort")
		equal(t, "findings", rows(analyze(t, pipeline.Options{}, dir).expect(3).says("never exits"), schema.WasteFindings), nil)
		dir, _ = captureLive(t, live.Options{}, program)
		equal(t, "logs", len(rows(analyze(t, pipeline.Options{}, dir).expect(0), schema.EventLogs)), 1)
	})

	t.Run("a crash keeps what came before, and addr2line places it", func(t *testing.T) {
		program := build(programs + "crash.c")
		dir, status := captureLive(t, live.Options{}, program)
		equal(t, "status", status, 128+11)
		o := analyze(t, pipeline.Options{}, dir).expect(3).says("never ends")
		movement := rows(o, schema.DataMovements)[0]
		equal(t, "bytes to and from", []int64{movement.ToDeviceBytes.V, movement.FromDeviceBytes.V}, []int64{3 * 400, 2 * 400})
		region := only(t, rows(o, schema.Events)[:1], func(e schema.Event) bool { return e.Kind == schema.TargetEvent })
		contains(t, output(t, "addr2line", "-e", program, strconv.FormatUint(region.Code.V-1, 16)), "crash.c:5")
	})
}

func TestLiveRecordingByLLVM22(t *testing.T) {
	build := needLLVM22(t)
	arena := filepath.Join(t.TempDir(), "cpu_arena.so")
	output(t, "clang-22", "-O1", "-shared", "-fPIC", programs+"cpu_arena.c", "-o", arena)
	sound, faulty := build(programs+"histogram.c"), build(programs+"histogram.c", "-DSKIP=7")
	t.Setenv("LD_PRELOAD", arena)
	t.Setenv("CPU_ARENA", "size:14")

	// On the CPU device, this LLVM crashes at exit once every file is written.
	alone := exec.CommandContext(t.Context(), sound)
	alone.Dir, alone.Env = t.TempDir(), append(os.Environ(), "LIBOMPTARGET_RECORD=1")
	_ = alone.Run()
	if written, _ := os.ReadDir(alone.Dir); len(written) == 0 {
		t.Skip("SKIPPED: this build of LLVM 22 will not record on the CPU device")
	}
	yesterday, _ := captureLive(t, live.Options{Record: true}, sound)
	today, _ := captureLive(t, live.Options{Record: true}, faulty)
	bins := diff(t, yesterday, today, "").expect(1, schema.Diverged).buffer("bins")
	equal(t, "elements", bins.Elements, 61)

	_, err := live.Replay(t.Context(), yesterday, live.ReplayOptions{})
	contains(t, fmt.Sprint(err), "kernlens diff")
}
