package pipeline_test

import (
	"bytes"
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

const syclSamples, moreSyclSamples = "../testdata/sycl", "../../shared/captures/sycl"

// expectedArguments is worked out from the IR alone.
type expectedArguments struct {
	Name        string
	HasMask     bool    `json:"has_mask"`
	TotalArgs   int64   `json:"total_args"`
	DeadIndices []int64 `json:"dead_indices"`
	TotalBytes  int64   `json:"total_bytes"`
	DeadBytes   int64   `json:"dead_bytes"`
	ArgBytes    []int64 `json:"arg_bytes"`
}

func eachSyclCase(t *testing.T, test func(t *testing.T, c capture, want []expectedArguments)) {
	root := moreSyclSamples
	if _, err := os.Stat(root); err != nil {
		t.Log("skipping the further samples, which are not at", root)
		root = syclSamples
	}
	for _, path := range (capture{t, root}).glob("*/expected.json") {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			c := capture{t, filepath.Dir(path)}
			var expected struct{ Kernels []expectedArguments }
			check(t, json.Unmarshal(c.read("expected.json"), &expected))
			test(t, c, expected.Kernels)
		})
	}
}

// checkArguments holds every figure that is given to the expected one, and returns the rows.
func checkArguments(t *testing.T, o *outcome, want []expectedArguments) []schema.KernelArguments {
	t.Helper()
	got := rows(o, schema.DeadArguments)
	if len(got) != len(want) || o.Errors > 0 {
		t.Fatalf("%d kernels, want %d:\n%s", len(got), len(want), o.report())
	}
	rightOrNull := func(what string, n table.Null[int64], want int64) {
		t.Helper()
		equal(t, what, n, table.If(n.Valid, want))
	}
	for i, k := range got {
		w := want[i]
		equal(t, "kernel", k.Kernel, w.Name)
		rightOrNull(w.Name+" total_args", k.TotalArgs, w.TotalArgs)
		rightOrNull(w.Name+" total_bytes", k.TotalBytes, w.TotalBytes)
		rightOrNull(w.Name+" dead_args", k.DeadArgs, int64(len(w.DeadIndices)))
		rightOrNull(w.Name+" dead_bytes", k.DeadBytes, w.DeadBytes)
		rightOrNull(w.Name+" live_bytes", k.LiveBytes, w.TotalBytes-w.DeadBytes)
		equal(t, w.Name+" over_limit", k.OverLimit, table.If(k.OverLimit.Valid, w.TotalBytes-w.DeadBytes > 2048))
		parameters := slices.DeleteFunc(rows(o, schema.Parameters), func(p schema.Parameter) bool { return p.Kernel != k.Kernel })
		equal(t, w.Name+" parameters", int64(len(parameters)), k.TotalArgs.V)
		for _, p := range parameters {
			rightOrNull(w.Name+" bytes", p.Bytes, w.ArgBytes[p.Ordinal])
			equal(t, w.Name+" dead", p.Dead, table.If(k.DeadArgs.Valid, slices.Contains(w.DeadIndices, p.Ordinal)))
		}
	}
	return got
}

func TestSyclFoldersGiveTheirExpectedValues(t *testing.T) {
	eachSyclCase(t, func(t *testing.T, c capture, want []expectedArguments) {
		// Each kind of file that has sizes must give them all.
		for _, patterns := range [][]string{{"*"}, {"*.table", "*.h"}, {"*.prop", "*.sym", "before.ll"}} {
			var paths []string
			for _, pattern := range patterns {
				paths = append(paths, c.glob(pattern)...)
			}
			if patterns[0] == "*" {
				paths = []string{c.path}
			}
			for i, k := range checkArguments(t, analyze(t, pipeline.Options{}, paths...), want) {
				if !k.DeadBytes.Valid || !k.OverLimit.Valid || k.SizesFrom == schema.FromSignatures || k.HasMask != want[i].HasMask {
					t.Errorf("from %v: %+v", patterns, k)
				}
			}
		}
	})
}

func TestEachSyclBinaryAloneGivesMasksAndLiveBytes(t *testing.T) {
	eachSyclCase(t, func(t *testing.T, c capture, want []expectedArguments) {
		linked, _ := filepath.Glob(filepath.Join(c.path, "*linked.o"))
		for _, path := range append(append(linked, c.glob("*.[es][lo]*")...), c.file("after.ll")) {
			unsized := 0
			for i, k := range checkArguments(t, analyze(t, pipeline.Options{}, path), want) {
				if unsized += oneIf(!k.DeadBytes.Valid); !k.DeadArgs.Valid || !k.LiveBytes.Valid || k.HasMask != want[i].HasMask {
					t.Errorf("from %s: %+v", path, k)
				}
			}
			if hasHostCode := !strings.HasSuffix(path, ".o") && !strings.HasSuffix(path, ".ll"); hasHostCode && unsized > 1 {
				t.Errorf("%s leaves the dead bytes of %d kernels unknown", path, unsized)
			}
		}
	})
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func TestMasksAloneGiveNoSizes(t *testing.T) {
	eachSyclCase(t, func(t *testing.T, c capture, want []expectedArguments) {
		o := analyze(t, pipeline.Options{}, c.file("*.table"))
		for _, k := range checkArguments(t, o, want) {
			if !k.DeadArgs.Valid || k.TotalBytes.Valid || k.DeadBytes.Valid || k.LiveBytes.Valid || k.OverLimit.Valid || k.SizesFrom != "" {
				t.Errorf("%+v", k)
			}
		}
		o.expect(0).says("MEASURED", "not shown to be within the argument limit")
	})
}

func exportedProperties(t *testing.T, path, source string) []byte {
	t.Helper()
	var out bytes.Buffer
	check(t, pipeline.ExportSyclProperties(t.Context(), &out, path, source, configs.Settings{}))
	return out.Bytes()
}

func sortedLines(text []byte, containing string) string {
	lines := slices.Sorted(strings.Lines(string(text)))
	lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, containing) })
	return strings.Join(slices.Compact(lines), "")
}

func TestSyclPropertiesAreExportedAsTheCompilerWroteThem(t *testing.T) {
	eachSyclCase(t, func(t *testing.T, c capture, _ []expectedArguments) {
		result := filepath.Join(t.TempDir(), "result")
		analyze(t, pipeline.Options{Output: result}, c.path)
		var all []byte
		for _, path := range c.glob("*.prop") {
			written := c.read(filepath.Base(path))
			equal(t, path, string(exportedProperties(t, path, "")), string(written))
			equal(t, path, string(exportedProperties(t, result, filepath.Base(path))), string(written))
			all = append(all, written...)
		}
		for _, path := range append(c.glob("*.[es][lo]*"), c.file("after.ll"), c.path) {
			equal(t, path, sortedLines(exportedProperties(t, path, ""), "_ZTS"), sortedLines(all, "_ZTS"))
		}
	})
	limits := capture{t, syclSamples + "/limits"}
	equal(t, "one image", sortedLines(exportedProperties(t, limits.file("*.so"), "*#0"), ""), sortedLines(limits.read("*esimd_0.prop"), ""))
}
