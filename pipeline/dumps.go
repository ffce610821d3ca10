package pipeline

import (
	"errors"

	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/gtpin"
	"kernlens/readers/instcount"
	"kernlens/readers/ncu"
	"kernlens/readers/rocprof"
	"kernlens/transforms/efficiency"
)

var dumpFormats = []textFormat{
	{signatures: []string{gtpin.Signature}, read: counterDump(gtpin.Read), standsAlone: true},
	{signatures: instcount.Signatures, read: counterDump(instcount.Read), standsAlone: true},
	{signatures: ncu.Signatures, read: counterDump(ncu.Read), standsAlone: true},
	{signatures: rocprof.Signatures, read: counterDump(rocprof.Read), standsAlone: true},
}

// dumpReader is the Read function of each vendor's package.
type dumpReader func(*textfile.Lines, func(schema.Counts) error) (schema.Dump, error)

// counterDump parses, computes and writes on a worker each, as far as they are free.
func counterDump(read dumpReader) func(*textFile, *textfile.Lines) (string, error) {
	return func(f *textFile, lines *textfile.Lines) (string, error) {
		var dump schema.Dump
		if f.dump == nil {
			f.dump = efficiency.NewDump(f.folder.folder.place, f.name, f.run.analyzer.Rules)
		}
		rows := f.dump
		err := ordered.Pipe(f.run.pool, func(emit func(batches) error) error {
			return ordered.Pipe(f.run.pool, func(parsed func(schema.Counts) error) (err error) {
				dump, err = read(lines, parsed)
				return err
			}, func(counts schema.Counts) error { return emit(rows.Add(counts)) })
		}, f.emit)
		if dump.Format == "" {
			return "", err
		}
		for _, fault := range dump.Faults {
			f.fail(fault)
		}
		for _, doubt := range dump.Doubts {
			f.warn(doubt)
		}
		for _, note := range rows.End() {
			f.warn(errors.New(note))
		}
		return string(dump.Format), err
	}
}
