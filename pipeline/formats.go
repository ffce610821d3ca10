package pipeline

import (
	"io"
	"slices"

	"kernlens/internal/launcher"
	"kernlens/internal/textfile"
)

// textFormat is a kind of text that is recognised by content. One file may
// hold several kinds, among a program's own output.
type textFormat struct {
	// signatures are words, of five bytes or more, of which any such file has one. They only save time: read decides.
	signatures []string
	// suffix, if set, offers the files whose names end in it, whatever words they have.
	suffix string
	// read returns the format's name for the inputs table, or none if the file is not of it.
	// It fails only if the run must stop.
	read func(f *textFile, lines *textfile.Lines) (name string, err error)
	// readWhole takes the place of read for a format that is not made of lines.
	readWhole func(f *textFile, text io.Reader) (name string, err error)
	// inJSONFiles offers it the files named .json as well, whose strings may quote any other format.
	inJSONFiles bool
	// labelled is set if it is a program's output, on which a launcher may have put ranks.
	labelled bool
	// standsAlone is set if it makes rows of its own, and not facts about the folder's recordings.
	standsAlone bool
}

func (format *textFormat) readFrom(f *textFile, text io.Reader) (name string, err error) {
	if format.labelled {
		text = launcher.Rejoin(text)
	}
	if format.readWhole != nil {
		return format.readWhole(f, text)
	}
	return format.read(f, textfile.NewLines(text))
}

// textFormats is the registry of text readers.
var textFormats = slices.Concat(logFormats, dumpFormats, syclFormats, eventFormats, modelFormats)
