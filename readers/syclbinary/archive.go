package syclbinary

import (
	"bytes"
	"debug/elf"
	"io"
	"slices"

	"kernlens/internal/textfile"
)

const archiveMagic = "!<arch>\n"

// archiveHasKernels looks through the section headers of a static library's members.
func archiveHasKernels(file io.ReaderAt) bool {
	const headerBytes, sizeAt, sizeEnd = 60, 48, 58
	header := make([]byte, headerBytes)
	for at := int64(len(archiveMagic)); ; {
		_, err := file.ReadAt(header, at)
		length, ok := textfile.Decimal(bytes.TrimSpace(header[sizeAt:sizeEnd]))
		if at += headerBytes; err != nil || !ok {
			return false
		}
		member := io.NewSectionReader(file, at, int64(length))
		f, err := elf.NewFile(member)
		if err == nil && slices.ContainsFunc(f.Sections, func(s *elf.Section) bool { return holdsImages(s) || isUnlinked(member, s) }) {
			return true
		}
		at += int64(length + length%2)
	}
}
