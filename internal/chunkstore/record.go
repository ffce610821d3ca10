// Package chunkstore keeps chunks of files, named by SHA-256, in pack files.
// docs/archive-format.md specifies the bytes.
package chunkstore

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
)

// MaxChunkBytes is the largest chunk that the format allows.
const MaxChunkBytes = 1 << 20

// ID is the SHA-256 of a chunk's bytes.
type ID [sha256.Size]byte

// Sum returns the ID of a chunk.
func Sum(data []byte) ID { return sha256.Sum256(data) }

// Ref is a chunk as a file refers to it.
type Ref struct {
	ID   ID
	Size int
}

// encoding says what was done to a chunk before it was compressed.
type encoding byte

const (
	difference encoding = 1 << iota
	planes
)

const (
	idBytes        = len(ID{})
	headerBytes    = idBytes + 1 + 4 + 4
	maxHeaderBytes = headerBytes + idBytes
	maxStoredBytes = 2 * MaxChunkBytes
)

var errBadRecord = errors.New("its record is malformed")

// header starts a chunk's record in a pack.
type header struct {
	Ref
	encoding encoding
	stored   int
	base     ID // of a difference
}

func (h *header) isDifference() bool { return h.encoding&difference != 0 }

func (h *header) length() int {
	if h.isDifference() {
		return maxHeaderBytes
	}
	return headerBytes
}

func (h *header) appendTo(b []byte) []byte {
	b = append(append(b, h.ID[:]...), byte(h.encoding))
	b = binary.LittleEndian.AppendUint32(b, uint32(h.Size))
	b = binary.LittleEndian.AppendUint32(b, uint32(h.stored))
	if h.isDifference() {
		b = append(b, h.base[:]...)
	}
	return b
}

func readHeader(pack io.ReaderAt, offset int64) (header, error) {
	var b [maxHeaderBytes]byte
	n, err := pack.ReadAt(b[:], offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	size, stored := binary.LittleEndian.Uint32(b[idBytes+1:]), binary.LittleEndian.Uint32(b[idBytes+5:])
	h := header{Ref: Ref{ID(b[:]), int(size)}, encoding: encoding(b[idBytes]), stored: int(stored), base: ID(b[headerBytes:])}
	if n < h.length() || h.encoding > difference|planes || size == 0 || size > MaxChunkBytes || stored > maxStoredBytes {
		return header{}, errBadRecord
	}
	return h, nil
}
