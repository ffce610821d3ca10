package pipeline_test

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/pipeline"
)

func sampleText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../testdata/" + path)
	check(t, err)
	return string(text)
}

func TestCompareTestsTimes(t *testing.T) {
	n := newNights(t)
	base := n.timed(102, 101, 103, 105)
	for _, c := range []struct {
		next    []int
		p       float64
		verdict schema.ChangeVerdict
	}{
		{[]int{111, 112, 113, 115}, 0.0285714, schema.Regressed},
		{[]int{100, 104, 106, 107}, 0.4857143, schema.Unchanged},
		{[]int{101, 101, 101, 101, 101}, 0.0952381, schema.Unchanged},
		{[]int{106, 107, 107, 108}, 0.0285714, schema.Unchanged}, // significant, and under 5%
		{[]int{81, 82, 83, 85}, 0.0285714, schema.Improved},
		{[]int{911, 912, 913}, 0.0571429, schema.Inconclusive},
	} {
		next := n.timed(c.next...)
		result := n.compareWith(configs.Settings{}, base, next).exits(int64(oneIf(c.verdict == schema.Regressed)))
		row, swapped := result.change("time_ns"), n.compareWith(configs.Settings{}, next, base).change("time_ns")
		if row.Verdict != c.verdict || math.Abs(row.PValue.V-c.p) > 1e-7 || swapped.PValue != row.PValue || row.Base.V != 102.5 {
			t.Errorf("%v gives %+v, and p = %v in the other order", c.next, row, swapped.PValue)
		}
		if c.verdict == schema.Inconclusive {
			equal(t, "samples needed", row.SamplesNeeded, some(4))
			result.exits(0, "NO REGRESSION SHOWN", "it takes 4 a side")
		}
	}
	slightly := n.timed(106, 107, 107, 108)
	n.compareWith(configs.Settings{MinEffect: new(0.04)}, base, slightly).exits(1, "+4.4%")
	n.compareWith(configs.Settings{Thresholds: map[string]float64{"time_ns": 0.04}}, base, slightly).exits(1)
}

func TestTheCorrectionCountsTowardsTheSamplesNeeded(t *testing.T) {
	n := newNights(t)
	var folders []string
	for night := range 10 {
		folders = append(folders, n.ofKernels(nightKernel{name: "f_l1", ns: 100*(1+night/5) + night}, nightKernel{name: "g_l1", ns: 100}))
	}
	n.compare(folders[1:9]...).exits(0, "it takes 5 a side").shows("time_ns", "f:1 102.5>206.5 inconclusive", "g:1 100>100 inconclusive")
	n.compare(folders...).exits(1).shows("time_ns", "f:1 102>207 regressed", "g:1 100>100 unchanged")
}

func TestRepetitionsAreSamplesWhereRunsAreTooFew(t *testing.T) {
	n := newNights(t)
	night := func(times ...int) string { return n.ofKernels(nightKernel{name: "f_l1", repetitions: times}) }
	base := night(9000, 101, 102, 103, 104, 105, 106)
	row := n.compare(base, night(9000, 131, 132, 133, 134, 135, 136)).exits(1, "the samples are repetitions").change("replay_time_ns")
	equal(t, "the base without its warm-up", [...]float64{float64(row.BaseSamples), row.BaseLow.V, row.Base.V, row.BaseHigh.V}, [...]float64{6, 101, 103.5, 106})
	n.compare(base, night(9000, 131, 132)).exits(0, "apart from a warm-up")
	// Each side's own runs differ by as much as the sides do.
	n.compare(night(100, 101, 102), night(140, 141, 142), night(150, 151, 152), night(190, 191, 192)).exits(0, "whole runs drift")
}

func TestCompareDataMovementAndWaste(t *testing.T) {
	n := newNights(t)
	log := sampleText(t, "events/loop_transfers/timed.log")
	base, next := n.ofFiles("run.log", sampleText(t, "events/well_mapped/emi.log")), n.ofFiles("run.log", log)
	// The figures are those of the two samples' expected.json.
	n.compare(base, next).exits(1).
		shows("to_device_bytes", "(run.log, device 0) 65536>117792 regressed").shows("to_device_count", "(run.log, device 0) 2>18 regressed").
		shows("from_device_bytes", "(run.log, device 0) 32768>105504 regressed").shows("from_device_count", "(run.log, device 0) 1>12 regressed").
		shows("allocated_bytes", "(run.log, device 0) 65536>117792 regressed").shows("peak_bytes", "(run.log, device 0) 65536>19632 improved").
		shows("repeated_allocation_bytes", "(run.log) 0>98160 regressed").shows("duplicate_transfer_bytes", "(run.log) ->22240 inconclusive").
		shows("unused_transfer_bytes", "(run.log) 0>0 unchanged")

	// Half a log moves fewer bytes, and a log without hashes shows no duplicates. Neither is an improvement.
	cut := n.compare(next, n.ofFiles("run.log", log[:len(log)/2])).exits(3)
	equal(t, "improved", cut.Improved, 0)
	n.compare(next, n.ofFiles("run.log", sampleText(t, "events/loop_transfers/mixed.log"))).exits(0, "the new side did not measure it").
		shows("duplicate_transfer_bytes", "(run.log) 22240>- inconclusive").shows("to_device_bytes", "(run.log, device 0) 117792>117792 unchanged")

	twoDevices := n.ofFiles("run.log", sampleText(t, "events/alloc_churn/sym.log"))
	n.compare(twoDevices, base).shows("peak_bytes", "(run.log, device 0) 2056>65536 regressed", "(run.log, device 1) 512>- removed")
}

func TestCompareLoggedLaunchTimesBySize(t *testing.T) {
	n := newNights(t)
	// Each callback comes gap ns after the one before. The first two launches are given more teams.
	night := func(gap int) string {
		clock, log := 0, strings.Replace(sampleText(t, "events/loop_transfers/mixed.log"), "with [1,1,1] blocks", "with [8,1,1] blocks", 2)
		return n.ofFiles("run.log", regexp.MustCompile(`(?m)^ *Callback .*$`).ReplaceAllStringFunc(log, func(line string) string {
			clock += gap
			return fmt.Sprintf("%s t=%d tid=1", line, clock)
		}))
	}
	var folders []string
	for _, gap := range []int{100, 101, 102, 103, 104, 200, 201, 202, 203, 204} {
		folders = append(folders, night(gap))
	}
	n.compare(folders...).exits(1).shows("kernel_ns", "(run.log, device 0) 612>1212 regressed").
		shows("duration_ns", "main:11 (1 teams) 102>202 regressed", "main:11 (8 teams) 102>202 regressed")
}

func TestCompareModelCycles(t *testing.T) {
	n := newNights(t)
	report := sampleText(t, "mca/dot_chain/v22.txt")
	night := func(old, replacement string) string {
		return n.ofFiles("dot.txt", strings.Replace(report, old, replacement, 1))
	}
	base, slower := []string{night("", "")}, []string{night("Total Cycles:      314", "Total Cycles:      315")}
	n.compareWith(configs.Settings{}, base, slower).exits(1).shows("total_cycles", "(dot.txt) 314>315 regressed")
	n.compareWith(configs.Settings{Threshold: 0.01}, base, slower).exits(0).shows("total_cycles", "(dot.txt) 314>315 unchanged")
	n.compareWith(configs.Settings{Threshold: 0.01, Thresholds: map[string]float64{"total_cycles": 0}}, base, slower).exits(1)
	_, err := pipeline.Compare(t.Context(), base, slower, pipeline.Options{Settings: configs.Settings{Thresholds: map[string]float64{"cycles": 0}}})
	contains(t, fmt.Sprint(err), `there is no metric "cycles"`, "total_cycles")

	longer := n.ofFiles("dot.txt", strings.NewReplacer("Iterations:        100", "Iterations:        200", "Instructions:      600", "Instructions:      1200",
		"Total Cycles:      314", "Total Cycles:      614").Replace(report))
	n.compare(base[0], longer).exits(0, "100 iterations and 200 iterations").shows("total_cycles", "(dot.txt) 314>614 inconclusive")

	regions := n.compare(n.ofFiles("r.json", sampleText(t, "mca/regions/v13.json")), n.ofFiles("r.txt", sampleText(t, "mca/regions/v22.txt")))
	equal(t, "counts", regions.exits(0).ChangeCounts, pipeline.ChangeCounts{Unchanged: 4})
}

func TestCompareLiveArgumentBytes(t *testing.T) {
	n := newNights(t)
	after, stripped := n.of("../testdata/sycl/accessors"), n.of("../testdata/sycl/accessors/accessors.pie-relr.stripped.elf")
	equal(t, "counts", n.compare(after, stripped).exits(0).ChangeCounts, pipeline.ChangeCounts{Unchanged: 7})

	record, masks := sampleText(t, "sycl/limits/limits.opt.yaml"), sampleText(t, "sycl/limits/limits-sycl-spir64-unknown-unknown_1.prop")
	grown := n.ofFiles("b.opt.yaml", strings.ReplaceAll(record, "'2400'", "'2500'"), "b.prop", masks)
	n.compare(n.ofFiles("a.opt.yaml", record, "a.prop", masks), grown).exits(1, "BigLive: live_bytes 2,408 -> 2,508")
	// With no masks, the same kernels have nothing to compare.
	n.compare(n.ofFiles("a.opt.yaml", record), n.ofFiles("a.opt.yaml", record)).exits(3, "no figure in common")
}

func TestCompareLaneRatios(t *testing.T) {
	n := newNights(t)
	counted := func(lanes int) string {
		return n.ofFiles("count.txt", strings.Split(instcountDump, "///")[0]+fmt.Sprintf("[ 10| %d] 0x000000 : send (16|M0) r1 {EOT}\n", lanes))
	}
	half, full := counted(80), counted(160)
	n.compare(full, half).exits(1).shows("mask_efficiency", "k 1>0.5 regressed").shows("width_utilization", "k 1>0.5 regressed")
	n.compare(half, full).exits(0).shows("mask_efficiency", "k 0.5>1 improved")

	// GTPin's blocks give only upper bounds, which can fall while the true ratio rises.
	fewer := strings.NewReplacer("1 1 2 12", "1 1 2 8", "chan[ 7]: 4\n", "", " 12\n", " 8\n").Replace(gtpinDump)
	bounds := n.compare(n.ofFiles("simdprof.txt", gtpinDump), n.ofFiles("simdprof.txt", fewer)).exits(0, "only upper bounds")
	equal(t, "judged", bounds.Regressed+bounds.Improved, 0)
}

func TestCompareProfiledLaunchesByDevice(t *testing.T) {
	n := newNights(t)
	night := func(secondNS int) string {
		text := strings.SplitAfter(longDump, "\n")[0]
		for launch := range 10 {
			ns := []int{100, secondNS}[launch%2] + launch/2
			for _, counter := range []string{`"SQ_ACTIVE_INST_VALU",10`, `"SQ_THREAD_CYCLES_VALU",320`} {
				text += fmt.Sprintf("%d,%d,64,k,%s,1000,%d\n", launch, launch%2, counter, 1000+ns)
			}
		}
		return n.ofFiles("counters.csv", text)
	}
	result := n.compare(night(200), night(300)).exits(1).shows("duration_ns", "k (device 0) 102>102 unchanged", "k (device 1) 202>302 regressed")
	result.shows("mask_efficiency", "k (device 0+1) 0.5>0.5 unchanged")
	equal(t, "better", result.change("mask_efficiency").Better, schema.Higher)
}
