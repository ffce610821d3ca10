package pipeline_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

// expected is a sample's expected.json, worked out with cmp and Python.
type expected struct {
	Buffers []expectedBuffer
	Kernels []expectedKernel
	SHA256  map[string]string
}

type expectedBuffer struct {
	Name, Type    string
	Count, Offset int64
}

type expectedKernel struct {
	Stem, Name    string
	Launches      int64            `json:"launches_in_info_log"`
	Base          uint64           `json:"base_address"`
	SnapshotBytes int64            `json:"snapshot_bytes"`
	Written       byteFacts        `json:"input_vs_record"`
	Elements      map[string]int64 `json:"elements_written_by_kernel"`
	Globals       []expectedGlobal
	Replays       []struct {
		byteFacts
		File     string
		Padding  int64      `json:"leading_padding"`
		Unpadded *byteFacts `json:"after_dropping_padding"`
		Buffers  map[string]elementFacts
	}
}

type expectedGlobal struct {
	Name, Hex string
	Bytes     int64
}

type byteFacts struct {
	Bytes int64  `json:"differing_bytes"`
	First *int64 `json:"first_offset"`
	Last  *int64 `json:"last_offset"`
	Runs  int64
}

type elementFacts struct {
	Differing   int64    `json:"differing_elements"`
	First       *int64   `json:"first_index"`
	MaxAbs      *float64 `json:"max_abs"`
	MaxAbsIndex *int64   `json:"max_abs_index"`
	MaxRel      *float64 `json:"max_rel"`
	MaxRelIndex *int64   `json:"max_rel_index"`
	MaxULP      *uint64  `json:"max_ulp"`
	MaxULPIndex *int64   `json:"max_ulp_index"`
}

func pointer[T comparable](n table.Null[T]) *T {
	if !n.Valid {
		return nil
	}
	return &n.V
}

func TestSamplesGiveTheirExpectedValues(t *testing.T) {
	verdicts := map[string][]schema.Verdict{
		"v17-pipeline": slices.Repeat([]schema.Verdict{notReplayed}, 5), "v22-pipeline": slices.Repeat([]schema.Verdict{notReplayed}, 5),
		"v18-histogram-padded": {identical}, "v18-saxpy-match": {identical}, "v18-stencil-fma": {withinTolerance},
		"v22-globals": {notReplayed}, "v23-dot-teams": {identical, withinTolerance}, "v23-globals": {identical},
		"v23-histogram-bug": {diverged}, "v23-pipeline": slices.Repeat([]schema.Verdict{identical}, 5),
		"v23-saxpy-match": {identical}, "v23-stencil-fma": {withinTolerance}, "v23-stencil-rebuilt": {notReplayed},
	}
	entries, err := os.ReadDir(samples)
	check(t, err)
	equal(t, "samples", len(entries), len(verdicts))
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(samples, entry.Name(), "expected.json"))
			check(t, err)
			var want expected
			check(t, json.Unmarshal(data, &want))
			var rules []configs.Rule
			if entry.Name() == "v17-pipeline" { // it has no image to take types from
				rules = []configs.Rule{{Buffer: "f", Type: "f32"}, {Buffer: "d", Type: "f64"}, {Buffer: "idx", Type: "i64"}}
			}
			o := copyOf(t, entry.Name()).analyze(rules...)
			o.expect(int64(max(0, slices.Index(verdicts[entry.Name()], diverged)+1)), verdicts[entry.Name()]...)
			equal(t, "problems", o.Problems(), nil)
			equal(t, "kernels", o.Kernels, int64(len(want.Kernels)))
			for _, kernel := range want.Kernels {
				checkLaunch(t, o, want, kernel)
				checkReplays(t, o, want, kernel)
			}
		})
	}
}

func checkLaunch(t *testing.T, o *outcome, want expected, k expectedKernel) {
	source := k.Stem + ".json"
	l := only(t, rows(o, schema.Launches), func(l schema.Launch) bool { return l.Source == source })
	equal(t, "kernel", l.Kernel, k.Name)
	equal(t, "occurrences", l.Occurrences, some(k.Launches))
	equal(t, "snapshot bytes", l.SnapshotBytes, some(k.SnapshotBytes))
	equal(t, "image", l.ImageSHA256, want.SHA256[k.Stem+".image"])
	equal(t, "base", l.BaseAddress, table.Some(k.Base))

	var globals []expectedGlobal
	for _, g := range rows(o, schema.Globals) {
		if g.Source == source {
			globals = append(globals, expectedGlobal{g.Name, g.Hex, g.Bytes})
		}
	}
	if !slices.Equal(globals, k.Globals) {
		t.Errorf("globals are %v, want %v", globals, k.Globals)
	}
	for _, d := range rows(o, schema.Divergences) {
		if d.Source == source {
			got := byteFacts{d.WrittenBytes.V, pointer(d.FirstWrittenOffset), pointer(d.LastWrittenOffset), d.WrittenRuns.V}
			equal(t, "input against record", got, k.Written)
		}
	}
	for _, b := range want.Buffers {
		if got, ok := bufferAt(o, source, b.Offset, ""); ok {
			equal(t, b.Name+" type", got.ElementType, b.Type)
			equal(t, b.Name+" elements", got.Elements, b.Count)
			equal(t, b.Name+" written", got.WrittenElements, some(k.Elements[b.Name]))
			// The program prints its own name for the one buffer that it maps as f.
			equal(t, "name", got.Buffer, strings.Replace(b.Name, "field.data", "f", 1))
		} else if k.Elements[b.Name] > 0 {
			t.Errorf("%s has no row, and only a freed buffer may lack one", b.Name)
		}
	}
}

func checkReplays(t *testing.T, o *outcome, want expected, k expectedKernel) {
	for _, r := range k.Replays {
		d := only(t, rows(o, schema.Divergences), func(d schema.Divergence) bool { return d.Replay == r.File })
		got := byteFacts{d.DifferingBytes.V, pointer(d.FirstOffset), pointer(d.LastOffset), d.DifferingRuns.V}
		equal(t, "record against replay", got, *cmp.Or(r.Unpadded, &r.byteFacts))
		equal(t, "padding", d.LeadingPadding, some(r.Padding))
		for _, b := range want.Buffers {
			g, _ := bufferAt(o, d.Source, b.Offset, r.File)
			equal(t, b.Name, elementFacts{
				g.DifferingElements.V, pointer(g.FirstIndex), pointer(g.MaxAbs), pointer(g.MaxAbsIndex),
				pointer(g.MaxRel), pointer(g.MaxRelIndex), pointer(g.MaxULP), pointer(g.MaxULPIndex),
			}, r.Buffers[b.Name])
		}
	}
}

func bufferAt(o *outcome, source string, offset int64, replay string) (schema.Buffer, bool) {
	for _, b := range rows(o, schema.Buffers) {
		if b.Source == source && b.ByteOffset == offset && (replay == "" || b.Replay == replay) {
			return b, true
		}
	}
	return schema.Buffer{}, false
}

func TestRecordReportIsExportedByteForByte(t *testing.T) {
	reports, err := filepath.Glob(samples + "/*/report.txt")
	check(t, err)
	equal(t, "samples with a report", len(reports), 7)
	for _, report := range reports {
		want, err := os.ReadFile(report)
		check(t, err)
		stored := filepath.Join(t.TempDir(), "result")
		analyze(t, pipeline.Options{Output: stored}, filepath.Dir(report))
		for _, from := range []string{filepath.Dir(report), stored} {
			var got strings.Builder
			check(t, pipeline.ExportRecordReport(t.Context(), &got, from, configs.Settings{}))
			equal(t, from, got.String(), string(want))
		}
	}
	err = pipeline.ExportRecordReport(t.Context(), &strings.Builder{}, samples+"/v22-pipeline", configs.Settings{})
	contains(t, err.Error(), "only LLVM 23 and later")
}

func TestTypesComeFromDWARF(t *testing.T) {
	o := copyOf(t, "../more/v23-types").analyze().expect(1, diverged, identical, diverged)
	for name, want := range map[string]string{
		"pos": "f32", "wrap": "f32", "wave": "f64", "half": "f16", "brain": "bf16", "tint": "u16", "flag": "u8", "tiny": "i8",
		"table": "f32", "grid.cell": "f64", "part_of[8:16]": "f32", "weights": "f32", "part": "", "list": "", "wide": "", "grid": "",
	} {
		equal(t, name, o.buffer(name).ElementType, want)
	}
	equal(t, "a firstprivate array, which the log omits", o.buffer("weights").Elements, 3)
	// The three elements that -DBUG=1 changes: pos[7].y, part[9].id and part_of[11].
	o.says("pos[7]+4 2 3 1", "part[9]+8 0x09 0x0a", "part_of[11] 3 4 1")
	launch := rows(o, schema.Launches)[0]
	contains(t, launch.Producer, "clang version 23")
	equal(t, "order, from a report on stdout", launch.OrderFrom, schema.FromReport)
}

func TestFortranIsTypedByName(t *testing.T) {
	c := copyOf(t, "../more/v23-fortran")
	stem := strings.TrimSuffix(filepath.Base(c.file("*.json")), ".json")
	c.write(stem+".record_output", c.read("*.record_input"))
	type typed struct {
		Type     string
		Elements int64
	}
	typesOf := func(o *outcome) (types []typed) {
		for _, b := range rows(o, schema.Buffers) {
			types = append(types, typed{b.ElementType, b.Elements})
		}
		return types
	}
	o := c.analyze()
	equal(t, "key", rows(o, schema.Launches)[0].KernelKey, "solver::relax:10")
	equal(t, "u, the descriptor of v, v and hits", typesOf(o), []typed{{"f64", 100}, {"", 48}, {"f32", 100}, {"i32", 8}})

	c.replace("info.log", "Name=hits", "Name=u")
	equal(t, "with two buffers called u", typesOf(c.analyze()), []typed{{"", 800}, {"", 48}, {"f32", 100}, {"", 32}})

	c.replace("info.log", "Name=v", "Name=src/relax.f90")
	equal(t, "flang 22's names", rows(c.analyze(), schema.Buffers)[2].Buffer, "@848")
}

func TestArgumentsAreNamedWhereverDynPtrIs(t *testing.T) {
	for sample, want := range map[string][]string{
		"v18-saxpy-match": {"dyn_ptr", "n=1001", "y", "a=2.5", "x", "bias=-3"},
		"v23-saxpy-match": {"n=1001", "y", "a=2.5", "x", "bias=-3", "dyn_ptr"},
	} {
		var got []string
		for _, a := range rows(copyOf(t, sample).analyze(), schema.Arguments) {
			got = append(got, strings.TrimSuffix(a.Name+"="+a.ValueText, "="))
		}
		equal(t, sample, got, want)
	}
}

func TestReplayTimes(t *testing.T) {
	var got []int64
	for _, r := range rows(copyOf(t, "v23-saxpy-match").analyze(), schema.ReplayTimes) {
		got = append(got, r.TimeNS)
	}
	equal(t, "times", got, []int64{139231, 4278, 4569})
	resized := only(t, rows(copyOf(t, "v23-dot-teams").analyze(), schema.ReplayTimes), func(r schema.ReplayTime) bool { return r.TimeNS == 314600 })
	contains(t, resized.Replay, "_11865779135772897219.")
}
