package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/pipeline"
)

func (s *studied) steps(want ...string) *studied {
	s.t.Helper()
	var got []string
	for _, p := range rows(s.tables, schema.ChangePoints) {
		got = append(got, fmt.Sprintf("%s %s at %s: %v>%v %s", p.KernelKey, p.Metric, p.RunName, p.Base.V, p.New.V, p.Verdict))
	}
	equal(s.t, "change points", got, want)
	return s
}

// eventfulNights has twelve runs, whose folders sort in another order than their dates.
func eventfulNights(t *testing.T) *nights {
	n := newNights(t)
	for night := 1; night <= 12; night++ {
		kernels := []nightKernel{
			{name: fmt.Sprint("moving_l", 10+night/4), ns: 1000 + 300*oneIf(night >= 8) + 10*(night%3)},
			{name: "spiking_l1", ns: 1000 + 5000*oneIf(night == 6) + 10*(night%3), replay: strings.Repeat("none", oneIf(night == 3))},
			{name: "breaking_l1", replay: strings.Repeat("wrong", oneIf(night >= 10))},
		}
		if night != 1 && night != 5 {
			kernels = append(kernels, nightKernel{name: "late_l1", ns: 1000 - 500*oneIf(night >= 9)})
		}
		n.ofKernels(kernels...)
	}
	return n
}

func TestHistoryNamesTheFirstRunAfterEachStep(t *testing.T) {
	h := eventfulNights(t).history().exits(0, "3 change points", "night8 (2008-03-14)", "with label night: night7 -> night8")
	h.steps("moving:13 time_ns at night8: 1010>1310 regressed", "breaking:1 verdict at night10: 0>4 regressed", "late:1 time_ns at night9: 1000>500 improved")
	h.exits(0, "VARIED WITHOUT A STEP spiking:1: verdict between identical and not_replayed")
	late := only(t, rows(h.tables, schema.AllSeries), func(s schema.Series) bool { return s.KernelKey == "late:1" && s.Noisy })
	var runs []int64
	for _, p := range rows(h.tables, schema.SeriesPoints) {
		if p.Series == late.Series {
			runs = append(runs, p.RunOrdinal)
		}
	}
	equal(t, "the runs that have it", runs, []int64{1, 2, 3, 5, 6, 7, 8, 9, 10, 11})
}

func TestHistoryFailsOnlyOnARecentRegression(t *testing.T) {
	n := eventfulNights(t)
	history := func(within int, rules ...configs.Rule) *studied {
		return n.study(configs.Settings{FailWithin: within, Rules: rules}, func(o pipeline.Options) (*pipeline.Changes, error) {
			return pipeline.History(t.Context(), n.root, o)
		})
	}
	// Of twelve nights, the tenth diverges, the ninth improves and the eighth is slower.
	known := configs.Rule{Kernel: "breaking", KnownFailure: true}
	history(2).exits(0)
	history(3).exits(1, "RECENT REGRESSION")
	history(4, known).exits(0)
	history(5, known).exits(1)
}

func TestStudiesAreStoredAndDoNotDependOnTheWorkers(t *testing.T) {
	n := eventfulNights(t)
	for command, run := range map[string]func(pipeline.Options) (*pipeline.Changes, error){
		"history": func(o pipeline.Options) (*pipeline.Changes, error) { return pipeline.History(t.Context(), n.root, o) },
		"compare": func(o pipeline.Options) (*pipeline.Changes, error) {
			return pipeline.Compare(t.Context(), []string{n.root + "/night2"}, []string{n.root + "/night12"}, o)
		},
	} {
		var results []capture
		for _, jobs := range []int{1, 7} {
			// The result lies among the runs, where a later history must pass it over.
			output := filepath.Join(n.root, fmt.Sprint(command, jobs))
			changes, err := run(pipeline.Options{Settings: configs.Settings{Jobs: jobs, Date: "2026-03-14"}, Output: output})
			check(t, err)
			equal(t, "the stored report", storedReport(t, output, false), (&studied{Changes: changes, t: t}).report())
			equal(t, "problems", changes.Problems(), nil)
			results = append(results, capture{t, output})
		}
		for _, table := range results[0].glob("*.parquet") {
			equal(t, table, results[1].read(filepath.Base(table)), results[0].read(filepath.Base(table)))
		}
	}
}

func TestACopyOfAResultCountsOnce(t *testing.T) {
	n := newNights(t)
	folders := n.timed(100, 200)
	check(t, os.CopyFS(filepath.Join(n.root, "copy"), os.DirFS(folders[0])))
	check(t, os.Symlink(folders[1], filepath.Join(n.root, "latest")))
	equal(t, "runs", n.history().exits(0, "counts once", "takes at least 6 runs").Runs, 2)
	n.compare(folders[0], filepath.Join(n.root, "copy")).exits(0, "on both sides")
}

func TestDateAndRequireReplayReachTheResult(t *testing.T) {
	captures, output := newNights(t).record(nightKernel{name: "f_l1", replay: "none"}).path, filepath.Join(t.TempDir(), "result")
	analyze(t, pipeline.Options{}, captures).expect(0, notReplayed)
	settings := configs.Settings{Date: "2020-03-14T02:00:00+01:00", RequireReplay: true}
	run := rows(analyze(t, pipeline.Options{Settings: settings, Output: output}, captures).expect(1, notReplayed), schema.Runs)[0]
	equal(t, "date", run.Date, time.Date(2020, 3, 14, 1, 0, 0, 0, time.UTC))
	contains(t, storedReport(t, output, false), "FAIL")
	settings.Rules = []configs.Rule{{Kernel: "f", KnownFailure: true}}
	analyze(t, pipeline.Options{Settings: settings}, captures).expect(0, notReplayed)
}

func TestARunNamedAfterItsDateIsNotDatedTwice(t *testing.T) {
	n := newNights(t)
	for _, date := range []string{"2026-01-01", "2026-01-02"} {
		options := pipeline.Options{Settings: configs.Settings{Run: date, Date: date}, Output: filepath.Join(n.root, date)}
		analyze(t, options, n.record(nightKernel{name: "f_l1"}).path)
	}
	n.history().exits(0, "from 2026-01-01 to 2026-01-02 A step")
}
