package pipeline_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"kernlens/configs"
	"kernlens/pipeline"
)

// rewrite replaces a file of a result folder, and its digest in the manifest.
func (c capture) rewrite(name string, data []byte) {
	c.t.Helper()
	c.replace("manifest.json", fmt.Sprintf("%x", sha256.Sum256(c.read(name))), fmt.Sprintf("%x", sha256.Sum256(data)))
	c.write(name, data)
}

func TestADamagedResultIsNeverAPass(t *testing.T) {
	divergenceRows := func(rows string) func(capture) {
		return func(c capture) {
			c.edit("manifest.json", func(text []byte) []byte {
				return regexp.MustCompile(`("divergence",\s*"rows": )1`).ReplaceAll(text, []byte("${1}"+rows))
			})
		}
	}
	for name, c := range map[string]struct {
		damage func(capture)
		says   string
	}{
		"a changed bit":     {func(c capture) { c.edit("divergence.parquet", flip(9)) }, "SHA-256"},
		"a cut table":       {func(c capture) { c.edit("launches.parquet", cutTo(100)) }, "SHA-256"},
		"a missing table":   {func(c capture) { c.remove("divergence.parquet") }, "no such file"},
		"no manifest":       {func(c capture) { c.remove("manifest.json") }, "no readable manifest.json"},
		"a cut manifest":    {func(c capture) { c.edit("manifest.json", cutTo(300)) }, "manifest.json"},
		"a later format":    {func(c capture) { c.replace("manifest.json", `"format_version": 1`, `"format_version": 2`) }, "result format 2"},
		"a lost entry":      {func(c capture) { c.replace("manifest.json", `"divergence"`, `"divergencf"`) }, "does not list divergence.parquet"},
		"too few rows":      {divergenceRows("0"), "number of rows"},
		"too many rows":     {divergenceRows("2"), "number of rows"},
		"not Parquet":       {func(c capture) { c.rewrite("divergence.parquet", []byte("PAR1 and no more PAR1")) }, "divergence.parquet is damaged"},
		"some other column": {func(c capture) { c.rewrite("divergence.parquet", c.read("efficiency.parquet")) }, "divergence.parquet is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNights(t)
			whole, damaged := n.timed(100, 100), n.ofKernels(nightKernel{name: "main_l16", replay: "wrong"})
			c.damage(capture{t, damaged})
			_, err := pipeline.Compare(t.Context(), whole, []string{damaged}, pipeline.Options{})
			contains(t, fmt.Sprint(err), "night3", c.says)
			equal(t, "runs", n.history().exits(3, "INCOMPLETE", "night3").Runs, 2)
			if name != "no manifest" { // by itself, that is no result folder
				n.compareWith(configs.Settings{}, whole[:1], []string{n.root}).exits(3)
			}
		})
	}
}

func TestCompareSaysWhatIsNoRun(t *testing.T) {
	n := newNights(t)
	run, shard, compared := n.timed(100), filepath.Join(t.TempDir(), "shard"), filepath.Join(t.TempDir(), "compared")
	shardInto(t, shard, pipeline.Shard{Index: 0, Count: 2}, configs.Settings{Run: "night"}, samples)
	_, err := pipeline.Compare(t.Context(), run, run, pipeline.Options{Output: compared})
	check(t, err)
	for path, want := range map[string]string{
		shard: "merge the shards first", compared: "a result of compare", samples: "no result folder", "none": "no such file", run[0] + "/runs.parquet": "is a file",
	} {
		_, err := pipeline.Compare(t.Context(), run, []string{path}, pipeline.Options{})
		contains(t, fmt.Sprint(err), want)
	}
}

func TestCompareReadsTheFirstFormat(t *testing.T) {
	const first = "../testdata/result-v1"
	if result := newNights(t).compare(first, first); result.Unchanged == 0 || result.Regressed > 0 {
		t.Error(result.report())
	}
}

// FuzzResultFolder overwrites a stretch of one file. It mends the digest, so that the damage reaches the readers.
func FuzzResultFolder(f *testing.F) {
	names := []string{
		"manifest.json", "runs.parquet", "launches.parquet", "divergence.parquet", "replay_times.parquet", "efficiency.parquet",
		"dead_arguments.parquet", "data_movement.parquet", "waste.parquet", "events.parquet", "bottlenecks.parquet",
	}
	for i := range names {
		f.Add(uint8(i), uint16(20), []byte{0xff, 0xff, 0x7f})
	}
	whole, damaged := filepath.Join(f.TempDir(), "whole"), filepath.Join(f.TempDir(), "damaged")
	paths := []string{samples + "/v23-dot-teams", "../testdata/events/enter_exit_update/timed.log", "../testdata/mca/regions/v22.txt", "../testdata/sycl/limits"}
	if _, err := pipeline.Analyze(f.Context(), paths, pipeline.Options{Output: whole}); err != nil {
		f.Fatal(err)
	}
	if err := os.CopyFS(damaged, os.DirFS(whole)); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, file uint8, offset uint16, patch []byte) {
		original, folder, name := capture{t, whole}, capture{t, damaged}, names[int(file)%len(names)]
		defer folder.write("manifest.json", original.read("manifest.json"))
		defer folder.write(name, original.read(name))
		data := original.read(name)
		copy(data[int(offset)%len(data):], patch)
		folder.rewrite(name, data)
		if changes, err := pipeline.Compare(t.Context(), []string{whole}, []string{damaged}, pipeline.Options{}); err == nil {
			check(t, changes.WriteReport(io.Discard))
		}
		if stored, err := pipeline.Open(damaged); err == nil {
			_ = stored.WriteReport(t.Context(), io.Discard, true) // an error is a right answer
		}
	})
}
