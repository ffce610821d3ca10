package syclbinary

import (
	"bufio"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

const relaBytes = 24

// pointerRelocations are the types that store a whole address: in a linked file, and in an object.
var pointerRelocations = map[elf.Machine]struct{ relative, absolute uint32 }{
	elf.EM_X86_64:  {uint32(elf.R_X86_64_RELATIVE), uint32(elf.R_X86_64_64)},
	elf.EM_AARCH64: {uint32(elf.R_AARCH64_RELATIVE), uint32(elf.R_AARCH64_ABS64)},
}

// relocate finds the pointers that are not in place: lld leaves them zero, and so does an object. RELR files hold theirs.
func (m *memory) relocate(f *elf.File) (err error) {
	if f.Type == elf.ET_REL {
		err = m.relocateObject(f)
	} else {
		table := m.dynamicTable(f, elf.DT_RELA, elf.DT_RELASZ)
		relative := pointerRelocations[f.Machine].relative
		m.relocations = make([]relocation, 0, table.bytes()/relaBytes)
		err = eachRela(m.stream(table), func(r elf.Rela64) {
			if elf.R_TYPE64(r.Info) == relative {
				m.relocations = append(m.relocations, relocation{r.Off, uint64(r.Addend)})
			}
		})
	}
	slices.SortFunc(m.relocations, func(a, b relocation) int { return cmp.Compare(a.address, b.address) })
	return err
}

func (m *memory) relocateObject(f *elf.File) error {
	symbols, err := f.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return err
	}
	absolute := pointerRelocations[f.Machine].absolute
	for _, s := range f.Sections {
		if s.Type != elf.SHT_RELA || int(s.Info) >= len(f.Sections) || !holdsData(f.Sections[s.Info]) {
			continue
		}
		if m.budget -= int64(min(s.FileSize, 1<<40)); m.budget < 0 {
			return errTooMuch
		}
		err := eachRela(io.NewSectionReader(m.file, int64(s.Offset), int64(s.FileSize)), func(r elf.Rela64) {
			// Symbols leaves out the null symbol.
			at := int(elf.R_SYM64(r.Info)) - 1
			if elf.R_TYPE64(r.Info) != absolute || at < 0 || at >= len(symbols) || int(symbols[at].Section) >= len(f.Sections) {
				return
			}
			target := f.Sections[symbols[at].Section].Offset + symbols[at].Value + uint64(r.Addend)
			m.relocations = append(m.relocations, relocation{f.Sections[s.Info].Offset + r.Off, target})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func eachRela(table io.Reader, visit func(elf.Rela64)) error {
	buffered, order := bufio.NewReaderSize(table, 64<<10), binary.LittleEndian
	for entry := make([]byte, relaBytes); ; {
		if _, err := io.ReadFull(buffered, entry); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visit(elf.Rela64{Off: order.Uint64(entry), Info: order.Uint64(entry[8:]), Addend: int64(order.Uint64(entry[16:]))})
	}
}

// dynamicTable finds a table by the dynamic segment, which outlives section headers.
func (m *memory) dynamicTable(f *elf.File, addressTag, sizeTag elf.DynTag) span {
	const entryBytes = 16
	var address, size uint64
	for _, p := range f.Progs {
		if p.Type != elf.PT_DYNAMIC || !m.holds(p.Vaddr, p.Vaddr+p.Filesz) {
			continue
		}
		for at := p.Vaddr; at+entryBytes <= p.Vaddr+p.Filesz && m.word(at) != uint64(elf.DT_NULL); at += entryBytes {
			if tag := elf.DynTag(m.word(at)); tag == addressTag {
				address = m.word(at + 8)
			} else if tag == sizeTag {
				size = m.word(at + 8)
			}
		}
	}
	if !m.holds(address, address+size) {
		return span{}
	}
	return span{address, address + size}
}
