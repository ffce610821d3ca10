package layout

import (
	"encoding/binary"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/window"
	"kernlens/transforms/mappings"
)

const pointerBytes = 8

// bindMembers types the buffers that the kernel reaches through a pointer in a
// struct, such as this->data. The pointer is read from the input snapshot and
// then held to the same rule as an argument.
func (l Launch) bindMembers(buffers []Buffer, entries []mappings.Entry) error {
	var pointers []Argument
	for i := range l.Variables {
		member := &l.Variables[i]
		if member.Scope != schema.PointerMember {
			continue
		}
		owner := slices.IndexFunc(buffers, func(b Buffer) bool { return b.Argument == member.Owner })
		if owner < 0 {
			continue
		}
		// Only part of the struct may be mapped.
		at := member.MemberOffset - entries[owner].Skipped
		if at < 0 || at > buffers[owner].Bytes-pointerBytes {
			continue
		}
		word, err := readPointer(l.Input, buffers[owner].Offset+at)
		if err != nil {
			return err
		}
		pointers = append(pointers, Argument{Word: table.Some(word), Parameter: member})
	}
	if len(pointers) > 0 {
		bindByAddress(buffers, entries, pointers)
	}
	return nil
}

func readPointer(snapshot window.Source, offset int64) (uint64, error) {
	buffer, err := snapshot.Window(offset, pointerBytes)
	if err != nil {
		return 0, err
	}
	defer buffer.Release()
	var word uint64
	err = window.Guard(func() error {
		word = binary.LittleEndian.Uint64(buffer.Bytes())
		return nil
	})
	return word, err
}
