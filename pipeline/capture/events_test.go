package capture_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"kernlens/pipeline/capture"
)

func queuedRuntime(t *testing.T) string {
	t.Helper()
	need(t, "cc")
	program := filepath.Join(t.TempDir(), "queued")
	mustRun(t, "cc", filepath.Join(testdata, "programs/queued_runtime.c"), "-o", program, "-ldl")
	return program
}

var copyEnd = regexp.MustCompile(`(?m)^  Callback DataOp EMI: endpoint=2 .* t=\d+ tid=\d+(?: hash=([0-9a-f]{16}))? *$`)

// copyHashes has an entry for each copy, which is empty if it has no hash.
func copyHashes(log string) (hashes []string) {
	for _, match := range copyEnd.FindAllStringSubmatch(log, -1) {
		hashes = append(hashes, match[1])
	}
	return hashes
}

// hashPattern writes "=" for a hash like the first, "x" for another and "-" for none.
func hashPattern(log string) (pattern string) {
	hashes := copyHashes(log)
	for _, hash := range hashes {
		switch hash {
		case "":
			pattern += "-"
		case hashes[0]:
			pattern += "="
		default:
			pattern += "x"
		}
	}
	return pattern
}

func TestEventsOfAQueuedDevice(t *testing.T) {
	program := queuedRuntime(t)
	for _, c := range []struct {
		scenario, pattern string
		status            int
	}{
		{"waits", "==", 0},
		{"long", strings.Repeat("=", 3002), 0},
		{"nowait", "=-", 0},
		{"no-region", "=-", 0},
		{"peer", "-", 0},
		{"killed", "===", 128 + 9},
	} {
		got := runCapture(t, capture.Options{}, program, c.scenario)
		check(t, got.err)
		log := read(t, got.dir, "events.log")
		if pattern := hashPattern(log); pattern != c.pattern || got.status != c.status || listing(got.dir) != "events.log" {
			t.Errorf("%s: hashes %s, status %d, files %s", c.scenario, pattern, got.status, listing(got.dir))
		}
		if strings.Contains(log, "\n\n") != (c.scenario == "killed") || strings.Contains(log, "\x00") {
			t.Errorf("%s: the log has the wrong padding", c.scenario)
		}
	}

	t.Run("every bit and every length changes the hash", func(t *testing.T) {
		hashes := copyHashes(read(t, runCapture(t, capture.Options{}, program, "payloads").dir, "events.log"))
		if slices.Sort(hashes); len(slices.Compact(hashes)) != 1000+8*1000 || hashes[0] == "" {
			t.Error("some payloads share a hash, or have none")
		}
	})
	t.Run("each process has a log", func(t *testing.T) {
		dir := runCapture(t, capture.Options{}, "sh", "-c", `cd / && "$0" fork && "$0" peer`, program).dir
		for name, want := range map[string]string{"events.log": "==", "events-2.log": "=x", "events-3.log": "-"} {
			if got := hashPattern(read(t, dir, name)); got != want {
				t.Errorf("%s has the hashes %s, want %s", name, got, want)
			}
		}
	})
	t.Run("ranks that the program launches", func(t *testing.T) {
		t.Setenv("SLURM_JOB_ID", "9")
		t.Setenv("SLURM_PROCID", "0")
		const job = `"$0" $1; PMI_RANK=12 "$0" $1; PMI_RANK=1 OMPI_COMM_WORLD_RANK=3 "$0" $1`
		dir := runCapture(t, capture.Options{}, "sh", "-c", job, program, "waits").dir
		if listing(dir) != "events.log rank-12 rank-3" || hashPattern(read(t, dir, "rank-3/events.log")) != "==" {
			t.Errorf("the capture holds %s", listing(dir))
		}
		if idle := runCapture(t, capture.Options{}, "sh", "-c", job, program, "idle"); listing(filepath.Dir(idle.dir)) != "" {
			t.Errorf("idle ranks left %s", listing(idle.dir))
		}
	})
	t.Run("a full disk is an error", func(t *testing.T) {
		got := runCapture(t, capture.Options{}, "sh", "-c", `trap "" XFSZ; ulimit -f 100; "$0" long`, program)
		wantError(t, got.err, "incomplete")
	})
	t.Run("a runtime that cannot give names", func(t *testing.T) {
		if got := runCapture(t, capture.Options{Names: true}, program, "waits"); got.err != nil || !strings.Contains(got.warnings, "no names") {
			t.Errorf("%+v", got)
		}
	})
	t.Run("the user's own tool", func(t *testing.T) {
		t.Setenv("OMP_TOOL_LIBRARIES", "/opt/theirs.so")
		if got := runCapture(t, capture.Options{}, program, "waits"); got.err != nil || !strings.Contains(got.warnings, "/opt/theirs.so") {
			t.Errorf("%+v", got)
		}
	})
	for why, command := range map[string][]string{
		"no OpenMP runtime loaded": {"true"}, "no offload device": {program, "no-device"}, "ran no target region": {program, "idle"},
	} {
		got := runCapture(t, capture.Options{}, command...)
		wantError(t, got.err, why)
		if _, err := os.Stat(got.dir); err == nil || !errors.Is(got.err, capture.ErrEmpty) {
			t.Errorf("%v left a folder, or no ErrEmpty", command)
		}
	}
}

func TestTheLibraryIsBuiltWhereNoOtherUserCanReplaceIt(t *testing.T) {
	need(t, "cc")
	shared, temporary := t.TempDir(), t.TempDir()
	check(t, os.Chmod(shared, 0o777))
	t.Setenv("XDG_CACHE_HOME", shared)
	t.Setenv("HOME", shared)
	t.Setenv("TMPDIR", temporary)
	library := func() string {
		return runCapture(t, capture.Options{}, "sh", "-c", `printf %s "$OMP_TOOL_LIBRARIES"`).stdout
	}

	t.Setenv("CC", "false")
	wantError(t, runCapture(t, capture.Options{}, "true").err, "false cannot build the capture library")
	t.Setenv("CC", "cc -O0")
	var ranks sync.WaitGroup
	var paths [3]string
	for i := range paths {
		ranks.Go(func() { paths[i] = library() })
	}
	ranks.Wait()
	t.Setenv("CC", "false")
	path := library()
	if !strings.Contains(path, temporary) || paths != [3]string{path, path, path} || listing(filepath.Dir(path)) != filepath.Base(path) {
		t.Errorf("the libraries are %v and then %s, beside %s", paths, path, listing(filepath.Dir(path)))
	}
	check(t, os.Chmod(filepath.Dir(path), 0o777))
	wantError(t, runCapture(t, capture.Options{}, "true").err, "other users can write to")
}
