// Package offloadlog reads the logs of an OpenMP offload run: OMPT callback
// lines, AMD's trace records and LIBOMPTARGET_INFO lines, in any mixture and
// among the program's own output. Blocks of one log can be parsed in parallel.
package offloadlog

import (
	"bytes"
	"cmp"
	"errors"

	"kernlens/internal/diag"
	"kernlens/internal/launcher"
	"kernlens/internal/schema"
	"kernlens/internal/sieve"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
	"kernlens/readers/infolog"
)

// Signatures holds words of which a log of callbacks or trace records has one.
var Signatures = []string{"device_num=", "host_op_id="}

// Part is what one block holds.
type Part struct {
	schema.OffloadLines
	// HasCallbacks is set by a well-formed line alone, since the source of a printer looks like a malformed one.
	HasCallbacks, HasRecords, HasInfo bool
	// Fault is the first malformed line, and Faults is their number. The lines after one are still read.
	Fault  *diag.Error
	Faults int64
}

// Include adds what is known of a later part, but not its rows.
func (p *Part) Include(later Part) {
	p.HasCallbacks, p.HasRecords, p.HasInfo = p.HasCallbacks || later.HasCallbacks, p.HasRecords || later.HasRecords, p.HasInfo || later.HasInfo
	p.Fault, p.Faults = cmp.Or(p.Fault, later.Fault), p.Faults+later.Faults
}

// Parser parses one block at a time, and reuses its memory.
type Parser struct {
	callbackFields [subjects]fields
	recordFields   fields
	callbacks      []schema.CallbackLine
	info           []schema.InfoLine

	part  Part
	lines *textfile.Lines
	rank  table.Null[int64]
	// fragments holds, by rank, buffered standard output that stopped in mid-line, where standard error went on.
	fragments map[table.Null[int64]][]byte
	// headers holds, by rank, the first line of a record from a printer that takes two.
	headers map[table.Null[int64]][]byte
}

// Keep says how many bytes of some lines make a block that can be parsed with no knowledge of the next.
func Keep(lines []byte) int {
	mayBeTorn := bytes.Contains(lines, []byte("device_num="))
	for end := len(lines); end > 0; {
		start := bytes.LastIndexByte(lines[:end-1], '\n') + 1
		_, isInfo := infolog.CutOutput(lines[start:end])
		if (!isInfo || !mayBeTorn) && !isHeader(lines[start:end]) {
			return end
		}
		end = start
	}
	return len(lines)
}

func isHeader(line []byte) bool {
	return bytes.Contains(line, []byte("rec=0x")) && bytes.Contains(line, []byte("type=")) && !bytes.Contains(line, []byte("Target"))
}

// Parse reads a block.
func (p *Parser) Parse(block textfile.Block) Part {
	p.part, p.lines, p.callbacks, p.info = Part{}, block.Lines(), p.callbacks[:0], p.info[:0]
	p.fragments, p.headers = map[table.Null[int64]][]byte{}, map[table.Null[int64]][]byte{}
	// The text that these remember is that of the last block.
	p.callbackFields, p.recordFields = [subjects]fields{}, fields{}
	for p.lines.Next() {
		p.fail(p.line())
	}
	if len(p.headers) > 0 {
		p.fail(errRecord)
	}
	for _, fragment := range p.fragments {
		if bytes.Contains(fragment, []byte(callbackWord)) {
			p.fail(errCallback)
		}
	}
	p.dropStrayRanks()
	for i := range p.callbacks {
		row := &p.callbacks[i]
		p.part.HasRecords, p.part.HasCallbacks = p.part.HasRecords || row.Traced, p.part.HasCallbacks || !row.Traced
	}
	p.part.Callbacks, p.part.Info = schema.CallbackLines.Batch(p.callbacks), schema.InfoLines.Batch(p.info)
	return p.part
}

func (p *Parser) fail(err error) {
	if err == nil {
		return
	}
	p.part.HasInfo = p.part.HasInfo || errors.Is(err, infolog.ErrMalformed)
	if p.part.Faults++; p.part.Fault == nil {
		p.part.Fault = diag.AtLine(p.lines.Number(), err.Error())
	}
}

func (p *Parser) line() error {
	text := p.lines.Raw()
	if p.rank = (table.Null[int64]{}); !bytes.HasPrefix(text, []byte(callbackWord)) {
		if len(p.fragments) == 0 && isProgramsOwn(text) {
			return nil
		}
		text = p.cutLabel(text)
	}
	// Nearly every line of a large log is a clean callback.
	if rest, found := bytes.CutPrefix(text, []byte(callbackWord)); found && len(p.fragments) == 0 && !mayHoldInfo(rest) {
		if known, err := p.callback(rest); known && err == nil {
			return nil
		}
	}
	text = p.cutLabel(p.lines.Bytes())
	row, err := infolog.Parse(text, p.lines.Terminated())
	if row.Kind != "" {
		row.Line, row.Rank = p.lines.Number(), p.rank
		p.info, p.part.HasInfo = append(p.info, row), true
	}
	whole, rank := launcher.Cut(p.lines.Whole())
	output, prefixed := infolog.CutOutput(whole)
	if len(output) > 0 {
		p.fragments[rank] = append(p.fragments[rank], output...)
	}
	if prefixed || row.Kind != "" || err != nil {
		return err
	}
	if fragment, found := p.fragments[rank]; found {
		text = bytes.Join(bytes.Fields(append(fragment, whole...)), []byte(" "))
		delete(p.fragments, rank)
	}
	return p.output(text)
}

// keywords holds words of which every line that matters has one.
var keywords = sieve.New(append(infolog.Keywords(), "Callback", "device_num=", "rec=0x", "Record"))

func isProgramsOwn(line []byte) bool {
	for range keywords.Find(line, 0) {
		return false
	}
	return true
}

// mayHoldInfo looks for the colon of a prefix, past that of the heading.
func mayHoldInfo(text []byte) bool {
	const longestHeading = len("DataOp EMI:")
	return len(text) > longestHeading && bytes.IndexByte(text[longestHeading:], ':') >= 0
}

// output reads a line of standard output, which the program may have started.
func (p *Parser) output(text []byte) error {
	if at := bytes.LastIndex(text, []byte(callbackWord)); at >= 0 {
		rest := text[at+len(callbackWord):]
		known, err := p.callback(rest)
		if !known && !p.lines.Terminated() && startsHeading(rest) || known && bytes.Contains(text[:at], []byte("_num=")) {
			return errCallback // this one is cut, or the one before it on the line
		}
		return err
	}
	if header, found := p.headers[p.rank]; found && bytes.HasPrefix(text, []byte("Record ")) {
		delete(p.headers, p.rank)
		return p.record(bytes.Join([][]byte{header, text}, []byte(" ")))
	}
	at := bytes.Index(text, []byte("rec=0x"))
	switch {
	case at < 0 || !bytes.Contains(text, []byte("type=")):
		p.deviceLine(text)
		return nil
	case !isHeader(text):
		return p.record(text[at:])
	}
	_, unfinished := p.headers[p.rank]
	if p.headers[p.rank] = text[at:]; unfinished {
		return errRecord
	}
	return nil
}

func startsHeading(text []byte) bool {
	for _, h := range headings {
		if bytes.HasPrefix([]byte(h.text), text) {
			return true
		}
	}
	return false
}
