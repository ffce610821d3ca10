package pipeline_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/internal/launcher"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

var rankLabels = []string{"%2d: ", "[%d] ", "[1,%d]<stderr>:", "Mon Jan  4 13:00:00 2027[1,%d]<stdout>:", "[prterun-node-7@1,%d]<stdout>: "}

// interleave labels each rank's text, and takes a line from each in turn.
func interleave(label string, texts ...string) string {
	var lines [][]string
	for _, text := range texts {
		lines = append(lines, slices.Collect(strings.Lines(text)))
	}
	var all strings.Builder
	for i := 0; slices.ContainsFunc(lines, func(own []string) bool { return i < len(own) }); i++ {
		for rank, own := range lines {
			if i < len(own) {
				fmt.Fprintf(&all, label+"%s", rank, own[i])
			}
		}
	}
	return all.String()
}

func (o *outcome) ofRank(rank int64) *outcome {
	own := &outcome{Result: o.Result, t: o.t}
	keep(own, o, schema.EventLogs, func(r schema.EventLog) bool { return r.Rank == some(rank) })
	keep(own, o, schema.Events, func(r schema.Event) bool { return r.Rank == some(rank) })
	keep(own, o, schema.DataMovements, func(r schema.DataMovement) bool { return r.Rank == some(rank) })
	keep(own, o, schema.DataSites, func(r schema.DataSite) bool { return r.Rank == some(rank) })
	keep(own, o, schema.Wastes, func(r schema.Waste) bool { return r.Rank == some(rank) })
	equal(o.t, "diagnostics", rows(o, schema.Diagnostics), nil)
	return own
}

func keep[Row any](to, from *outcome, of *table.Table[Row], wanted func(Row) bool) {
	if kept := slices.DeleteFunc(rows(from, of), func(r Row) bool { return !wanted(r) }); len(kept) > 0 {
		to.records = append(to.records, of.Batch(kept).Record())
	}
}

func TestRanksOfAnOffloadLogStayApart(t *testing.T) {
	logs := []string{"loop_transfers/timed.log", "enter_exit_update/timed.log", "nowait_threads/info-torn.log", "alloc_churn/plain.log", "hidden_copies/mixed.log"}
	var texts []string
	for _, log := range logs {
		texts = append(texts, eventSample(t, log))
	}
	for _, label := range rankLabels {
		o := analyze(t, pipeline.Options{}, eventLog(t, interleave(label, texts...)))
		for rank, log := range logs {
			checkEventAnswers(t, o.ofRank(int64(rank)), filepath.Join(eventSamples, filepath.Dir(log)), filepath.Base(log))
		}
	}
}

func TestLinesThatMpirunToreAreMended(t *testing.T) {
	o := analyze(t, pipeline.Options{}, eventSamples+"/mpirun-loop_transfers.log")
	for rank := range int64(3) {
		checkEventAnswers(t, o.ofRank(rank), eventSamples+"/loop_transfers", "timed.log")
	}
}

func TestUnlabelledRanksAreRefused(t *testing.T) {
	text := eventSample(t, "loop_transfers/timed.log")
	o := analyze(t, pipeline.Options{}, eventLog(t, strings.NewReplacer("0|", "", "1|", "").Replace(interleave("%d|", text, text)))).expect(3)
	o.says("several processes wrote this log at once", "srun --label")
	equal(t, "waste", rows(o, schema.Wastes), nil)
}

func TestACountBeforeAConstructIsNoRank(t *testing.T) {
	text := strings.ReplaceAll(eventSample(t, "loop_transfers/emi.log"), "Callback Target EMI: kind=1 endpoint=1", "3: Callback Target EMI: kind=1 endpoint=1")
	checkEventAnswers(t, analyze(t, pipeline.Options{}, eventLog(t, text)), eventSamples+"/loop_transfers", "emi.log")
}

func TestTooManyRanksAreRefused(t *testing.T) {
	texts := slices.Repeat([]string{"Callback Fini: device_num=0\n"}, launcher.MaxRanks+1)
	analyze(t, pipeline.Options{}, eventLog(t, interleave("%d: ", texts...))).expect(3).says(fmt.Sprintf("over %d ranks", launcher.MaxRanks))
}

const rankedSample = "v23-stencil-fma"

// rankedCapture has a log in which rank 1 printed the sample's own, and rank 0 an edited one.
func rankedCapture(t *testing.T, folder, label, log string, edits ...string) capture {
	t.Helper()
	c := copyTo(t, rankedSample, filepath.Join(t.TempDir(), folder))
	own := string(c.read(log))
	c.write(log, []byte(interleave(label, strings.NewReplacer(edits...).Replace(own), own)))
	return c
}

func TestExtentsComeFromOneRank(t *testing.T) {
	for _, label := range rankLabels {
		smaller := []string{"Size=25480", "Size=800"}
		for _, c := range []capture{
			rankedCapture(t, "rank-1", label, "info.log", smaller...),
			rankedCapture(t, "any", label, "info.log", append(smaller, "0x7e0000000000", "0x7d0000000000")...), // of another arena
			rankedCapture(t, "any", label, "info.log"),
		} {
			b := c.analyze().expect(0, withinTolerance).buffer("out")
			equal(t, "extent", []any{b.ExtentFrom, b.Elements}, []any{schema.FromLog, int64(65 * 49)})
		}
		for folder, cause := range map[string]string{"any": "the ranks in this log show different buffers", "rank-2": "no lines of the rank that made this folder"} {
			for _, b := range rows(rankedCapture(t, folder, label, "info.log", smaller...).analyze().says(cause), schema.Buffers) {
				equal(t, "is from the log", b.ExtentFrom == schema.FromLog, false)
			}
		}
	}
}

func TestTimesComeFromOneRanksReport(t *testing.T) {
	for _, label := range rankLabels {
		for folder, want := range map[string]table.Null[int64]{"rank-0": some(5), "rank-1": some(179967), rankedSample: some(179967), "any": {}} {
			o := rankedCapture(t, folder, label, "report.txt", "179967", "5", "/captures/", "/captures/other-").analyze().expect(0, withinTolerance)
			if equal(t, folder, rows(o, schema.Launches)[0].TimeNS, want); !want.Valid {
				o.says("the record reports of several ranks")
			}
		}
	}
}

func TestOneRanksReplayHidesNoOthersCrash(t *testing.T) {
	const tool = "[llvm-omp-kernel-replay] "
	for _, label := range rankLabels {
		rankedCapture(t, "any", label, "replay.log", tool+"Error: replay device memory failed to verify", "Segmentation fault").
			analyze().expect(3, notComparable).says("crashed or was refused (Segmentation fault)")
		o := rankedCapture(t, "any", label, "replay.log", "163256", "5").analyze().expect(0, withinTolerance).says("ranks 0 and 1 both replay")
		equal(t, "times", rows(o, schema.ReplayTimes), nil)
		o = rankedCapture(t, "any", label, "replay.log", "163256", "5", "./1466", "./7").analyze().expect(0, withinTolerance)
		equal(t, "time", only(t, rows(o, schema.ReplayTimes), func(schema.ReplayTime) bool { return true }).TimeNS, 163256)
	}
}
