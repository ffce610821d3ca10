package pipeline_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

func replacing(expression, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(expression).ReplaceAllString(text, with) }
}

// buffered holds back standard output and lets it out in pieces, as it is in a file that takes both streams.
func buffered(text string) string {
	var file, held strings.Builder
	for line := range strings.Lines(text) {
		if strings.Contains(line, " info: ") {
			file.WriteString(line)
		} else if held.WriteString(line); held.Len() > 4096 {
			all := held.String()
			file.WriteString(all[:4096])
			held.Reset()
			held.WriteString(all[4096:])
		}
	}
	return file.String() + held.String()
}

func TestFormsOfALogGiveTheSameAnswers(t *testing.T) {
	forms := map[string]func(string) string{
		"CRLF":               replacing("\n", "\r\n"),
		"no final newline":   strings.TrimSpace,
		"padded blanks":      replacing(" +", " \t "),
		"unfinished output":  replacing(`(?m)^(Callback Target|omptarget device 0 info: Entering)`, "step 3... $1"),
		"output between":     replacing("\n", "\nresidual: bytes=7 Callback soon\n"),
		"other key order":    replacing(`(src=\S+ src_device_num=\S+) (dest=\S+ dest_device_num=\S+) (bytes=\S+)`, "$3 $2 $1"),
		"AOMP's Init":        replacing(`Callback (Init|Load|Fini)`, "$1"),
		"older INFO prefix":  replacing(`omptarget device`, "Libomptarget device"),
		"older INFO entries": replacing(` TgtAllocBegin=\S+|Dyn| HoldRefCount=\S+,| with \w+_mapper`, ""),
		"buffered output":    buffered,
		"buffered, labelled": func(text string) string { return interleave("%d: ", buffered(text)) },
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
	}
	logs, _ := filepath.Glob(eventSamples + "/*/*.log")
	for name, change := range forms {
		for _, log := range logs {
			sample := strings.TrimPrefix(log, eventSamples+"/")
			t.Run(name+"/"+sample, func(t *testing.T) {
				checkEventAnswers(t, analyze(t, pipeline.Options{}, eventLog(t, change(eventSample(t, sample)))), filepath.Dir(log), filepath.Base(log))
			})
		}
	}
}

func TestAMixedLogHasNamesAndIDs(t *testing.T) {
	var got []string
	for _, e := range rows(analyze(t, pipeline.Options{}, eventSamples+"/hidden_copies/mixed.log"), schema.Events) {
		if e.Kind == schema.ToDeviceEvent {
			got = append(got, fmt.Sprint(e.Variable, " ", e.Bytes.V, " ", e.OperationID.Valid))
		}
	}
	// The runtime prints a neighbour's name for the 2400 bytes of a firstprivate array.
	slices.Sort(got)
	equal(t, "copies", got, []string{" 2400 true", "gain 64 true", "mesh 16 true", "mesh 8 true", "mesh.cell[0:100] 800 true"})
}

func TestTraceRecordsAloneInBothForms(t *testing.T) {
	const oneLine = `rec=0x10 type=8 (Target task) time=0 thread_id=0 target_id=1 kind=1 endpoint=1 device=0 task_id=0 codeptr=0x9
rec=0x20 type=9 (Target data op) time=100 thread_id=0 target_id=1 host_op_id=2 optype=2 src_addr=0xa0 src_device=8 dest_addr=0xb0 dest_device=0 ` +
		`bytes=64 end_time=130 duration=30 ns codeptr=0x9
rec=0x30 type=10 (Target kernel) time=200 thread_id=0 target_id=1 host_op_id=2 requested_num_teams=1 granted_num_teams=4 end_time=900 duration=700 ns
rec=0x40 type=8 (Target task) time=0 thread_id=0 target_id=1 kind=1 endpoint=2 device=0 task_id=0 codeptr=0x9
`
	for _, text := range []string{oneLine, replacing(`\((Target[^)]*)\) (.*target_id=1) `, "$2\n\tRecord $1: ")(oneLine)} {
		d := rows(analyze(t, pipeline.Options{}, eventLog(t, text)).expect(0), schema.DataMovements)[0]
		equal(t, "the bill", []table.Null[int64]{d.Launches, d.KernelNS, d.ToDeviceBytes, d.ToDeviceNS}, []table.Null[int64]{some(1), some(700), some(64), some(30)})
	}
}

func TestNoCutLogPassesAsWhole(t *testing.T) {
	for _, sample := range []string{"enter_exit_update/timed.log", "alloc_churn/plain.log", "hidden_copies/mixed.log"} {
		text := eventSample(t, sample)
		sizes := map[int64]table.Null[int64]{}
		for _, e := range rows(analyze(t, pipeline.Options{}, eventLog(t, text)), schema.Events) {
			sizes[e.Line] = e.Bytes
		}
		for n := strings.Index(text, "Callback Target"); n < strings.Index(text, "Callback Fini"); n += 97 {
			o := analyze(t, pipeline.Options{}, eventLog(t, text[:n+len("Callback ")]))
			if len(rows(o, schema.Diagnostics)) == 0 {
				t.Errorf("%s passes when cut at %d", sample, n)
			}
			for _, e := range rows(o, schema.Events) {
				if whole, found := sizes[e.Line]; found && e.Bytes.Valid && e.Bytes != whole {
					t.Errorf("%s cut at %d has %d bytes on line %d", sample, n, e.Bytes.V, e.Line)
				}
			}
		}
	}
}

func TestARegionThatNeverEndsKeepsWhatCameBefore(t *testing.T) {
	text := eventSample(t, "loop_transfers/emi.log")
	o := analyze(t, pipeline.Options{}, eventLog(t, text[:strings.LastIndex(text, "  Callback Submit EMI: endpoint=1")]))
	o.expect(3).says("INCOMPLETE", "run.log:136: error: this target region never ends")
	d := rows(o, schema.DataMovements)[0]
	equal(t, "launches and copies", []int64{d.Launches.V, d.ToDeviceCount.V, d.FromDeviceCount.V}, []int64{5, 18, 10})
	only(t, rows(o, schema.Events), func(e schema.Event) bool { return e.Unfinished })
}

func TestAnInfoLogThatStopsInAKernel(t *testing.T) {
	text := eventSample(t, "hidden_copies/info.log")
	for _, next := range []string{"Launching kernel", "Copying data from device", "ing map entry with HstPtrBegin", " data from host"} {
		o := analyze(t, pipeline.Options{}, eventLog(t, text[:strings.LastIndex(text, next)])).expect(3).says("this target region never ends")
		equal(t, "complete", rows(o, schema.EventLogs)[0].Complete, false)
	}
}

// A log of many blocks, with more events than may wait for a twin.
func TestALongLogAddsUpForAnyNumberOfWorkers(t *testing.T) {
	const runs = 300
	text := strings.Repeat(buffered(eventSample(t, "loop_transfers/mixed.log")), runs)
	var files []string
	for _, jobs := range []int{1, 5} {
		result := capture{t, filepath.Join(t.TempDir(), "result")}
		o := analyze(t, pipeline.Options{Output: result.path, Settings: configs.Settings{Jobs: jobs}}, eventLog(t, text))
		equal(t, "diagnostics", rows(o, schema.Diagnostics), nil)
		u := only(t, rows(o, schema.DataSites), func(s schema.DataSite) bool { return s.Variable == "u" })
		equal(t, "copies of u", u.ToDeviceBytes, some(runs*6*16384))
		equal(t, "runs", rows(o, schema.EventLogs)[0].Processes, runs)
		files = append(files, string(result.read("events.parquet")))
	}
	equal(t, "the same bytes", files[0] == files[1], true)
}
