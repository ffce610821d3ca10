package pipeline

import (
	"errors"

	"kernlens/internal/launcher"
)

// labelledError says that a format whose reader knows no ranks was sniffed on a line with a rank's label.
type labelledError struct{ rank int64 }

func (labelledError) Error() string {
	return "a launcher has labelled these lines with ranks, which only offload logs may have; " +
		"give each rank its own file, as with srun --output=rank-%t.txt, and no --label"
}

// checkLabels keeps the lines of several ranks from being read as one dump or report.
func (format *textFormat) checkLabels(text []byte) error {
	if format.labelled {
		return nil
	}
	if rank := launcher.RankAt(text, format.signatures); rank.Valid {
		return labelledError{rank.V}
	}
	return nil
}

// confirmLabels drops a [labelledError] unless that rank's lines are of the format, since any program may print its signature.
func (f *textFile) confirmLabels(format *textFormat, source *textSource, err error) error {
	var labelled labelledError
	if !errors.As(err, &labelled) {
		return err
	}
	if f.emit == nil {
		return nil
	}
	trial := &textFile{run: f.run, folder: f.folder, name: f.name, emit: func(batches) error { return nil }, deliver: func(textResult) error { return nil }}
	if name, _ := format.readFrom(trial, launcher.Only(source.open(), labelled.rank)); name == "" {
		return nil
	}
	return labelled
}
