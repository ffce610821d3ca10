package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/infolog"
	"kernlens/readers/offloadlog"
	"kernlens/transforms/mappings"
	"kernlens/transforms/offload"
)

// An offload log is read once, by whichever of these and readRecordingLog meets it first.
var eventFormats = []textFormat{
	{signatures: offloadlog.Signatures, read: readOffloadLog, labelled: true, standsAlone: true},
	{signatures: []string{infolog.Signature}, read: readLoneInfoLog, labelled: true, standsAlone: true},
}

// servesRecordings reports whether a LIBOMPTARGET_INFO log is read for the sake of its folder.
func (f *textFile) servesRecordings() bool { return len(f.folder.kernels) > 0 || f.emit == nil }

func readRecordingLog(f *textFile, lines *textfile.Lines) (string, error) {
	if !f.servesRecordings() {
		return "", nil
	}
	return readOffloadLog(f, lines)
}

func readLoneInfoLog(f *textFile, lines *textfile.Lines) (string, error) {
	if f.servesRecordings() {
		return "", nil
	}
	return readOffloadLog(f, lines)
}

// offloadLog passes the parts of a log to the analyses that want them.
type offloadLog struct {
	file     *textFile
	mappings *mappings.File
	events   *offload.Log
	// whole sums up the parts, less their rows.
	whole offloadlog.Part
}

func readOffloadLog(f *textFile, lines *textfile.Lines) (string, error) {
	if slices.ContainsFunc(f.formats, offload.IsFormatName) {
		return "", nil
	}
	log := offloadLog{file: f}
	if len(f.folder.kernels) > 0 {
		log.mappings = mappings.NewFile(f.name, f.folder.kernels)
	}
	if f.emit != nil {
		log.events = offload.NewLog(f.folder.folder.place.Origin(f.name), log.mappings != nil && !f.folder.folder.named[f.name])
	}
	if err := parseBlocks(f.run.pool, lines, log.add); err != nil {
		return "", err
	}
	f.fail(lines.Err())
	format := offload.FormatName(log.whole.HasCallbacks, log.whole.HasRecords, log.whole.HasInfo)
	if format == "" {
		return "", nil
	}
	return format, log.end(lines.Err() != nil)
}

func (l *offloadLog) add(part offloadlog.Part) error {
	l.whole.Include(part)
	if l.mappings != nil {
		l.mappings.Add(part.Info)
	}
	if l.events == nil {
		return nil
	}
	if records := l.events.Add(part.OffloadLines); len(records) > 0 {
		return l.file.emit(records)
	}
	return nil
}

func (l *offloadLog) end(unreadable bool) error {
	f := l.file
	if fault := l.whole.Fault; l.whole.Faults > 1 {
		f.fail(diag.AtLine(fault.Line.V, fmt.Sprintf("%s (one of %d such lines)", fault.Message, l.whole.Faults)))
	} else if fault != nil {
		f.fail(fault)
	}
	if l.mappings != nil && l.whole.HasInfo {
		logs := l.mappings.Logs(f.folder.folder.place.Rank)
		if len(logs) == 0 && l.whole.Faults == 0 {
			f.warn(errors.New("this log has no lines of the rank that made this folder, so it is not used for the recordings"))
		}
		f.inOrder(func(in *reading) error { in.logs = append(in.logs, logs...); return nil })
	}
	if l.events == nil {
		return nil
	}
	records, problems := l.events.End(unreadable || l.whole.Faults > 0)
	for _, problem := range problems {
		f.findings = append(f.findings, schema.Finding{File: f.name, Problem: problem})
	}
	return f.emit(records)
}
