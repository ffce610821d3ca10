package pipeline_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"kernlens/internal/schema"
	"kernlens/pipeline"
)

func TestTextAsPeopleSaveItGivesTheCleanResult(t *testing.T) {
	replacing := func(old, replacement string) func([]byte) []byte {
		return func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(old), []byte(replacement)) }
	}
	encoded := func(order unicode.Endianness) func([]byte) []byte {
		return func(text []byte) []byte {
			data, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(text)
			check(t, err)
			return data
		}
	}
	clean := copyOf(t, "v23-pipeline").analyze()
	for name, change := range map[string]func([]byte) []byte{
		"CRLF": replacing("\n", "\r\n"), "CR": replacing("\n", "\r"), "blank lines": replacing("\n", "\n\n"),
		"padded blanks": replacing(" ", " \t "), "UTF-16LE": encoded(unicode.LittleEndian), "UTF-16BE": encoded(unicode.BigEndian),
		"UTF-8 mark":       func(text []byte) []byte { return append([]byte("\ufeff"), text...) },
		"no-break spaces":  replacing(": ", ":\u00a0"),
		"a stray NUL":      replacing("=== Kernel", "\x00\n=== Kernel"),
		"no final newline": bytes.TrimSpace,
		"program output":   replacing("\n", "\nstep 3, residual 0.25\n"),
		"a very long line": replacing("=== Kernel", strings.Repeat(".", 3<<20)+"\n=== Kernel"),
	} {
		t.Run(name, func(t *testing.T) {
			c := copyOf(t, "v23-pipeline")
			for _, pattern := range []string{"*.json", "*.log", "report.txt"} {
				c.edit(pattern, change)
			}
			sameAnswers(t, c.analyze(), clean)
		})
	}
	t.Run("all in one file", func(t *testing.T) {
		c := copyOf(t, "v23-pipeline")
		c.write("job.out", slices.Concat(c.read("info.log"), []byte("done"), c.read("report.txt"), c.read("replay.log")))
		c.remove("*.log", "report.txt")
		o := c.analyze()
		sameAnswers(t, o, clean)
		job := only(t, rows(o, schema.Inputs), func(i schema.Input) bool { return i.Source == "job.out" })
		equal(t, "format", job.Format, "record-report+info-log+replay-log")
	})
}

func sameAnswers(t *testing.T, got, want *outcome) {
	t.Helper()
	equal(t, "problems", got.Problems(), nil)
	equal(t, "launches", rows(got, schema.Launches), rows(want, schema.Launches))
	equal(t, "buffers", rows(got, schema.Buffers), rows(want, schema.Buffers))
	equal(t, "replay times", len(rows(got, schema.ReplayTimes)), len(rows(want, schema.ReplayTimes)))
}

func sourceFolders(o *outcome) (folders []string) {
	for _, l := range rows(o, schema.Launches) {
		folders = append(folders, filepath.Dir(l.Source))
	}
	return folders
}

func TestEachFolderIsReadOnceInPathOrder(t *testing.T) {
	top := t.TempDir()
	for _, folder := range []string{"a-b", "a/x", "b/x"} {
		copyTo(t, saxpy, filepath.Join(top, folder))
	}
	check(t, os.Symlink("b", top+"/0-latest"))
	check(t, os.Symlink("..", top+"/a/up"))
	check(t, os.Symlink(copyOf(t, saxpy).path, top+"/elsewhere"))
	check(t, syscall.Mkfifo(top+"/a/pipe", 0o666))
	analyze(t, pipeline.Options{Output: top + "/a/result"}, top+"/b")

	o := analyze(t, pipeline.Options{}, top)
	equal(t, "one path", sourceFolders(o), []string{"a/x", "a-b", "b/x", "elsewhere"})
	equal(t, "skipped: the pipe, and no result file", o.FilesSkipped, 1)
	equal(t, "paths with one last element", sourceFolders(analyze(t, pipeline.Options{}, top+"/b/x", top+"/a/x")), []string{"a/x", "b/x"})
	equal(t, "overlapping paths", sourceFolders(analyze(t, pipeline.Options{}, top+"/a", top+"/a/x", top+"/a/")), []string{"x"})
}

func TestFilesThatAreNotOurs(t *testing.T) {
	c := copyOf(t, saxpy)
	c.write("2027_01.json", []byte("{"))
	c.write("disk.image", nil)
	c.write("run.sh", []byte("llvm-omp-kernel-replay --verify "+saxpyStem+".json\n"))
	equal(t, "skipped", c.analyze().expect(0, identical).FilesSkipped, 3)

	analyze(t, pipeline.Options{}, c.file("888*.json"), c.file("run.sh")).expect(3, identical).says("run.sh: error")
	for _, path := range []string{c.file("run.sh"), t.TempDir()} {
		if _, err := pipeline.Analyze(t.Context(), []string{path}, pipeline.Options{}); !errors.Is(err, pipeline.ErrNothingRecognised) {
			t.Errorf("%s: error is %v", path, err)
		}
	}
}

func TestPipesDevicesAndLoopsAreNotOpened(t *testing.T) {
	c := copyTo(t, saxpy, filepath.Join(t.TempDir(), "ça va"))
	check(t, syscall.Mkfifo(filepath.Join(c.path, "pipe.log"), 0o666))
	for name, target := range map[string]string{"zero.log": "/dev/zero", "loop": "loop", "up": "..", "gone": "nothing"} {
		check(t, os.Symlink(target, filepath.Join(c.path, name)))
	}
	equal(t, "skipped", c.analyze().expect(0, identical).says("loop: warning: this link leads nowhere").FilesSkipped, 4)
	o := analyze(t, pipeline.Options{}, c.file("888*.json"), c.file("pipe.log")).expect(3, identical).says("save it to a file first")
	equal(t, "errors", o.Errors, 1)
}

func TestPermissions(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may read and write anything")
	}
	c := copyOf(t, saxpy)
	check(t, os.Chmod(c.path, 0o555))
	t.Cleanup(func() { check(t, os.Chmod(c.path, 0o755)) })
	c.analyze().expect(0, identical)
	if _, err := pipeline.Analyze(t.Context(), []string{c.path}, pipeline.Options{Output: filepath.Join(c.path, "result")}); !errors.Is(err, os.ErrPermission) {
		t.Errorf("writing in a read-only folder: %v", err)
	}
	check(t, os.Chmod(c.file("replay.log"), 0))
	analyze(t, pipeline.Options{}, c.file("888*.json")).expect(3, identical).says("replay.log: error")
	check(t, os.Chmod(c.file("*.replay_output"), 0))
	c.analyze().expect(3, notComparable).says("permission denied")
	check(t, os.Chmod(c.path, 0))
	analyze(t, pipeline.Options{}, c.path, filepath.Join(samples, saxpy)).expect(3, identical).says("permission denied")
}

func TestASnapshotThatIsAPipeDoesNotHang(t *testing.T) {
	c := copyOf(t, saxpy)
	replay := c.file("*.replay_output")
	c.remove("*.replay_output")
	check(t, syscall.Mkfifo(replay, 0o666))
	c.analyze().expect(3, notComparable).says("not a regular file")
}

func TestAReportAboveItsFolderIsNotAMissingKernel(t *testing.T) {
	top := t.TempDir()
	c := copyTo(t, saxpy, filepath.Join(top, saxpy))
	check(t, os.Rename(c.file("report.txt"), top+"/job.out"))
	analyze(t, pipeline.Options{}, top).expect(0, identical).says("is used only if it lies there")
}

func TestNamesStayText(t *testing.T) {
	c := copyOf(t, "v23-histogram-bug")
	c.replace("*.json", "_main_", `_\u001b[2J`+strings.Repeat("é漢", 80)+`\n_`)
	c.remove("report.txt")
	check(t, os.Rename(c.path, filepath.Dir(c.path)+"/bad\xff\a"))
	o := analyze(t, pipeline.Options{}, filepath.Dir(c.path)).expect(1, diverged).says(`\x1b[2J`, "bad\uFFFD\\a")
	equal(t, "control characters", strings.ContainsAny(o.report(), "\x1b\a"), false)
}
