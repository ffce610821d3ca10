package browsertest_test

import (
	"testing"

	"kernlens/configs"
)

// The figures expected here are those of each sample's expected.json.
func TestAnalysis(t *testing.T) {
	needBrowser(t)
	f := newFolder(t)
	f.add("histogram", "record/v23-histogram-bug/*")
	f.add("stencil", "record/v23-stencil-fma/*")
	f.add("gemm", gemm)
	f.add("limits", "sycl/limits/*")
	f.add("solver", "events/loop_transfers/timed.log")
	f.add("loop", "mca/dot_chain/v22.txt")
	b := open(t, page(t, analyze(t, configs.Settings{}, f.path)))

	b.says("body > :first-child h1", "FAIL", "1 of 2 comparisons diverged")
	equal(t, "findings", b.texts("header li .chip")[:3], []string{"diverged", "over_limit", "waste"})
	b.says("header li:first-child", "main:14", "in histogram", "bins")
	b.filter("kernels", "BigLive")
	equal(t, "among all kernels", b.column("kernels", "live bytes"), []string{"over the limit: 2,408"})
	b.says(`[data-kind="snapshot"]`, "bins", "i32 × 61", "7 failing")
	equal(t, "failing slices", len(b.texts(`[data-kind="snapshot"] rect.red`)), 7)
	b.says(`[data-kind="snapshot"] rect.red`, "elements 3 to 3", "elements 26 to 26")
	b.says(`[data-kind="histogram"] rect.red`, "from 1 to below 2: 7 elements, 7 failing")
	b.says(`[data-kind="heatMap"]`, "block 4, channel 0: ")
	b.says(`[data-kind="arguments"]`, "limit: 2,048 bytes")
	b.says(`[data-kind="arguments"] rect.red`, "360 bytes")
	b.says(`[data-kind="timeline"]`, "by the log's clock", "18, 115 KiB")
	b.says(`[data-kind="sequence"] path`, "across iterations")
	b.says(`[data-kind="sequence"]`, "vaddpd %ymm1, %ymm0, %ymm0")
	b.openEveryRow()
}

func TestEverySampleDraws(t *testing.T) {
	needBrowser(t)
	open(t, page(t, analyze(t, configs.Settings{}, testdata))).openEveryRow()
	open(t, page(t, testdata+"/result-v1")).openEveryRow()
}

func TestNights(t *testing.T) {
	needBrowser(t)
	all, each := nights(t)
	t.Run("compare", func(t *testing.T) {
		b := open(t, page(t, compare(t, each[2:12], each[12:22])))
		b.says("h1", "FAIL")
		b.says("#context", "compiler", "22.1", "23.0")
		b.filter("changes", "regressed time_ns")
		equal(t, "slower kernels", b.column("changes", "kernel"), []string{"main:37"})
		b.openEveryRow()
		b.says(`[data-kind="change"]`, "base, 10 samples", "95% intervals")
	})
	t.Run("one night", func(t *testing.T) {
		b := open(t, page(t, compare(t, each[11:12], each[12:13])))
		b.filter("changes", "main:37 time_ns")
		equal(t, "verdict", b.column("changes", "verdict")[0], "inconclusive")
		b.filter("changes", "")
		b.openEveryRow()
	})
	t.Run("history", func(t *testing.T) {
		b := open(t, page(t, history(t, all)))
		b.filter("history", "regressed time_ns")
		equal(t, "slower kernels", b.column("history", "kernel"), []string{"main:37"})
		equal(t, "first run after the step", b.column("history", "first run after it"), []string{"2026-03-13 night-13"})
		b.openEveryRow()
		equal(t, "points", len(b.texts(`[data-kind="series"] circle`)), 24)
		b.says(`[data-kind="series"] path.red`, "2026-03-13 night-13")
		b.filter("history", "")
		b.openEveryRow()
	})
}
