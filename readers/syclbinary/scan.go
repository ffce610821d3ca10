package syclbinary

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"sync"

	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
)

const (
	scanBytes       = 256 << 10
	descriptorBytes = 32
	// endMark is -987654321, which twice ends each kernel_signatures array, after the kind 15.
	endMark, invalidKind = 0xc521974f, 15
	rowBytes             = 12
)

// window has room for a descriptor that starts in its last word.
type window = [scanBytes + descriptorBytes]byte

var windowBuffers = sync.Pool{New: func() any { return new(window) }}

func holdsData(s *elf.Section) bool {
	return s.Type == elf.SHT_PROGBITS && s.Flags&elf.SHF_ALLOC != 0 && s.Flags&(elf.SHF_EXECINSTR|elf.SHF_TLS) == 0
}

// holdsImages knows the sections of both drivers.
func holdsImages(s *elf.Section) bool {
	return holdsData(s) && (strings.HasPrefix(s.Name, bundlePrefix) || strings.HasPrefix(s.Name, "spir64"))
}

func spanOf(f *elf.File, s *elf.Section) span {
	if f.Type == elf.ET_REL {
		return span{s.Offset, s.Offset + s.FileSize}
	}
	return span{s.Addr, s.Addr + s.FileSize}
}

// dataSpans leaves out host and device code, where section headers tell them apart.
func (m *memory) dataSpans(f *elf.File) (spans []span) {
	for _, s := range f.Sections {
		if data := spanOf(f, s); holdsData(s) && !holdsImages(s) && m.holds(data.begin, data.end) {
			spans = append(spans, data)
		}
	}
	if len(f.Sections) == 0 {
		for _, s := range m.segments {
			spans = append(spans, span{s.address, s.address + s.size})
		}
	}
	return spans
}

// leads are the addresses that are worth a closer look. No symbol is needed to find them.
type leads struct{ descriptors, endMarks []uint64 }

func (m *memory) scan(ctx context.Context, pool *ordered.Pool, spans []span, size int64, follow func(leads)) error {
	var windows []span
	for _, s := range spans {
		if size -= s.bytes(); size < 0 {
			return errTooMuch
		}
		for at := (s.begin + 7) &^ 7; at < s.end && at >= s.begin; at += scanBytes {
			windows = append(windows, span{at, at + min(scanBytes+descriptorBytes, s.end-at)})
		}
	}
	return ordered.Map(ctx, pool, len(windows), func(i int) (leads, error) {
		buffer := windowBuffers.Get().(*window)
		defer windowBuffers.Put(buffer)
		n, err := io.ReadFull(m.stream(windows[i]), buffer[:windows[i].bytes()])
		clear(buffer[n:min(n+descriptorBytes, len(buffer))])
		return findLeads(buffer, n, windows[i].begin), err
	}, func(found leads) error {
		follow(found)
		return m.err
	})
}

func findLeads(data *window, n int, address uint64) (found leads) {
	order := binary.LittleEndian
	end := min(n, scanBytes)
	for at := nextLead(data, 0, end); at < end; at = nextLead(data, at+8, end) {
		switch word := order.Uint64(data[at:]); {
		case uint32(word) == endMark:
			found.endMarks = append(found.endMarks, address+uint64(at))
		case word > 1 && order.Uint64(data[at+16:])|order.Uint64(data[at+24:]) == 0:
			found.descriptors = append(found.descriptors, address+uint64(at))
		}
	}
	return found
}

// nextLead finds a word that starts with an end mark, or is a descriptor's version 1 and its count of images.
// The two marks of a row are four bytes apart, so one of them starts a word.
func nextLead(data *window, at, end int) int {
	const allButCount = 0xffff_ffff_0000_ffff
	for ; at < end; at += 8 {
		// The mask changes nothing, and spares the bounds check.
		if word := binary.LittleEndian.Uint64(data[at&(scanBytes-1):]); uint32(word) == endMark || word&allButCount == 1 {
			break
		}
	}
	return at
}

// signaturesEndingAt steps back from an array's last row for as long as the rows are plausible.
func (m *memory) signaturesEndingAt(mark uint64) (rows []schema.SignatureRow) {
	const maxValue = 1 << 20
	row := func(address uint64) (kind, info, offset uint32) {
		var data [rowBytes]byte
		m.read(address, data[:])
		return binary.LittleEndian.Uint32(data[:]), binary.LittleEndian.Uint32(data[4:]), binary.LittleEndian.Uint32(data[8:])
	}
	for _, last := range []uint64{mark - 4, mark - 8} {
		if kind, info, offset := row(last); kind != invalidKind || info != endMark || offset != endMark {
			continue
		}
		for at := last - rowBytes; ; at -= rowBytes {
			kind, info, offset := row(at)
			if kind > uint32(syclabi.DynamicAccessor) || info == 0 || info > maxValue || offset > maxValue {
				break
			}
			rows = append(rows, schema.SignatureRow{Kind: int64(kind), Info: int64(info), Offset: int64(offset)})
		}
	}
	if slices.Reverse(rows); len(rows) > 0 {
		rows[0].First = true
	}
	return rows
}
