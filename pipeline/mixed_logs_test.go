package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/pipeline"
)

func analyzeTexts(t *testing.T, texts ...string) *outcome {
	t.Helper()
	dir := t.TempDir()
	for i, text := range texts {
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("job-%d.out", i)), []byte(text), 0o666))
	}
	return analyze(t, pipeline.Options{}, dir)
}

func onTwoRanks(label, text string) string {
	var labelled strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintf(&labelled, label+"%s"+label+"%s", 0, line, 1, line)
	}
	return labelled.String()
}

func TestDumpsAndReportsWithRankLabelsAreRefused(t *testing.T) {
	log := sampleText(t, "events/loop_transfers/emi.log")
	// Its first column is not read, so labels would leave it well formed.
	const dump = "Correlation_Id,Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n1,1,k,SQ_THREAD_CYCLES_VALU,64\n1,1,k,SQ_ACTIVE_INST_VALU,2\n"
	for _, text := range []string{dump, sampleText(t, "mca/shuffle_port/v22.txt"), sampleText(t, "mca/shuffle_port/v22.json")} {
		for _, label := range []string{"%d: ", "[%d] ", "[1,%d]<stdout>:"} {
			analyzeTexts(t, "job starts\n"+onTwoRanks(label, text), log).expect(3).says("labelled these lines with ranks")
		}
	}
	analyzeTexts(t, onTwoRanks("%d: ", "Kernel Name: solve, 3 invocations\n"+log)).expect(0)
}

func TestLogsOfDifferentRunsAreAnError(t *testing.T) {
	o := analyzeTexts(t, sampleText(t, "events/loop_transfers/timed.log")+sampleText(t, "events/alloc_churn/info.log"))
	equal(t, "complete", rows(o.expect(3).says("different runs"), schema.EventLogs)[0].Complete, false)
}

func TestTheRuntimesOwnCopyLeavesDuplicatesDecided(t *testing.T) {
	const prefix = "omptarget device 0 info: Copying data from host to device, "
	o := analyzeTexts(t, prefix+"HstPtr=0x10, TgtPtr=0x20, Size=8, Name=x\n"+
		"Callback DataOp EMI: endpoint=3 optype=2 src=0x10 src_device_num=1 dest=0x20 dest_device_num=0 bytes=8 hash=0123456789abcdef\n"+
		prefix+"HstPtr=0x30, TgtPtr=0x40, Size=16, Name=KernelLaunchEnv\n")
	equal(t, "bytes", rows(o, schema.DataMovements)[0].ToDeviceBytes, some(8+16))
	equal(t, "undecided", rows(o, schema.EventLogs)[0].Undecided, "")
}

func TestAPlaceThatThreadsHidAtFirstCoversTheEarlierCopies(t *testing.T) {
	begin := func(id, line int) string {
		return fmt.Sprintf("omptarget device 0 info: Updating data within the OpenMP data region at a.c:%d:1 with 1 arguments:\n"+
			"Callback Target EMI: kind=4 endpoint=1 device_num=0 target_data=0x1 (0x%x) code=0x%x\n", line, id, line)
	}
	copyAndEnd := func(id, line int) string {
		return fmt.Sprintf("Callback DataOp EMI: endpoint=3 optype=2 target_data=0x1 (0x%x) src=0x10 src_device_num=1 dest=0x20 dest_device_num=0 bytes=8\n"+
			"Callback Target EMI: kind=4 endpoint=2 device_num=0 target_data=0x1 (0x%[1]x) code=0x%x\n", id, line)
	}
	o := analyzeTexts(t, begin(1, 7)+begin(2, 9)+copyAndEnd(1, 7)+copyAndEnd(2, 9)+begin(3, 7)+copyAndEnd(3, 7))
	copies := map[string]int64{}
	for _, site := range rows(o, schema.DataSites) {
		copies[site.Place] += site.ToDeviceCount.V
	}
	equal(t, "copies by place", copies, map[string]int64{"a.c:7:1": 2, "": 1})
}
