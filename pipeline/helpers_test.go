package pipeline_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/google/go-cmp/cmp"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

const samples = "../testdata/record"

// capture is a writable copy of a sample.
type capture struct {
	t    *testing.T
	path string
}

func copyOf(t *testing.T, sample string) capture {
	t.Helper()
	return copyTo(t, sample, filepath.Join(t.TempDir(), filepath.Base(sample)))
}

// copyTo leaves out the answers, which users do not have.
func copyTo(t *testing.T, sample, path string) capture {
	t.Helper()
	check(t, os.CopyFS(path, os.DirFS(filepath.Join(samples, sample))))
	for _, answers := range []string{"expected.json", "program.stdout"} {
		check(t, os.RemoveAll(filepath.Join(path, answers)))
	}
	return capture{t, path}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	unwrapped := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(unwrapped, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (c capture) glob(pattern string) []string {
	c.t.Helper()
	paths, err := filepath.Glob(filepath.Join(c.path, pattern))
	if err != nil || len(paths) == 0 {
		c.t.Fatalf("no file matches %s (%v)", pattern, err)
	}
	return paths
}

func (c capture) file(pattern string) string { return c.glob(pattern)[0] }

func (c capture) read(pattern string) []byte {
	c.t.Helper()
	data, err := os.ReadFile(c.file(pattern))
	check(c.t, err)
	return data
}

func (c capture) write(name string, data []byte) {
	c.t.Helper()
	check(c.t, os.WriteFile(filepath.Join(c.path, name), data, 0o666))
}

// edit rewrites every file that matches.
func (c capture) edit(pattern string, change func([]byte) []byte) {
	c.t.Helper()
	for _, path := range c.glob(pattern) {
		name := filepath.Base(path)
		c.write(name, change(c.read(name)))
	}
}

func (c capture) replace(pattern, old, replacement string) {
	c.t.Helper()
	c.edit(pattern, func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(replacement)) })
}

func (c capture) remove(patterns ...string) {
	c.t.Helper()
	for _, pattern := range patterns {
		for _, path := range c.glob(pattern) {
			check(c.t, os.Remove(path))
		}
	}
}

func cutTo(n int) func([]byte) []byte { return func(data []byte) []byte { return data[:n] } }

func appending(text string) func([]byte) []byte {
	return func(data []byte) []byte { return append(data, text...) }
}

// flip changes the lowest bit at an offset: one ULP, if a float starts there.
func flip(offset int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[offset] ^= 1
		return data
	}
}

func putF32(offset int, v float32) func([]byte) []byte {
	return func(data []byte) []byte {
		binary.LittleEndian.PutUint32(data[offset:], math.Float32bits(v))
		return data
	}
}

// outcome is a run with its tables.
type outcome struct {
	*pipeline.Result
	t       *testing.T
	records []arrow.Record
}

func collect(t *testing.T, options pipeline.Options, run func(pipeline.Options) (*pipeline.Result, error)) *outcome {
	t.Helper()
	o := &outcome{t: t}
	options.OnBatch = func(_ string, batch arrow.Record) error {
		o.records = append(o.records, batch)
		return nil
	}
	var err error
	o.Result, err = run(options)
	check(t, err)
	for line := range strings.Lines(o.report()) {
		if len([]rune(line)) > 101 {
			t.Errorf("a line of the report is over 100 columns: %s", line)
		}
	}
	return o
}

func analyze(t *testing.T, options pipeline.Options, paths ...string) *outcome {
	t.Helper()
	return collect(t, options, func(o pipeline.Options) (*pipeline.Result, error) { return pipeline.Analyze(t.Context(), paths, o) })
}

func diff(t *testing.T, record, replay, elementType string) *outcome {
	t.Helper()
	return collect(t, pipeline.Options{}, func(o pipeline.Options) (*pipeline.Result, error) {
		return pipeline.Diff(t.Context(), record, replay, elementType, o)
	})
}

func withRules(rules []configs.Rule) pipeline.Options {
	return pipeline.Options{Settings: configs.Settings{Rules: rules}}
}

func (c capture) analyze(rules ...configs.Rule) *outcome {
	c.t.Helper()
	return analyze(c.t, withRules(rules), c.path)
}

func rows[Row any](o *outcome, of *table.Table[Row]) []Row {
	var all []Row
	for _, record := range o.records {
		all = append(all, of.Match(record).Rows()...)
	}
	return all
}

func only[Row any](t *testing.T, all []Row, match func(Row) bool) Row {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(all), func(r Row) bool { return !match(r) })
	if len(found) != 1 {
		t.Fatalf("%d rows match among %+v", len(found), all)
	}
	return found[0]
}

func (o *outcome) report() string {
	var text strings.Builder
	check(o.t, o.WriteReport(&text))
	return text.String()
}

// expect checks the exit code and every verdict, in order.
func (o *outcome) expect(exitCode int64, verdicts ...schema.Verdict) *outcome {
	o.t.Helper()
	var got []schema.Verdict
	for _, d := range rows(o, schema.Divergences) {
		got = append(got, d.Verdict)
	}
	if o.ExitCode != exitCode || !slices.Equal(got, verdicts) {
		o.t.Fatalf("exit code %d with %v, want %d with %v:\n%s", o.ExitCode, got, exitCode, verdicts, o.report())
	}
	return o
}

func (o *outcome) says(parts ...string) *outcome {
	o.t.Helper()
	contains(o.t, o.report(), parts...)
	return o
}

func (o *outcome) buffer(name string) schema.Buffer {
	o.t.Helper()
	return only(o.t, rows(o, schema.Buffers), func(b schema.Buffer) bool { return b.Buffer == name })
}

const (
	identical       = schema.Identical
	withinTolerance = schema.WithinTolerance
	diverged        = schema.Diverged
	notComparable   = schema.NotComparable
	notReplayed     = schema.NotReplayed
)

func some(n int64) table.Null[int64] { return table.Some(n) }
