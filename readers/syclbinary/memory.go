package syclbinary

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

const (
	pageBytes = 16 << 10
	pages     = 256
	// maxText is far above the longest mangled name.
	maxText = 1 << 20
)

var errTooMuch = errors.New("its SYCL structures overlap, or are too large to be real")

// segment is a stretch of the file at an address.
type segment struct{ address, offset, size uint64 }

// relocation is a pointer that the loader or the linker would store.
type relocation struct{ address, value uint64 }

// memory is the file as it would be loaded, read through a small cache. An
// address that is not in the file reads as nothing, and sets unmapped.
type memory struct {
	file        io.ReaderAt
	segments    []segment // in order of address
	relocations []relocation
	cache       [pages]page
	// budget is the bytes that may still be read, so that structures that point to one another cannot multiply the work.
	budget   int64
	unmapped bool
	err      error
}

type page struct {
	offset uint64
	data   []byte
}

func newMemory(file io.ReaderAt, size int64, f *elf.File) *memory {
	m := &memory{file: file, budget: min(4*size, 256<<20) + 1<<20}
	add := func(s segment) {
		if s.size > 0 && s.offset <= uint64(size) && s.size <= uint64(size)-s.offset && s.address+s.size > s.address {
			m.segments = append(m.segments, s)
		}
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			add(segment{p.Vaddr, p.Off, p.Filesz})
		}
	}
	if f.Type == elf.ET_REL {
		// An object's sections have no addresses yet, so their offsets serve.
		add(segment{1, 1, uint64(size) - 1})
	}
	slices.SortFunc(m.segments, func(a, b segment) int { return cmp.Compare(a.address, b.address) })
	return m
}

// locate returns where an address is in the file, and how many bytes follow it.
func (m *memory) locate(address uint64) (offset, room uint64) {
	at, exact := slices.BinarySearchFunc(m.segments, address, func(s segment, address uint64) int { return cmp.Compare(s.address, address) })
	if !exact {
		at--
	}
	if at < 0 || address-m.segments[at].address >= m.segments[at].size {
		return 0, 0
	}
	s := m.segments[at]
	return s.offset + address - s.address, s.size - (address - s.address)
}

// holds reports whether a range is in the file. An empty one may be anywhere.
func (m *memory) holds(begin, end uint64) bool {
	_, room := m.locate(begin)
	return end >= begin && end-begin <= room
}

// stream returns a reader of a range that the file holds. It is safe for concurrent use.
func (m *memory) stream(s span) *io.SectionReader {
	offset, _ := m.locate(s.begin)
	return io.NewSectionReader(m.file, int64(offset), s.bytes())
}

// peek returns the bytes from an address to the end of their page. They last until the next read.
func (m *memory) peek(address uint64) []byte {
	offset, room := m.locate(address)
	if m.budget < 0 {
		m.err = cmp.Or(m.err, errTooMuch)
	}
	if room == 0 || m.err != nil {
		m.unmapped = true
		return nil
	}
	p, start := &m.cache[offset/pageBytes%pages], offset/pageBytes*pageBytes
	end := min(pageBytes, offset+room-start)
	if p.data == nil || p.offset != start {
		p.offset, p.data = start, slices.Grow(p.data[:0], pageBytes)[:pageBytes]
		if n, err := m.file.ReadAt(p.data, int64(start)); uint64(n) < end {
			m.err, m.unmapped = err, true
			return nil
		}
	}
	return p.data[offset-start : end]
}

func (m *memory) read(address uint64, into []byte) {
	m.budget -= int64(len(into))
	for len(into) > 0 {
		n := copy(into, m.peek(address))
		if n == 0 {
			return
		}
		address, into = address+uint64(n), into[n:]
	}
}

func (m *memory) bytes(address, n uint64) []byte {
	if !m.holds(address, address+n) {
		m.unmapped = true
		return nil
	}
	data := make([]byte, min(n, uint64(max(m.budget, 0)+1)))
	m.read(address, data)
	return data
}

func (m *memory) word(address uint64) uint64 {
	var word [8]byte
	m.read(address, word[:])
	return binary.LittleEndian.Uint64(word[:])
}

func (m *memory) pointer(address uint64) uint64 {
	stored := m.word(address)
	at, found := slices.BinarySearchFunc(m.relocations, address, func(r relocation, address uint64) int { return cmp.Compare(r.address, address) })
	if found {
		return m.relocations[at].value
	}
	return stored
}

// text returns the string that the pointer at an address points to.
func (m *memory) text(address uint64) string {
	var text []byte
	for start := m.pointer(address); len(text) < maxText; {
		chunk := m.peek(start + uint64(len(text)))
		if chunk == nil {
			break
		}
		part, _, ended := bytes.Cut(chunk, []byte{0})
		m.budget -= int64(len(part))
		if text = append(text, part...); ended {
			return string(text)
		}
	}
	m.unmapped = true
	return ""
}

// span is a range of addresses.
type span struct{ begin, end uint64 }

func (s span) bytes() int64 { return int64(s.end - s.begin) }

// span reads two pointers, which must enclose whole items of the given size.
func (m *memory) span(address uint64, itemBytes int64) span {
	s := span{m.pointer(address), m.pointer(address + 8)}
	if !m.holds(s.begin, s.end) || s.bytes()%itemBytes != 0 {
		m.unmapped = true
		return span{}
	}
	return s
}
