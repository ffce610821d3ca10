package pipeline_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

func TestDiffAcrossARebuildEqualsTheReplay(t *testing.T) {
	recorded := copyOf(t, "v23-stencil-fma")
	// The rebuilt program's output is, byte for byte, this sample's replay.
	got := diff(t, recorded.path, copyOf(t, "v23-stencil-rebuilt").path, "").expect(0, withinTolerance).buffer("out")
	want := recorded.analyze().buffer("out")
	got.Comparison = want.Comparison
	equal(t, "out", got, want)
}

func TestDiffIgnoresWhatNeitherKernelWrote(t *testing.T) {
	// Two real runs, whose this->data pointers and struct padding differ.
	o := diff(t, copyOf(t, "v22-pipeline").path, copyOf(t, "v17-pipeline").path, "").expect(0, slices.Repeat([]schema.Verdict{identical}, 5)...)
	last := rows(o, schema.Divergences)[4]
	equal(t, "inputs", []string{last.KernelKey, last.InputDifferences}, []string{"sim::Field::shift:11", "this"})
	equal(t, "ignored", last.IgnoredBytes, last.InputDifferingBytes)
	equal(t, "whether they match is known", last.InputsMatch.Valid, false)
	o.says("neither side wrote: 1")
}

func TestDiffNamesTheFirstKernelToGoWrong(t *testing.T) {
	const signOfD0, signOfIdx200 = 1008 + 7, 3008 + 7
	changed := copyOf(t, "v22-pipeline")
	changed.edit("*scaleId*.output", flip(signOfD0))
	for _, later := range []string{"*_l37", "*_l11"} {
		changed.edit(later+".memory", flip(signOfD0))
		changed.edit(later+".original.output", flip(signOfD0))
	}
	changed.edit("*_l37.original.output", flip(signOfIdx200))
	o := diff(t, copyOf(t, "v22-pipeline").path, changed.path, "").expect(1, identical, identical, diverged, diverged, identical)
	first := only(t, rows(o, schema.Divergences), func(d schema.Divergence) bool { return d.FirstDifference })
	equal(t, "first", first.KernelKey, "sim::scale<double>:4")
	equal(t, "the later kernel's own error", rows(o, schema.Divergences)[3].DifferingBytes, some(1))
	o.says("First kernel whose inputs match and whose outputs do not: sim::scale<double>:4")

	changed.edit("*_l37.memory", flip(signOfIdx200))
	diff(t, copyOf(t, "v22-pipeline").path, changed.path, "").says("the cause may lie earlier. They differ in: idx[200:50]")
}

func TestDiffDoesNotPassWhatAnEarlierLaunchWrote(t *testing.T) {
	// A kernel that stores the same values on every launch changes nothing in its last.
	idempotent := func(value float32) capture {
		c := copyOf(t, "v22-pipeline")
		c.remove("*_main_*", "*Field*", "*scaleId*")
		c.edit("*.output", putF32(40, value))
		c.edit("*.memory", func([]byte) []byte { return c.read("*.output") })
		return c
	}
	base, wrong := idempotent(2), idempotent(3)
	diff(t, base.path, idempotent(2.000001).path, "").expect(0, identical)
	diff(t, base.path, wrong.path, "").expect(3, notComparable).says("first differing at f[10]", "an earlier launch")
	for _, c := range []capture{base, wrong} {
		c.remove("info.log")
	}
	diff(t, base.path, wrong.path, "").expect(3, notComparable)
}

func TestDiffSeesAKernelThatStoppedWriting(t *testing.T) {
	idle := copyOf(t, "v22-globals")
	idle.edit("*.output", func([]byte) []byte { return idle.read("*.memory") })
	o := diff(t, copyOf(t, "v22-globals").path, idle.path, "").expect(1, diverged)
	equal(t, "missed", o.buffer("v").MissedWrites, some(300))
}

func TestDiffComparesGlobalsAndValuesAsInputs(t *testing.T) {
	changed := copyOf(t, "v23-globals")
	changed.replace("*.globals", "poly", "mono")
	changed.replace("*.json", `"ArgPtrs":[300,`, `"ArgPtrs":[299,`)
	d := rows(diff(t, copyOf(t, "v23-globals").path, changed.path, ""), schema.Divergences)[0]
	equal(t, "inputs", d.InputDifferences, "argument n, global label")
	equal(t, "match", d.InputsMatch, table.Some(false))

	base := copyOf(t, "v23-globals")
	base.remove("*.image")
	changed.remove("*.image")
	equal(t, "without DWARF", rows(diff(t, base.path, changed.path, ""), schema.Divergences)[0].InputDifferences, "argument arg0, global label")
}

func TestDiffPairing(t *testing.T) {
	base := copyOf(t, "v22-pipeline")
	moved := copyOf(t, "v22-pipeline")
	// The first kernel of main lands on the old line of the second.
	for _, file := range []string{"*.json", "info.log"} {
		moved.replace(file, "main_l37", "main_l57")
		moved.replace(file, "main_l17", "main_l37")
	}
	diff(t, base.path, moved.path, "").expect(0, slices.Repeat([]schema.Verdict{identical}, 5)...)

	moved.remove("*main_l17.*")
	diff(t, base.path, moved.path, "").expect(3, notComparable, identical, identical, notComparable, identical, notComparable).
		says("no kernel in the second recording matches it", "no kernel in the first recording matches it")
}

func TestDiffPairsFoldersByPath(t *testing.T) {
	base, other := t.TempDir(), t.TempDir()
	copyTo(t, "v22-globals", base+"/a")
	copyTo(t, "v22-globals", other+"/a")
	copyTo(t, "v22-globals", other+"/b")
	diff(t, base, other, "").expect(3, identical, notComparable)
}

func TestDiffRefusesAnotherMemoryLayout(t *testing.T) {
	other := copyOf(t, saxpy)
	other.replace("info.log", "Size=4004", "Size=4000")
	diff(t, copyOf(t, saxpy).path, other.path, "").expect(3, notComparable).says("lay out memory differently")
}

func rawFiles(t *testing.T, record, replay string) (string, string) {
	t.Helper()
	c := capture{t, t.TempDir()}
	c.write("a", []byte(record))
	c.write("b", []byte(replay))
	return c.file("a"), c.file("b")
}

func TestRawDiff(t *testing.T) {
	const one, nextAfterOne = "\x00\x00\x80\x3f", "\x01\x00\x80\x3f"
	for _, c := range []struct {
		record, replay, elementType string
		exitCode                    int64
		verdict                     schema.Verdict
		says                        string
	}{
		{one + one, one + nextAfterOne, "f32", 0, withinTolerance, "1 ULP at 1"},
		{one + one, one + nextAfterOne, "U32", 1, diverged, "data[1] 1065353216 1065353217 1"},
		{one + one, one + nextAfterOne, "", 1, diverged, "data+4 0x00 0x01"},
		{"\xff\xff\xff\xff\xff\xff\xff\xff", "\xfe\xff\xff\xff\xff\xff\xff\xff", "u64", 1, diverged, "18446744073709551615 18446744073709551614 -1"},
		{"\x00\x3c", "\x02\x3c", "f16", 1, diverged, "data[0] 1 1.0019531"},
		{"\x80\x3f", "\x82\x3f", "bf16", 0, withinTolerance, "2 ULP"},
		{one + one, one, "f32", 3, notComparable, "unequal lengths"},
		{one + "x", one + "x", "f32", 3, notComparable, "not a whole number of f32"},
		{"OMPRRDF1", "OMPRRDF1", "f32", 3, notComparable, "encoded"},
		{"", "", "f64", 0, identical, "prove nothing"},
	} {
		record, replay := rawFiles(t, c.record, c.replay)
		diff(t, record, replay, c.elementType).expect(c.exitCode, c.verdict).says(c.says)
	}
}

func TestAFileThatShrinksIsAnErrorNotACrash(t *testing.T) {
	const size = 40 << 20
	for _, newSize := range []int64{0, size - 100} {
		record, replay := rawFiles(t, "", "")
		check(t, os.Truncate(record, size))
		check(t, os.Truncate(replay, size))
		options := pipeline.Options{OnProgress: func(float64) { check(t, os.Truncate(replay, newSize)) }}
		options.Settings.Jobs = 1
		o := collect(t, options, func(o pipeline.Options) (*pipeline.Result, error) {
			return pipeline.Diff(t.Context(), record, replay, "f32", o)
		})
		o.expect(3, notComparable)
		equal(t, "problems", o.Problems(), []string{filepath.Base(replay) + ": error: the file changed while it was being read"})
	}
}

func TestDiffRefusesWhatItCannotMean(t *testing.T) {
	record, replay := rawFiles(t, "a", "b")
	for want, args := range map[string][3]string{
		"not one of each":        {record, samples, ""},
		"these are descriptors":  {copyOf(t, saxpy).file("888*.json"), copyOf(t, saxpy).file("888*.json"), ""},
		"is for raw files":       {samples, samples, "f32"},
		"is not an element type": {record, replay, "float"},
	} {
		if _, err := pipeline.Diff(t.Context(), args[0], args[1], args[2], pipeline.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want %q", err, want)
		}
	}
}
