// Package recordreport reads LLVM's kernel record report, alone or amid a program's output.
package recordreport

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/launcher"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// Signature occurs in both spellings of the heading.
const Signature = "eport"

// The second spelling of each line is that of builds from before LLVM 23 was released.
const (
	heading, earlyHeading = "=== kernel record report ===", "=== record report begin ==="
	footer, earlyFooter   = "=== end kernel record report ===", "=== record report end ==="
)

// maxEntries is far more recordings than one folder can usefully hold.
const maxEntries = 500_000

var (
	field      = regexp.MustCompile(`(?i)^(directory|total\s+instances|kernels)\s*:\s*(.*)$`)
	earlyEntry = regexp.MustCompile(`^(\S+\.json): (\S+)$`)
)

type report struct {
	start     int64
	rank      table.Null[int64]
	directory string
	total     table.Null[int64]
	entries   []schema.ReportEntry
}

// Read returns the entries of every report in a file, and whether it has one.
// If a report is cut or inconsistent, its whole entries come with the error.
func Read(file string, lines *textfile.Lines) (_ table.Batch[schema.ReportEntry], found bool, err error) {
	var entries []schema.ReportEntry
	open := map[table.Null[int64]]*report{}
	finish := func(r *report, ended bool) {
		if r != nil {
			err = cmp.Or(err, r.check(ended, lines.Number()))
			entries = append(entries, r.entries...)
			delete(open, r.rank)
		}
	}
	for lines.Next() {
		if len(open) == 0 && !bytes.HasSuffix(lines.Raw(), []byte("===")) {
			continue
		}
		line, rank := launcher.Cut(lines.Bytes())
		r := open[rank]
		switch {
		case endsWith(line, heading) || endsWith(line, earlyHeading):
			if finish(r, false); len(open) == launcher.MaxRanks {
				return table.Batch[schema.ReportEntry]{}, true, diag.AtLine(lines.Number(), launcher.TooManyRanks)
			}
			open[rank], found = &report{start: lines.Number(), rank: rank}, true
		case endsWith(line, footer) || endsWith(line, earlyFooter):
			if r == nil {
				err, found = cmp.Or(err, error(diag.AtLine(lines.Number(), "a record report ends here, but its start is missing"))), true
			}
			finish(r, true)
		case r != nil && lines.Terminated():
			if r.add(file, lines); len(entries)+len(r.entries) > maxEntries {
				return table.Batch[schema.ReportEntry]{}, true, diag.AtLine(lines.Number(), fmt.Sprintf("its record reports list over %d kernels", maxEntries))
			}
		// What looked like the heading's label was the program's own unfinished line.
		case len(open) == 1 && !rank.Valid && field.Match(line):
			r = slices.Collect(maps.Values(open))[0]
			delete(open, r.rank)
			r.rank, open[rank] = rank, r
			r.add(file, lines)
		}
	}
	for _, r := range slices.SortedFunc(maps.Values(open), func(a, b *report) int { return cmp.Compare(a.start, b.start) }) {
		finish(r, false)
	}
	return schema.ReportEntries.Batch(entries), found, cmp.Or(lines.Err(), err)
}

// endsWith allows for a program whose last output had no line end.
func endsWith(line []byte, marker string) bool {
	return len(line) >= len(marker) && line[len(line)-1] == '=' && strings.EqualFold(string(line[len(line)-len(marker):]), marker)
}

// add takes a line of the report and passes over any other, which the count in check makes safe.
func (r *report) add(file string, lines *textfile.Lines) {
	line, _ := launcher.Cut(lines.Bytes())
	entry, ok := parseEntry(string(bytes.TrimSpace(line)))
	if ok {
		entry.File, entry.Start, entry.Line, entry.Rank, entry.Directory = file, r.start, lines.Number(), r.rank, r.directory
		entry.Ordinal = table.If(entry.TimeNS.Valid, int64(len(r.entries)))
		r.entries = append(r.entries, entry)
		return
	}
	line, _ = launcher.Cut(lines.Raw())
	match := field.FindStringSubmatch(string(bytes.TrimSpace(line)))
	switch {
	case match == nil:
	case strings.EqualFold(match[1], "directory"):
		r.directory = strings.TrimSpace(match[2])
	default:
		r.total = count(match[2])
		r.entries = slices.Grow(r.entries, int(min(r.total.V, 1024)))
	}
}

func parseEntry(line string) (schema.ReportEntry, bool) {
	cells := strings.Split(line, ",")
	if len(cells) == 4 {
		entry := schema.ReportEntry{
			Descriptor: strings.TrimSpace(cells[0]), Kernel: strings.TrimSpace(cells[1]),
			TimeNS: count(cells[2]), Occurrences: count(cells[3]),
		}
		return entry, strings.HasSuffix(entry.Descriptor, schema.DescriptorSuffix) && entry.TimeNS.Valid && entry.Occurrences.Valid
	}
	if match := earlyEntry.FindStringSubmatch(line); match != nil {
		return schema.ReportEntry{Descriptor: match[1], Kernel: match[2]}, true
	}
	return schema.ReportEntry{}, false
}

func count(text string) table.Null[int64] {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return table.If(err == nil && n >= 0, n)
}

func (r *report) check(ended bool, line int64) error {
	var fault string
	switch listed := int64(len(r.entries)); {
	case !ended:
		return diag.AtLine(line, fmt.Sprintf("the record report that starts at line %d is cut: it has no end line", r.start))
	case !r.total.Valid:
		fault = "the record report has no count of instances"
	case r.total.V != listed:
		fault = fmt.Sprintf("the record report counts %d instances but has %d readable rows", r.total.V, listed)
	default:
		return nil
	}
	// A lost row would shift the ones after it.
	for i := range r.entries {
		r.entries[i].Ordinal = table.Null[int64]{}
	}
	return diag.AtLine(r.start, fault)
}
