package pipeline_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extensionast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
	"kernlens/writers/markdown"
)

type renderedProblem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

type renderedCase struct {
	Class   string           `xml:"classname,attr"`
	Name    string           `xml:"name,attr"`
	Failure *renderedProblem `xml:"failure"`
	Error   *renderedProblem `xml:"error"`
	Skipped *renderedProblem `xml:"skipped"`
}

type renderedCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func rendered(t *testing.T, result string, write func(*pipeline.Stored, context.Context, io.Writer) error) string {
	t.Helper()
	stored, err := pipeline.Open(result)
	check(t, err)
	var out strings.Builder
	check(t, write(stored, t.Context(), &out))
	return out.String()
}

// renderedJUnit also checks that the stated counts are those of the cases, and that no two cases share a name.
func renderedJUnit(t *testing.T, result string) ([]renderedCase, renderedCounts) {
	t.Helper()
	var document struct {
		renderedCounts
		Cases []renderedCase `xml:"testsuite>testcase"`
	}
	check(t, xml.Unmarshal([]byte(rendered(t, result, (*pipeline.Stored).WriteJUnit)), &document))
	found, names := renderedCounts{Tests: len(document.Cases)}, map[[2]string]bool{}
	for _, c := range document.Cases {
		names[[2]string{c.Class, c.Name}] = true
		switch {
		case c.Failure != nil:
			found.Failures++
		case c.Error != nil:
			found.Errors++
		case c.Skipped != nil:
			found.Skipped++
		}
	}
	equal(t, "counts", document.renderedCounts, found)
	equal(t, "distinct names", len(names), found.Tests)
	return document.Cases, found
}

func renderResult(t *testing.T, settings configs.Settings, paths ...string) (string, *outcome) {
	t.Helper()
	result := filepath.Join(t.TempDir(), "result")
	return result, analyze(t, pipeline.Options{Settings: settings, Output: result}, paths...)
}

func TestRenderedChecksAgreeWithTheExitCode(t *testing.T) {
	unreplayed, cut, broken := copyOf(t, "v23-saxpy-match"), copyOf(t, "v23-saxpy-match"), copyOf(t, "v23-saxpy-match")
	unreplayed.remove("*.replay_output", "replay.log")
	cut.edit("*.replay_output", cutTo(100))
	broken.write("simdprof_hlif.txt", []byte("Channels (SIMD operations) executed by kernels/BBLs\n====\n"))
	const gemm = "demo/campaign/gemm"
	bug, known := filepath.Join(samples, "v23-histogram-bug"), []configs.Rule{{Kernel: "*", KnownFailure: true}}
	for name, c := range map[string]struct {
		path     string
		settings configs.Settings
		exitCode int64
		want     renderedCounts
		headline string
	}{
		"a match":                {filepath.Join(samples, "v23-pipeline"), configs.Settings{}, 0, renderedCounts{5, 0, 0, 0}, "✅ PASS"},
		"a divergence":           {bug, configs.Settings{}, 1, renderedCounts{1, 1, 0, 0}, "❌ FAIL"},
		"a known failure":        {bug, configs.Settings{Rules: known}, 0, renderedCounts{1, 0, 0, 1}, "➖ NO NEW FAILURE"},
		"no replay":              {unreplayed.path, configs.Settings{}, 0, renderedCounts{1, 0, 0, 1}, "➖ NOTHING COMPARED"},
		"a required replay":      {unreplayed.path, configs.Settings{RequireReplay: true}, 1, renderedCounts{1, 1, 0, 0}, "❌ FAIL"},
		"known to have none":     {unreplayed.path, configs.Settings{RequireReplay: true, Rules: known}, 0, renderedCounts{1, 0, 0, 1}, "➖"},
		"a cut replay":           {cut.path, configs.Settings{}, 3, renderedCounts{2, 0, 2, 0}, "⚠️ INCOMPLETE"},
		"a failed input":         {broken.path, configs.Settings{}, 3, renderedCounts{2, 0, 1, 0}, "⚠️ INCOMPLETE"},
		"only measurements":      {gemm, configs.Settings{}, 0, renderedCounts{1, 0, 0, 1}, "➖ MEASURED"},
		"a bound that meets one": {gemm, configs.Settings{MinEfficiency: new(0.5)}, 0, renderedCounts{1, 0, 0, 1}, "➖"},
		"below the minimum":      {gemm, configs.Settings{MinEfficiency: new(1.0)}, 1, renderedCounts{1, 1, 0, 0}, "❌ FAIL"},
	} {
		t.Run(name, func(t *testing.T) {
			result, o := renderResult(t, c.settings, c.path)
			equal(t, "exit code", o.ExitCode, c.exitCode)
			cases, counts := renderedJUnit(t, result)
			equal(t, "JUnit", counts, c.want)
			if cases[0].Class == "run" && name != "only measurements" {
				t.Error("no check explains the exit code")
			}
			contains(t, rendered(t, result, (*pipeline.Stored).WriteMarkdown), "## "+c.headline)
			contains(t, rendered(t, result, (*pipeline.Stored).WriteHTML), fmt.Sprint("exit code ", c.exitCode))
		})
	}
}

func TestRenderedFailureSaysWhere(t *testing.T) {
	result, _ := renderResult(t, configs.Settings{}, samples)
	cases, _ := renderedJUnit(t, result)
	failed := only(t, cases, func(c renderedCase) bool { return c.Class == "replay.v23-histogram-bug" })
	equal(t, "name", failed.Name, "main:14")
	contains(t, failed.Failure.Message, "7 of 61 elements differing in bins")
	contains(t, failed.Failure.Detail, "bins[3] 394 393 -1")
	contains(t, rendered(t, result, (*pipeline.Stored).WriteMarkdown), "### Act on first 1. **diverged** `main:14` in `v23-histogram-bug`: ")
}

func TestRenderedFormatsOpenTheFirstRelease(t *testing.T) {
	const result = "../testdata/result-v1"
	if _, counts := renderedJUnit(t, result); counts.Failures == 0 {
		t.Errorf("its divergence is not among %+v", counts)
	}
	contains(t, rendered(t, result, (*pipeline.Stored).WriteMarkdown), "FAIL")
	contains(t, rendered(t, result, (*pipeline.Stored).WriteHTML), "made without maps")
}

func TestRenderedNamesStayText(t *testing.T) {
	const name = "a|b\\|c`d``` <img src=x> [l](#x) *e* @all #1 &amp; ]]> \x1b[2J\n# h \u202e"
	const printed = "a|b\\|c`d``` <img src=x> [l](#x) *e* @all #1 &amp; ]]> \\x1b[2J\\n# h \\u202e"
	root := t.TempDir()
	copyTo(t, "v23-histogram-bug", filepath.Join(root, name))
	result, _ := renderResult(t, configs.Settings{Run: name, Labels: []string{"k=" + name}}, root)
	cases, _ := renderedJUnit(t, result)
	equal(t, "class", cases[0].Class, "replay."+printed)

	page := []byte(rendered(t, result, (*pipeline.Stored).WriteMarkdown))
	var spans []string
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(page))
	check(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch n := node.(type) {
		case *ast.CodeSpan:
			var span strings.Builder
			for part := n.FirstChild(); part != nil && entering; part = part.NextSibling() {
				span.Write(part.(*ast.Text).Value(page))
			}
			spans = append(spans, span.String())
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			if words := string(n.Value(page)); strings.ContainsAny(words, "@#[]|`") {
				t.Errorf("%q is outside code", words)
			}
		case *ast.HTMLBlock:
			if markup := string(n.Lines().Value(page)); !strings.Contains(markup, "details>") || strings.Contains(markup, "img") {
				t.Errorf("%q is markup", markup)
			}
		case *ast.Document, *ast.Heading, *ast.FencedCodeBlock, *ast.Emphasis, *ast.List, *ast.ListItem, *ast.TextBlock,
			*extensionast.Table, *extensionast.TableHeader, *extensionast.TableRow, *extensionast.TableCell:
		default:
			t.Errorf("the page has a %s", node.Kind())
		}
		return ast.WalkContinue, nil
	}))
	if !slices.Contains(spans, printed) {
		t.Errorf("the folder is not among %q", spans)
	}
	for _, out := range []string{string(page), rendered(t, result, (*pipeline.Stored).WriteHTML)} {
		if strings.ContainsAny(out, "\x1b\u202e") {
			t.Error("a control character is in the page")
		}
	}
}

func TestRenderedMarkdownFitsWithManyFailures(t *testing.T) {
	// Every copy is a kernel of one name, whose output is missing.
	c := copyOf(t, "v23-histogram-bug")
	c.path = filepath.Join(c.path, strings.Repeat("ü", 120), strings.Repeat("long", 60))
	check(t, os.MkdirAll(c.path, 0o777))
	sample := capture{t, filepath.Join(samples, "v23-histogram-bug")}
	for i := range 150 {
		c.write(fmt.Sprintf("%d_1.json", i), sample.read("*_*.json"))
		c.write(fmt.Sprintf("%d_1.replay_output", i), nil)
	}
	result, o := renderResult(t, configs.Settings{}, filepath.Dir(filepath.Dir(c.path)))
	_, counts := renderedJUnit(t, result)
	equal(t, "errors", int64(counts.Errors), o.NotComparable+o.FilesFailed)
	page := rendered(t, result, (*pipeline.Stored).WriteMarkdown)
	if len(page) > markdown.MaxBytes || counts.Errors < 150 {
		t.Errorf("%d bytes for %d errors", len(page), counts.Errors)
	}
	contains(t, page, fmt.Sprintf("Left out: %d more checks", counts.Errors+counts.Failures-30))
}

func TestAShardIsNotRenderedAsAWholeRun(t *testing.T) {
	output := t.TempDir()
	shardInto(t, output, pipeline.Shard{Index: 0, Count: 2}, configs.Settings{Run: "night"}, samples+"/v23-pipeline", samples+"/v23-stencil-fma")
	contains(t, rendered(t, output, (*pipeline.Stored).WriteMarkdown), "## ➖ SHARD 0/2: PASS")
	contains(t, rendered(t, output, (*pipeline.Stored).WriteJUnit), "night (shard 0/2)", `<skipped message="shard: merge them`)
}

func TestBufferMapPlacesAndSizesErrors(t *testing.T) {
	// 64,000 ones make slices of 1,000. Slice 63 is one ULP off throughout, but for a 2 and a NaN near its end.
	var record, replay []byte
	for i := range 64_000 {
		bits := math.Float32bits(1)
		record = binary.LittleEndian.AppendUint32(record, bits)
		if i/1000 == 63 {
			bits++
		}
		replay = binary.LittleEndian.AppendUint32(replay, bits)
	}
	c := capture{t, t.TempDir()}
	c.write("record", record)
	c.write("replay", putF32(4*63_900, 2)(putF32(4*63_999, float32(math.NaN()))(replay)))
	want := schema.BufferMap{
		SliceElements: some(1000), WrittenSlices: table.Null[uint64]{}, DifferingBySlice: make([]int64, 64), FailingBySlice: make([]int64, 64),
		HistogramElements: some(64 + 2), ErrorHistogram: make([]int64, 25), FailingHistogramElements: some(2), FailingHistogram: make([]int64, 25),
	}
	want.DifferingBySlice[63], want.FailingBySlice[63] = 1000, 2
	want.ErrorHistogram[1], want.ErrorHistogram[24], want.FailingHistogram[24] = 64, 1, 1 // 2 is 2^23 floats above 1
	result := filepath.Join(t.TempDir(), "result")
	o := collect(t, pipeline.Options{Output: result}, func(o pipeline.Options) (*pipeline.Result, error) {
		return pipeline.Diff(t.Context(), c.file("record"), c.file("replay"), "f32", o)
	})
	equal(t, "map", rows(o, schema.Buffers)[0].BufferMap, want)
	contains(t, rendered(t, result, (*pipeline.Stored).WriteHTML), "Drawn: 2 of 2 out of tolerance, and 64 of 998 within it.", `"notFinite":1`)
}

func TestNamesCannotSteerATerminalOrBreakXML(t *testing.T) {
	const name, printed = "k\x1b[2J\a\u009b\u202e]]><b>", `k\x1b[2J`
	root := t.TempDir()
	rename := func(sample, to, old, name string) {
		content, err := os.ReadFile(sample)
		check(t, err)
		if !strings.Contains(string(content), old) {
			t.Fatalf("%s has no %q", sample, old)
		}
		capture{t, root}.write(to, []byte(strings.ReplaceAll(string(content), old, name)))
	}
	rename("demo/campaign/gemm/simdprof_hlif.txt", name+".txt", "GEMM", name)
	rename("../testdata/mca/regions/v22.txt", "loop.txt", "hash step", name)
	rename("../testdata/events/loop_transfers/mixed.log", "solver.log", "Name=u", "Name="+name)
	copyTo(t, "v23-histogram-bug", filepath.Join(root, name))
	quoted, err := json.Marshal(name)
	check(t, err)
	const stem = name + "/13051498667147714082_9883226215827474840"
	rename(filepath.Join(root, stem+".json"), stem+".json", `"__omp_offloading_fe00_9c473d_main_l14"`, string(quoted))

	nights := t.TempDir()
	results := []string{filepath.Join(nights, name+"1"), filepath.Join(nights, name+"2"), filepath.Join(t.TempDir(), "c"), filepath.Join(t.TempDir(), "h")}
	for i, result := range results[:2] {
		settings := configs.Settings{Run: name, Labels: []string{fmt.Sprint("k=", name, i)}, MinEfficiency: new(1.0)}
		analyze(t, pipeline.Options{Settings: settings, Output: result}, root)
		check(t, os.RemoveAll(filepath.Join(root, stem+".replay_output")))
		copyTo(t, "v23-saxpy-match", filepath.Join(root, fmt.Sprint(name, i)))
	}
	_, err = pipeline.Compare(t.Context(), results[:1], results[1:2], pipeline.Options{Output: results[2]})
	check(t, err)
	_, err = pipeline.History(t.Context(), nights, pipeline.Options{Output: results[3]})
	check(t, err)

	whole := func(s *pipeline.Stored, ctx context.Context, w io.Writer) error { return s.WriteReport(ctx, w, true) }
	for _, result := range results {
		renderedJUnit(t, result)
		for _, out := range []string{
			rendered(t, result, whole), rendered(t, result, (*pipeline.Stored).WriteMarkdown),
			rendered(t, result, (*pipeline.Stored).WriteJUnit), rendered(t, result, (*pipeline.Stored).WriteHTML),
		} {
			if at := strings.IndexAny(out, "\x1b\a\u009b\u202e\ufffd"); at >= 0 {
				t.Errorf("a control character ends %q", out[max(at-200, 0):at+1])
			}
			contains(t, out, printed)
		}
	}
}

func TestRenderedComparisonHasACaseForEachKernelAndMetric(t *testing.T) {
	c := copyOf(t, "v23-pipeline")
	base, _ := renderResult(t, configs.Settings{}, c.path)
	c.remove("2289488987378274382_*.replay_output", "replay.log")
	next, _ := renderResult(t, configs.Settings{}, c.path)
	result := filepath.Join(t.TempDir(), "result")
	changes, err := pipeline.Compare(t.Context(), []string{base}, []string{next}, pipeline.Options{Output: result})
	check(t, err)

	cases, counts := renderedJUnit(t, result)
	unsettled := int(changes.Inconclusive + changes.Added + changes.Removed)
	equal(t, "counts", counts, renderedCounts{1 + unsettled + int(changes.Unchanged+changes.Improved), 1, 0, unsettled})
	failed := only(t, cases, func(c renderedCase) bool { return c.Failure != nil })
	equal(t, "the failure", failed.Class+" "+failed.Name, "verdict main:37")
	contains(t, rendered(t, result, (*pipeline.Stored).WriteMarkdown),
		"## ❌ FAIL", "| failed | `verdict` | `main:37` |", "regressed: identical to not_replayed", "| `time_ns` | 0 | 0 | 0 | 5 | 0 |")
}
