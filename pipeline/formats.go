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
	"kernlens/transforms/mappings"
)

// textFormat is a kind of text that is recognised by content. One file may
// hold several kinds, among a program's own output.
type textFormat struct {
	name string
	// signatures are words of which any such file has one. They only save time: read decides.
	signatures []string
	read       func(in *reading, file string, lines *textfile.Lines) (found bool, err error)
}

// textFormats is the registry of text readers.
var textFormats = []textFormat{
	{schema.RecordReportFormat, []string{recordreport.Signature}, readRecordReport},
	{"info-log", []string{infolog.Signature}, readInfoLog},
	{"replay-log", replaylog.Signatures, readReplayLog},
}

func readRecordReport(in *reading, file string, lines *textfile.Lines) (bool, error) {
	batch, found, err := recordreport.Read(file, lines)
	entries := slices.DeleteFunc(batch.Rows(), func(e schema.ReportEntry) bool {
		subfolder := in.subfolderWith(e)
		if subfolder != "" {
			in.report(diag.Warning(file, diag.AtLine(e.Start, fmt.Sprintf("this record report is about %s/, and is used only if it lies there", subfolder))))
		}
		return subfolder != ""
	})
	in.capture.ReportEntries = append(in.capture.ReportEntries, schema.ReportEntries.Batch(entries))
	return found, err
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

func readInfoLog(in *reading, file string, lines *textfile.Lines) (bool, error) {
	log := mappings.NewLog(file, in.kernels)
	found, err := infolog.Read(lines, log.Add)
	if found {
		in.logs = append(in.logs, log)
	}
	return found, err
}

func readReplayLog(in *reading, file string, lines *textfile.Lines) (bool, error) {
	log, err := replaylog.Read(file, lines, in.has)
	in.capture.ReplayRuns = append(in.capture.ReplayRuns, log.Runs)
	return log.Found, err
}
