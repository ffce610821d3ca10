package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/infolog"
	"kernlens/readers/recordreport"
	"kernlens/readers/replaylog"
)

var logFormats = []textFormat{
	{signatures: []string{recordreport.Signature}, read: readRecordReport},
	{signatures: []string{infolog.Signature}, read: readRecordingLog},
	{signatures: replaylog.Signatures, read: readReplayLog},
}

func nameIf(found bool, name string) string {
	if found {
		return name
	}
	return ""
}

func readRecordReport(f *textFile, lines *textfile.Lines) (string, error) {
	batch, found, err := recordreport.Read(f.name, lines)
	f.fail(err)
	entries := slices.DeleteFunc(batch.Rows(), func(e schema.ReportEntry) bool {
		subfolder := f.folder.subfolderWith(e)
		if subfolder != "" {
			f.warn(diag.AtLine(e.Start, fmt.Sprintf("this record report is about %s/, and is used only if it lies there", subfolder)))
		}
		return subfolder != ""
	})
	f.inOrder(func(in *reading) error {
		in.capture.ReportEntries = append(in.capture.ReportEntries, schema.ReportEntries.Batch(entries))
		return nil
	})
	return nameIf(found, schema.RecordReportFormat), nil
}

// subfolderWith finds the descriptor of a report that was printed to a log above the recording's folder.
func (in *reading) subfolderWith(e schema.ReportEntry) string {
	if in.has(e.Descriptor) {
		return ""
	}
	elements := strings.Split(filepath.ToSlash(filepath.Clean(e.Directory)), "/")
	for i := range elements {
		if subfolder := strings.Join(elements[i:], "/"); filepath.IsLocal(subfolder) {
			if _, err := os.Lstat(filepath.Join(in.folder.path, subfolder, e.Descriptor)); err == nil {
				return subfolder
			}
		}
	}
	return ""
}

func (in *reading) has(descriptor string) bool {
	return in.row(descriptor).Format == string(schema.DescriptorFile)
}

func readReplayLog(f *textFile, lines *textfile.Lines) (string, error) {
	log, err := replaylog.Read(f.name, lines, f.folder.has)
	f.fail(err)
	f.inOrder(func(in *reading) error { in.capture.ReplayRuns = append(in.capture.ReplayRuns, log.Runs); return nil })
	return nameIf(log.Found, "replay-log"), nil
}
