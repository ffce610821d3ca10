package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kernlens/configs"
	"kernlens/internal/manifest"
	"kernlens/internal/schema"
	"kernlens/pipeline"
	"kernlens/pipeline/demo"
	"kernlens/readers/record"
)

func shardInto(t *testing.T, output string, shard pipeline.Shard, settings configs.Settings, paths ...string) *pipeline.Result {
	t.Helper()
	settings.Jobs = 1 + shard.Index%3
	result, err := pipeline.Analyze(t.Context(), paths, pipeline.Options{Settings: settings, Output: output, Shard: &shard})
	check(t, err)
	return result
}

func shardAll(t *testing.T, count int, settings configs.Settings, paths ...string) (folders []string) {
	t.Helper()
	parent := t.TempDir()
	for i := range count {
		folders = append(folders, filepath.Join(parent, strconv.Itoa(i)))
		shardInto(t, folders[i], pipeline.Shard{Index: i, Count: count}, settings, paths...)
	}
	return folders
}

// shardsEqualOneRun gives a date, so that even runs must be the same.
func shardsEqualOneRun(t *testing.T, counts []int, settings configs.Settings, paths ...string) *outcome {
	t.Helper()
	settings.Run, settings.Date = "night", "2026-03-14"
	single, merged := t.TempDir(), t.TempDir()
	want := analyze(t, pipeline.Options{Settings: settings, Output: single}, paths...)
	files, err := os.ReadDir(single)
	check(t, err)
	for _, count := range counts {
		shards := shardAll(t, count, settings, paths...)
		slices.Reverse(shards)
		got, err := pipeline.Merge(t.Context(), shards, pipeline.Options{Output: merged})
		check(t, err)
		equal(t, "summary", got.Summary, want.Summary)
		for _, file := range files {
			name := file.Name()
			if name != manifest.FileName && !bytes.Equal(capture{t, merged}.read(name), capture{t, single}.read(name)) {
				t.Errorf("%s from %d shards differs from a single run's", name, count)
			}
		}
		if m, err := manifest.Read(merged); err != nil || m.Shard != nil {
			t.Errorf("the merged manifest is %+v (%v)", m, err)
		}
	}
	return want
}

func shardDemo(t *testing.T) capture {
	t.Helper()
	path := filepath.Join(t.TempDir(), "demo")
	check(t, demo.Extract(path))
	return capture{t, path}
}

func TestShardsMergeIntoTheSingleRun(t *testing.T) {
	t.Run("demo", func(t *testing.T) {
		t.Parallel()
		shardsEqualOneRun(t, []int{1, 2, 12}, configs.Settings{Labels: []string{"cc=clang"}}, shardDemo(t).path).says("FAIL")
	})
	t.Run("testdata", func(t *testing.T) {
		t.Parallel()
		shardsEqualOneRun(t, []int{5}, configs.Settings{RequireReplay: true}, "../testdata")
	})
	t.Run("shared", func(t *testing.T) {
		t.Parallel()
		if _, err := os.Stat("../../shared/captures"); err != nil {
			t.Skip("../shared is absent")
		}
		shardsEqualOneRun(t, []int{7}, configs.Settings{}, "../../shared/captures")
	})
}

func TestShardsWithMoreRowsThanARowGroup(t *testing.T) {
	c := shardDemo(t)
	for _, folder := range []string{"a", "b", "c"} {
		var dump strings.Builder
		dump.WriteString("Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n")
		for i := range 12_345 {
			fmt.Fprintf(&dump, "%d,k%d,SQ_ACTIVE_INST_VALU,%d\n%[1]d,k%[2]d,SQ_THREAD_CYCLES_VALU,%[4]d\n", i, i%7, i+1, 40*(i+1))
		}
		check(t, os.Mkdir(filepath.Join(c.path, folder), 0o777))
		c.write(folder+"/counters.csv", []byte(dump.String()))
	}
	o := shardsEqualOneRun(t, []int{4}, configs.Settings{}, c.path)
	if n := len(rows(o, schema.CounterLaunches)); n < 3*12_345 {
		t.Errorf("only %d launches were read", n)
	}
}

func TestShardsLeaveWarningsAboutTheRunToTheMerge(t *testing.T) {
	c, empty := shardDemo(t), t.TempDir()
	settings := configs.Settings{MinEfficiency: new(0.01), Rules: []configs.Rule{
		{Folder: "histogram", KnownFailure: true}, {Kernel: "mistyped", KnownFailure: true},
	}}
	o := shardsEqualOneRun(t, []int{4}, settings, c.path, empty).says("rules[1] of the settings matches nothing", "holds no files")
	if report := o.report(); strings.Contains(report, "rules[0]") || strings.Contains(report, "min_efficiency is set") {
		t.Errorf("a setting that was used is reported:\n%s", report)
	}
}

func TestShardsOfNamedFiles(t *testing.T) {
	c := shardDemo(t)
	shardsEqualOneRun(t, []int{3}, configs.Settings{}, c.file("pipeline/*.json"), c.file("gemm/*.txt"), c.file("stencil"))
}

func TestShardsOfANamedTableReadWhatItLists(t *testing.T) {
	o := shardsEqualOneRun(t, []int{4}, configs.Settings{}, capture{t, "../testdata/sycl/split_templates"}.file("*unknown.table"))
	equal(t, "files read", o.FilesRead, 11)
}

func TestShardsThatRecogniseNothingFailOnlyTogether(t *testing.T) {
	c := capture{t, t.TempDir()}
	c.write("notes.txt", []byte("hello\n"))
	_, err := pipeline.Merge(t.Context(), shardAll(t, 2, configs.Settings{Run: "night"}, c.path), pipeline.Options{})
	if !errors.Is(err, pipeline.ErrNothingRecognised) {
		t.Errorf("the merge gave %v", err)
	}
}

func TestShardSaysThatItIsOnlyAPart(t *testing.T) {
	output := t.TempDir()
	shardInto(t, output, pipeline.Shard{Index: 1, Count: 2}, configs.Settings{Run: "night"}, shardDemo(t).path)
	if report := string(capture{t, output}.read("report.txt")); !strings.HasPrefix(report, "SHARD 1/2") {
		t.Errorf("the report is:\n%s", report)
	}
	stored, err := pipeline.Open(output)
	check(t, err)
	var fromTables strings.Builder
	check(t, stored.WriteReport(t.Context(), &fromTables, false))
	contains(t, fromTables.String(), "shard=1/2", "this is only shard 1/2")
}

func TestShardsAreBalancedBySize(t *testing.T) {
	c := capture{t, t.TempDir()}
	const gib = 1 << 30
	for i, size := range []int64{6, 1, 2, 1, 2, 3, 3} {
		name := fmt.Sprintf("step%d/k.record_input", i)
		check(t, os.Mkdir(filepath.Join(c.path, filepath.Dir(name)), 0o777))
		c.write(name, nil)
		check(t, os.Truncate(c.file(name), size*gib))
	}
	plan, err := pipeline.PlanShards(t.Context(), []string{c.path}, 3, configs.Settings{})
	check(t, err)
	equal(t, "bytes", plan.Bytes, []int64{6 * gib, 6 * gib, 6 * gib})
}

func TestShardsMayBeWrittenAmongTheInputsAndRunWhereverTheyAreMounted(t *testing.T) {
	c, link := shardDemo(t), filepath.Join(t.TempDir(), "mount")
	check(t, os.Symlink(c.path, link))
	for i, path := range []string{c.path, link} {
		shardInto(t, filepath.Join(c.path, "shards", strconv.Itoa(i)), pipeline.Shard{Index: i, Count: 2}, configs.Settings{Run: "night"}, path)
	}
	merged, err := pipeline.Merge(t.Context(), []string{filepath.Join(c.path, "shards")}, pipeline.Options{})
	check(t, err)
	equal(t, "summary", merged.Summary, c.analyze().Summary)
}

func TestShardsThatDoNotFitAreRefusedByName(t *testing.T) {
	c, settings := shardDemo(t), configs.Settings{Run: "night"}
	good := shardAll(t, 3, settings, c.path)
	other := func(count int, settings configs.Settings) string {
		output := t.TempDir()
		shardInto(t, output, pipeline.Shard{Index: 0, Count: count}, settings, c.path)
		return output
	}
	edited := func(file, old, replacement string) string {
		output := t.TempDir()
		check(t, os.CopyFS(output, os.DirFS(good[0])))
		capture{t, output}.replace(file, old, replacement)
		return output
	}
	refused := func(first string, says ...string) {
		t.Helper()
		output := filepath.Join(t.TempDir(), "merged")
		_, err := pipeline.Merge(t.Context(), []string{first, good[1], good[2]}, pipeline.Options{Output: output})
		if left, _ := os.ReadDir(filepath.Dir(output)); err == nil || len(left) > 0 {
			t.Fatalf("the merge gave %v, and left %v", err, left)
		}
		contains(t, err.Error(), append(says, first)...)
	}
	whole := t.TempDir()
	analyze(t, pipeline.Options{Output: whole}, c.path)

	refused(filepath.Join(c.path, "absent"), "no such file", "shard 0/3 is missing")
	refused(good[1], "shard 1/3 is repeated", "shard 0/3 is missing")
	refused(whole, "a whole result")
	refused(other(2, settings), "shard 0/2", "number of shards differs")
	refused(other(3, configs.Settings{Run: "day", RTol: new(0.5)}), "settings differ: run, rtol")
	refused(edited("manifest.json", `"`+pipeline.Version+`"`, `"0.0.1"`), "is from kernlens 0.0.1")
	refused(edited("manifest.json", `"columns": "`, `"columns": "0`), "other tables or columns")
	refused(edited("manifest.json", `"index": 0`, `"index": 7`), "there is no shard 7/3")
	refused(edited("inputs.parquet", "PAR1", "PAR2"), "shard 0/3", "damaged")
	// A new replay has the size of the old one.
	check(t, os.Chtimes(c.file("stencil/*.replay_output"), time.Time{}, time.Now().Add(time.Hour)))
	refused(other(3, settings), "times of modification")
	c.write("late.log", []byte("one more"))
	refused(other(3, settings), "the inputs differ: it saw")

	if _, err := pipeline.Merge(t.Context(), good, pipeline.Options{Output: good[1]}); err == nil {
		t.Error("the result replaced a shard")
	}
}

// shardFlatFolder puts the files under some trees side by side, leaving out those that would keep the folder whole.
func shardFlatFolder(t *testing.T, trees ...string) capture {
	t.Helper()
	c := capture{t, t.TempDir()}
	for _, tree := range trees {
		check(t, filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			stem, role, layout := record.Classify(entry.Name())
			if layout != "" || role != "" && record.LayoutOfStem(stem) != "" || entry.Name() == manifest.FileName || filepath.Ext(path) == ".table" {
				return nil
			}
			absolute, err := filepath.Abs(path)
			check(t, err)
			return os.Symlink(absolute, filepath.Join(c.path, strings.ReplaceAll(strings.TrimLeft(path, "./"), "/", "-")))
		}))
	}
	return c
}

func TestShardsShareAFolderWithoutRecordings(t *testing.T) {
	t.Parallel()
	c := shardFlatFolder(t, "demo/campaign", "../testdata")
	shardsEqualOneRun(t, []int{6}, configs.Settings{}, c.path).says("the record report lists")
	shardsEqualOneRun(t, []int{4}, configs.Settings{}, c.glob("demo*.txt")...)
}

func TestShardsDivideFilesThatStandAlone(t *testing.T) {
	c, dump := capture{t, t.TempDir()}, shardDemo(t).read("gemm/*.txt")
	for i := range 6 {
		c.write(fmt.Sprintf("dump%d.txt", i), dump)
	}
	for i := range 3 {
		result := shardInto(t, "", pipeline.Shard{Index: i, Count: 3}, configs.Settings{Run: "night"}, c.path)
		equal(t, "files read", result.FilesRead, 2)
	}
	shardsEqualOneRun(t, []int{3}, configs.Settings{}, c.path)
}
