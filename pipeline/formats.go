package pipeline

import (
	"kernlens/internal/textfile"
	"kernlens/readers/gtpin"
	"kernlens/readers/infolog"
	"kernlens/readers/instcount"
	"kernlens/readers/ncu"
	"kernlens/readers/recordreport"
	"kernlens/readers/replaylog"
	"kernlens/readers/rocprof"
)

// textFormat is a kind of text that is recognised by content. One file may
// hold several kinds, among a program's own output.
type textFormat struct {
	// signatures are words of which any such file has one. They only save time: read decides.
	signatures []string
	// read returns the format's name for the inputs table, or none if the file is not of it.
	// It fails only if the run must stop.
	read func(f *textFile, lines *textfile.Lines) (name string, err error)
	// standsAlone is set if it makes rows of its own, and not facts about the folder's recordings.
	standsAlone bool
}

// textFormats is the registry of text readers.
var textFormats = []textFormat{
	{[]string{recordreport.Signature}, readRecordReport, false},
	{[]string{infolog.Signature}, readInfoLog, false},
	{replaylog.Signatures, readReplayLog, false},
	{[]string{gtpin.Signature}, counterDump(gtpin.Read), true},
	{instcount.Signatures, counterDump(instcount.Read), true},
	{ncu.Signatures, counterDump(ncu.Read), true},
	{rocprof.Signatures, counterDump(rocprof.Read), true},
}
