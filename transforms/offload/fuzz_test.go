package offload_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/offloadlog"
	"kernlens/transforms/offload"
)

func FuzzLog(f *testing.F) {
	logs, _ := filepath.Glob("../../testdata/events/*/*.log")
	for _, log := range logs {
		text, err := os.ReadFile(log)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text[:min(len(text), 3000)]))
		f.Add(string(text[len(text)/2 : min(len(text), len(text)/2+3000)]))
	}
	f.Add("0: rec=0x1 type=10 time=2 thread_id=0 target_id=1\n0: \tRecord Target kernel: requested_num_teams=1 end_time=9\n")
	f.Fuzz(func(t *testing.T, text string) {
		var parser offloadlog.Parser
		part := parser.Parse(textfile.NewLines(strings.NewReader(text)).NextBlock(make([]byte, len(text)+1), offloadlog.Keep))
		log := offload.NewLog(schema.Origin{}, false)
		records := log.Add(part.OffloadLines)
		rest, _ := log.End(part.Faults > 0)
		// Each sum is made of two tables' figures, which must cancel.
		var events, bytes int64
		for _, record := range slices.DeleteFunc(append(records, rest...), func(r arrow.Record) bool { return r == nil }) {
			for _, e := range schema.Events.Match(record).Rows() {
				if events++; e.Kind == schema.ToDeviceEvent {
					bytes += e.Bytes.V
				}
			}
			for _, row := range schema.EventLogs.Match(record).Rows() {
				events -= row.Events
			}
			for _, row := range schema.DataMovements.Match(record).Rows() {
				bytes -= row.ToDeviceBytes.V
			}
		}
		if events != 0 || bytes != 0 {
			t.Errorf("the bill is off by %d events and %d bytes", events, bytes)
		}
	})
}
