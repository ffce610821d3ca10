package layout

import (
	"encoding/binary"
	"slices"

	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/window"
	"kernlens/transforms/mappings"
)

const pointerBytes = 8

// bindMembers types the buffers that the kernel reaches through a pointer in a
// struct, such as this->data or a lambda's capture. The pointer is read from
// the input snapshot and then held to the same rule as an argument.
func (l Launch) bindMembers(buffers []Buffer, entries []mappings.Entry, unmatched []Argument) error {
	var pointers []Argument
	for i := range l.Variables {
		member := &l.Variables[i]
		if member.Scope != schema.PointerMember {
			continue
		}
		if at, ok := l.placeOf(member, buffers, entries, unmatched); ok {
			word, err := readPointer(l.Input, at)
			if err != nil {
				return err
			}
			pointers = append(pointers, Argument{Word: table.Some(word), Parameter: member})
			continue
		}
		// LLVM 22 logs no name for an object mapped member by member, but the kernel's region names its sections.
		for _, e := range entries {
			if slices.ContainsFunc(e.Uses, func(x string) bool { return x != member.Name && pattern.Variable(x) == member.Name }) {
				pointers = append(pointers, Argument{Word: table.Some(e.Origin()), Parameter: member})
			}
		}
	}
	if len(pointers) > 0 {
		bindByAddress(buffers, entries, pointers)
	}
	return nil
}

// placeOf finds a member in the snapshot. Its struct may be mapped only in part, or be a private copy that no log shows.
func (l Launch) placeOf(member *schema.Variable, buffers []Buffer, entries []mappings.Entry, unmatched []Argument) (int64, bool) {
	if owner := slices.IndexFunc(buffers, func(b Buffer) bool { return b.Argument == member.Owner }); owner >= 0 {
		at := member.MemberOffset - entries[owner].Skipped
		return buffers[owner].Offset + at, at >= 0 && at <= buffers[owner].Bytes-pointerBytes
	}
	for _, a := range unmatched {
		if a.Parameter.Name == member.Owner && a.Parameter.PassedBy == schema.ByReference {
			at, inArena := l.offset(a.Word.V + uint64(member.MemberOffset))
			return at, inArena && at <= l.Input.Len()-pointerBytes
		}
	}
	return 0, false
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
