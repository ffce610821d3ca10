package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
	"kernlens/readers/infolog"
	"kernlens/readers/recordreport"
	"kernlens/readers/replaylog"
)

var logFormats = []textFormat{
	{signatures: []string{recordreport.Signature}, read: readRecordReport, labelled: true},
	{signatures: []string{infolog.Signature}, read: readRecordingLog, labelled: true},
	{signatures: replaylog.Signatures, read: readReplayLog, labelled: true},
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
	entries = f.ofOwnRank(entries)
	f.inOrder(func(in *reading) error {
		in.capture.ReportEntries = append(in.capture.ReportEntries, schema.ReportEntries.Batch(entries))
		return nil
	})
	return nameIf(found, schema.RecordReportFormat), nil
}

// ofOwnRank chooses among the reports of several ranks, by the folder's rank or else by its name.
// Failing that, they only say which kernels there must be.
func (f *textFile) ofOwnRank(entries []schema.ReportEntry) []schema.ReportEntry {
	if !ofSeveralRanks(entries) {
		return entries
	}
	rank := f.folder.folder.place.Rank
	folder, _ := filepath.Abs(f.folder.folder.path)
	own := slices.DeleteFunc(slices.Clone(entries), func(e schema.ReportEntry) bool {
		return rank.Valid && e.Rank != rank || !rank.Valid && filepath.Base(e.Directory) != filepath.Base(folder)
	})
	if len(own) > 0 && !ofSeveralRanks(own) {
		return own
	}
	f.warn(diag.AtLine(entries[0].Start, "this log holds the record reports of several ranks, so their times, counts and order are not used; "+
		"record each rank into its own folder, named rank-N"))
	var unknown table.Null[int64]
	for i := range entries {
		entries[i].Ordinal, entries[i].TimeNS, entries[i].Occurrences = unknown, unknown, unknown
	}
	return entries
}

func ofSeveralRanks(entries []schema.ReportEntry) bool {
	return slices.ContainsFunc(entries, func(e schema.ReportEntry) bool { return e.Rank != entries[0].Rank })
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
	if f.run.command == diffCommand && log.Found {
		return "", nil // replays play no part in it
	}
	f.fail(err)
	f.inOrder(func(in *reading) error { in.capture.ReplayRuns = append(in.capture.ReplayRuns, log.Runs); return nil })
	return nameIf(log.Found, "replay-log"), nil
}
