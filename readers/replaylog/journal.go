package replaylog

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"kernlens/internal/schema"
)

// The log that kernlens replay writes is a journal. Its own lines are the tag, a
// [Key], a colon and a value, and they alone decide how a run ended, whatever
// the kernel printed. The tool's output stands between them, each line quoted.
const (
	JournalTag = "[kernlens replay]"
	Quote      = "|"
)

// Key says what a line of a journal holds.
type Key string

// The keys. Queued lines come first, so that a replay that dies leaves word of every kernel that it had not reached.
const (
	Queued      Key = "queued"       // a descriptor
	Started     Key = "started"      // a descriptor
	Kernel      Key = "kernel"       // the symbol that is run
	OtherImage  Key = "other image"  // the file given in place of the recorded image
	ImageSHA256 Key = "image sha256" // of the device image that is run
	Producer    Key = "compiler"     // of the other image
	Command     Key = "command"
	Warning     Key = "warning"
	ExitStatus  Key = "exit status"
	Saved       Key = "saved"  // the output; ends a run
	Failed      Key = "failed" // the cause; ends a run
)

const (
	notReached = "kernlens replay did not get as far as this kernel"
	notEnded   = "kernlens replay was killed, or is still running"
)

// journal is the state of a parser within a journal.
type journal struct {
	queued []schema.ReplayRun
	// started holds the descriptors that have left the queue.
	started map[string]bool
	running bool
}

// journalLine reports whether the line belongs to a journal.
func (p *parser) journalLine(line []byte) bool {
	j := &p.journal
	if quoted, ok := bytes.CutPrefix(line, []byte(Quote)); ok && j.running {
		if _, message, ok := strings.Cut(strings.ToLower(string(quoted)), toolPrefix+" replay time"); ok {
			p.addTime(timeLine.FindStringSubmatch("replay time" + message))
		}
		return true
	}
	_, entry, ok := bytes.Cut(line, []byte(JournalTag))
	if !ok {
		return false
	}
	p.found = true
	key, value, _ := strings.Cut(string(entry), ":")
	p.journalEntry(Key(strings.ToLower(strings.TrimSpace(key))), strings.TrimSpace(value))
	return true
}

func (p *parser) journalEntry(key Key, value string) {
	j := &p.journal
	switch {
	case key == Queued:
		delete(j.started, value)
		j.queued = append(j.queued, schema.ReplayRun{File: p.file, Line: p.line, Descriptor: value, Outcome: schema.Crashed, Evidence: notReached})
	case key == Started:
		p.finish()
		p.start(value, "", false)
		j.started[value], j.running = true, true
	case !j.running:
	case key == OtherImage:
		p.open.ReplayImage = value
	case key == ImageSHA256:
		p.open.ReplayImageSHA256 = value
	case key == Producer:
		p.open.ReplayProducer = value
	case key == Warning:
		p.open.Warning = value
	case key == Saved:
		p.open.ended = true
		p.finish()
	case key == Failed:
		p.open.crash(cmp.Or(value, "no cause is given"))
		p.finish()
	}
}

func (j *journal) neverStarted() []schema.ReplayRun {
	return slices.DeleteFunc(j.queued, func(r schema.ReplayRun) bool { return j.started[r.Descriptor] })
}
