package capture

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/pipeline"
	"kernlens/readers/replaylog"
	"kernlens/transforms/instances"
	"kernlens/writers/textreport"
)

const journalName = "replay.log"

// journal writes the log of a replay, a line at a time, and keeps the first error.
type journal struct {
	file *os.File
	err  error
}

func descriptorName(instance *instances.Instance) string {
	return instance.Files.Stem + schema.DescriptorSuffix
}

// startJournal replaces the folder's log, in one step, with one that has every instance waiting.
func startJournal(folder pipeline.RecordedFolder) error {
	scratch, err := makeScratch(folder.Path)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	j, err := openJournal(scratch)
	if err != nil {
		return err
	}
	for _, instance := range folder.Instances {
		j.add(replaylog.Queued, descriptorName(instance))
	}
	if err := j.close(); err != nil {
		return err
	}
	return os.Rename(filepath.Join(scratch, journalName), filepath.Join(folder.Path, journalName))
}

// refuseAll adds a failed run of every instance to the folder's log, which makes the earlier outputs stale.
func refuseAll(folder pipeline.RecordedFolder, cause error) error {
	j, err := openJournal(folder.Path)
	if err != nil {
		return err
	}
	j.write("") // the last line may be cut
	for _, instance := range folder.Instances {
		j.add(replaylog.Started, descriptorName(instance))
		j.add(replaylog.Failed, cause.Error())
	}
	return j.close()
}

const replayScratchPrefix = scratchPrefix + "replay-"

// removeScratch clears away what killed replays left, which can be as large as a snapshot.
func removeScratch(folder string) error {
	names, err := fileNames(folder)
	for _, name := range names {
		if strings.HasPrefix(name, replayScratchPrefix) {
			_ = os.RemoveAll(filepath.Join(folder, name)) // what stays is hidden
		}
	}
	return err
}

// makeScratch stays within the folder, so that what is made there can be renamed into place.
func makeScratch(folder string) (string, error) {
	path := filepath.Join(folder, replayScratchPrefix+rand.Text())
	if err := os.Mkdir(path, 0o777); err != nil {
		return "", fmt.Errorf("cannot write to %s: %w", folder, rootCause(err))
	}
	return path, nil
}

func openJournal(folder string) (*journal, error) {
	file, err := os.OpenFile(filepath.Join(folder, journalName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	return &journal{file: file}, err
}

func (j *journal) add(key replaylog.Key, value string) {
	j.write(fmt.Sprintf("%s %s: %s", replaylog.JournalTag, key, value))
}

// write keeps text from making a line of its own.
func (j *journal) write(line string) {
	if j.err == nil {
		_, j.err = fmt.Fprintln(j.file, textreport.Printable(line))
	}
}

// quote copies the tool's output, but only so much of what a kernel printed. It returns the first error in it, or else the first line.
func (j *journal) quote(output io.Reader) string {
	const maxOtherLines, maxLineBytes = 200, 1000
	others, first, complaint := 0, "", ""
	for lines := textfile.NewLines(output); lines.Next(); {
		line := string(lines.Raw())
		if at := strings.Index(line, "["+replayTool+"]"); at >= 0 {
			line = line[at:]
		} else if others++; others > maxOtherLines {
			continue
		}
		line = line[:min(len(line), maxLineBytes)]
		j.write(replaylog.Quote + " " + line)
		if first = cmp.Or(first, line); strings.Contains(strings.ToLower(line), "error") {
			complaint = cmp.Or(complaint, line)
		}
	}
	if others > maxOtherLines {
		j.write(fmt.Sprintf("%s (%d more lines are left out)", replaylog.Quote, others-maxOtherLines))
	}
	return cmp.Or(complaint, first)
}

func (j *journal) close() error { return cmp.Or(j.err, j.file.Sync(), j.file.Close()) }
