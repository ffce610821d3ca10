package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"kernlens/internal/diag"
	"kernlens/internal/ordered"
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

// blockBytes is small enough to stay in a core's cache from reading to parsing.
const blockBytes = 512 << 10

type blockParser struct {
	offloadlog.Parser
	buffer [blockBytes]byte
}

var (
	blockParsers = sync.Pool{New: func() any { return new(blockParser) }}
	errLastBlock = errors.New("the text has ended")
)

// parseBlocks parses a log on every free worker, and passes on its parts in order. Workers take turns to read.
func parseBlocks(pool *ordered.Pool, lines *textfile.Lines, commit func(offloadlog.Part) error) error {
	type result struct {
		offloadlog.Part
		last bool
	}
	turn, next, ended := sync.NewCond(new(sync.Mutex)), 0, false
	// A cancelled run ends the text.
	err := ordered.Map(context.Background(), pool, math.MaxInt, func(i int) (result, error) {
		parser := blockParsers.Get().(*blockParser)
		defer blockParsers.Put(parser)
		block := textfile.Block{Last: true}
		turn.L.Lock()
		for next != i {
			turn.Wait()
		}
		if !ended {
			block = lines.NextBlock(parser.buffer[:], offloadlog.Keep)
		}
		next, ended = i+1, block.Last
		turn.L.Unlock()
		turn.Broadcast()
		return result{parser.Parse(block), block.Last}, nil
	}, func(r result) error {
		if err := commit(r.Part); err != nil || !r.last {
			return err
		}
		return errLastBlock
	})
	if errors.Is(err, errLastBlock) {
		return nil
	}
	return err
}
