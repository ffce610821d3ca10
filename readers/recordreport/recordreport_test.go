package recordreport_test

import (
	"os"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/recordreport"
)

func read(text string) ([]schema.ReportEntry, bool, error) {
	batch, found, err := recordreport.Read("log", textfile.NewLines(strings.NewReader(text)))
	return batch.Rows(), found, err
}

func TestNoCutReportPassesAsWhole(t *testing.T) {
	data, err := os.ReadFile("../../testdata/record/v23-pipeline/report.txt")
	if err != nil {
		t.Fatal(err)
	}
	whole := strings.TrimSpace(string(data))
	for n := 1; n < len(whole); n++ {
		for _, part := range []string{whole[:n], whole[n:]} {
			if _, found, err := read(part); found && err == nil {
				t.Fatalf("no error for:\n%s", part)
			}
		}
	}
	entries, _, err := read(strings.Replace(whole, ", 481, 1", "", 1))
	if err == nil || len(entries) != 4 || entries[0].Ordinal.Valid {
		t.Errorf("with a row lost: %+v, %v", entries, err)
	}
}

func TestTheEarliestFormHasNoTimesOrOrder(t *testing.T) {
	entries, _, err := read("=== record report begin ===\ndirectory: /a  b\nkernels: 1\n1_2.json: k\n=== record report end ===\n")
	want := schema.ReportEntry{File: "log", Start: 1, Line: 4, Directory: "/a  b", Descriptor: "1_2.json", Kernel: "k"}
	if err != nil || len(entries) != 1 || entries[0] != want {
		t.Errorf("got %+v, %v", entries, err)
	}
}
