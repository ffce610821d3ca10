// Package infolog reads what LLVM's offload runtime prints under LIBOMPTARGET_INFO.
//
// It goes by a line's body, because threads tear the prefix from it. Argument
// lists and mapping tables are passed over: they repeat the other lines.
package infolog

import (
	"bytes"
	"cmp"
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

const batchRows = 4096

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

// Read passes a log's events to emit in batches, and reports whether it is
// such a log. A malformed line is an error, and the lines after it are still read.
func Read(lines *textfile.Lines, emit func(table.Batch[schema.InfoLine])) (found bool, err error) {
	var rows []schema.InfoLine
	for lines.Next() {
		body, device := cutPrefix(lines.Bytes())
		for _, b := range bodies {
			if len(body) < len(b.start) || string(body[:len(b.start)]) != b.start {
				continue
			}
			row := schema.InfoLine{Line: lines.Number(), Kind: b.kind, Device: device}
			// With no prefix, a line that does not parse may be the program's own.
			if b.parse(string(body[len(b.start):]), &row) {
				rows, found = append(rows, row), true
			} else if device.Valid {
				err, found = cmp.Or(err, error(diag.AtLine(row.Line, "this LIBOMPTARGET_INFO line is cut or malformed"))), true
			}
		}
		if len(rows) == batchRows {
			emit(schema.InfoLines.Batch(rows))
			rows = rows[:0]
		}
	}
	emit(schema.InfoLines.Batch(rows))
	return found, cmp.Or(lines.Err(), err)
}

// cutPrefix drops everything up to the last "device N info: ". The device is
// unknown if torn prefixes name different ones.
func cutPrefix(line []byte) (body []byte, device table.Null[int64]) {
	conflict := false
	for {
		prefix, rest, ok := bytes.Cut(line, []byte(" info: "))
		_, digits, named := bytes.Cut(prefix[max(0, len(prefix)-len("device 99999")):], []byte("device "))
		if !ok || !named {
			return line, table.If(device.Valid && !conflict, device.V)
		}
		n, err := strconv.ParseInt(string(digits), 10, 64)
		conflict = conflict || err != nil || device.Valid && device.V != n
		line, device = rest, table.Some(n)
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
		if *field, err = strconv.ParseUint(text, 0, 64); err != nil || size > math.MaxInt64 {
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
	_, rest, _ = strings.Cut(rest, " at ")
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
