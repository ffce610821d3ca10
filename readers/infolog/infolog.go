// Package infolog reads what LLVM's offload runtime prints under LIBOMPTARGET_INFO.
//
// It goes by a line's body, because threads tear the prefix from it. Argument
// lists and mapping tables are passed over: they repeat the other lines.
package infolog

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// Signature occurs in every such log.
const Signature = "info:"

// MaxBytes is the largest size that is believed. It keeps sums from wrapping.
const MaxBytes = 1 << 46

var bodies = []struct {
	start string
	kind  schema.InfoKind
	parse func(rest string, line *schema.InfoLine) bool
}{
	{"Mapping exists", schema.EntryFound, parseMapping},
	{"Creating new map entry", schema.EntryCreated, parseMapping},
	{"Removing map entry", schema.EntryRemoved, parseMapping},
	{"Copying data from host to device", schema.CopyToDevice, parseMapping},
	{"Copying data from device to host", schema.CopyFromDevice, parseMapping},
	{"Launching kernel ", schema.KernelLaunched, parseLaunch},
	{"Entering OpenMP kernel", schema.KernelRegion, parseRegion},
	{"Entering OpenMP data region", schema.EnterDataRegion, parseRegion},
	{"Exiting OpenMP data region", schema.ExitDataRegion, parseRegion},
	{"Updating data within the OpenMP data region", schema.UpdateRegion, parseRegion},
	{"Record initialized", schema.RecordingStarts, parseStart},
	{"Replay initialized", schema.ReplayStarts, parseStart},
	{"Record Replay Initialized", schema.RecordingStarts, parseStart},
}

// Keywords returns words of which a line has one if it has a prefix or an event, however it is spaced.
func Keywords() []string {
	words := []string{"device"}
	for _, b := range bodies {
		first, _, _ := strings.Cut(b.start, " ")
		words = append(words, first)
	}
	return words
}

// ErrMalformed reports a line that has the runtime's prefix and a body that cannot be read.
var ErrMalformed = errors.New("this LIBOMPTARGET_INFO line is cut or malformed")

// Read passes a log's events to emit in batches, and reports whether it is
// such a log. A malformed line is an error, and the lines after it are still read.
func Read(lines *textfile.Lines, emit func(table.Batch[schema.InfoLine])) (found bool, err error) {
	const batchRows = 4096
	var rows []schema.InfoLine
	for lines.Next() {
		row, fault := Parse(lines.Bytes(), lines.Terminated())
		if row.Line = lines.Number(); row.Kind != "" {
			rows, found = append(rows, row), true
		} else if fault != nil && err == nil {
			err, found = diag.AtLine(row.Line, fault.Error()), true
		}
		if len(rows) == batchRows {
			emit(schema.InfoLines.Batch(rows))
			rows = rows[:0]
		}
	}
	emit(schema.InfoLines.Batch(rows))
	return found, cmp.Or(lines.Err(), err)
}

// Parse reads a line whose blanks are collapsed. The row has no kind unless the line is an event.
func Parse(line []byte, terminated bool) (schema.InfoLine, error) {
	body, device, prefixed := cutPrefix(line)
	for _, b := range bodies {
		if prefixed && !terminated && strings.HasPrefix(b.start, string(body)) {
			return schema.InfoLine{}, ErrMalformed
		}
		if len(body) < len(b.start) || string(body[:len(b.start)]) != b.start {
			continue
		}
		row, rest := schema.InfoLine{Kind: b.kind, Device: device}, string(body[len(b.start):])
		if b.parse(rest, &row) && (terminated || !endsInSize(rest)) {
			return row, nil
		}
		// With no prefix, a line that does not parse may be the program's own.
		if prefixed {
			return schema.InfoLine{}, ErrMalformed
		}
	}
	return schema.InfoLine{}, nil
}

func endsInSize(body string) bool {
	return strings.HasSuffix(strings.TrimRight(body, "0123456789"), "Size=")
}

// speakers start a prefix. Of two that end alike, the longer comes first.
var speakers = []string{"Libomptarget ", "omptarget ", `"PluginInterface" `, "PluginInterface ", "CUDA ", "AMDGPU "}

// CutOutput returns what another stream had left unfinished on the line, and whether the line has the runtime's prefix.
func CutOutput(line []byte) (output []byte, prefixed bool) {
	before, _, _, prefixed := cutOnePrefix(line)
	if !prefixed {
		return nil, false
	}
	for _, speaker := range speakers {
		if output, found := bytes.CutSuffix(before, []byte(speaker)); found {
			return output, true
		}
	}
	return nil, true
}

// cutOnePrefix cuts the line around its first "device N info: ".
func cutOnePrefix(line []byte) (before []byte, device int64, after []byte, found bool) {
	prefix, after, found := bytes.Cut(line, []byte(" info: "))
	if !found {
		return nil, 0, nil, false
	}
	start := bytes.LastIndexByte(prefix, ' ') + 1
	before, named := bytes.CutSuffix(prefix[:start], []byte("device "))
	number, isNumber := textfile.Decimal(prefix[start:])
	if !isNumber || number > math.MaxInt32 {
		return before, -1, after, named
	}
	return before, int64(number), after, named
}

// cutPrefix drops everything up to the last prefix. The device is unknown if torn prefixes name different ones.
func cutPrefix(line []byte) (body []byte, device table.Null[int64], prefixed bool) {
	for {
		_, n, rest, found := cutOnePrefix(line)
		if !found {
			return line, device, prefixed
		}
		device = table.If(n >= 0 && (!prefixed || device == table.Some(n)), n)
		line, prefixed = rest, true
	}
}

// parseMapping reads Key=value pairs, of which Name runs to the end of the line.
func parseMapping(rest string, line *schema.InfoLine) bool {
	rest, line.Name, _ = strings.Cut(rest, " Name=")
	if line.Name == "unknown" {
		line.Name = ""
	}
	var hasTarget, hasSize, hasCount bool
	for pair := range strings.SplitSeq(rest, " ") {
		key, text, _ := strings.Cut(strings.TrimSuffix(pair, ","), "=")
		var field *uint64
		var size uint64
		switch key {
		case "HstPtrBase":
			field = &line.HostBase
		case "HstPtrBegin", "HstPtr":
			field = &line.Host
		case "TgtAllocBegin":
			field = &line.Allocation
		case "TgtPtrBegin", "TgtPtr":
			field, hasTarget = &line.Target, true
		case "Size":
			field, hasSize = &size, true
		default:
			hasCount = hasCount || strings.HasSuffix(key, "RefCount")
			continue
		}
		var err error
		if *field, err = strconv.ParseUint(text, 0, 64); err != nil || size > MaxBytes {
			return false
		}
		line.Bytes = max(line.Bytes, int64(size))
	}
	if line.Kind != schema.EntryCreated {
		return hasTarget && hasSize
	}
	line.HostBase, line.Allocation = cmp.Or(line.HostBase, line.Host), cmp.Or(line.Allocation, line.Target)
	// The count follows the size, and so shows that the size is whole.
	return hasTarget && hasSize && hasCount
}

// parseLaunch reads "SYMBOL with B blocks and T threads".
func parseLaunch(rest string, line *schema.InfoLine) bool {
	name, rest, _ := strings.Cut(rest, " with ")
	blocks, rest, _ := strings.Cut(rest, " blocks and ")
	threads, _, whole := strings.Cut(rest, " threads")
	line.Name, line.Teams, line.Threads = name, firstDimension(blocks), firstDimension(threads)
	return whole && line.Teams >= 0 && line.Threads >= 0
}

// firstDimension reads "4" or "[4,1,1]", and returns -1 for anything else.
func firstDimension(size string) int64 {
	first, _, _ := strings.Cut(strings.Trim(size, "[]"), ",")
	n, err := strconv.ParseInt(strings.TrimSpace(first), 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// parseRegion reads "... at PLACE with N arguments:".
func parseRegion(rest string, line *schema.InfoLine) bool {
	mapper, rest, _ := strings.Cut(rest, " at ")
	line.Nowait = strings.Contains(mapper, "nowait")
	end := strings.LastIndex(rest, " with ")
	line.Name = rest[:max(end, 0)]
	return end >= 0
}

// parseStart reads the arena's address, and the old layout's word for which way it is used.
func parseStart(rest string, line *schema.InfoLine) bool {
	if strings.HasSuffix(rest, "status Replaying") {
		line.Kind = schema.ReplayStarts
	}
	_, rest, _ = strings.Cut(rest, "0x")
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789abcdefABCDEF"))]
	var err error
	line.Allocation, err = strconv.ParseUint(digits, 16, 64)
	return err == nil
}
