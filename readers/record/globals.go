package record

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
)

const (
	maxHexBytes  = 256
	maxNameBytes = 64 << 10
)

// globalsReader checks each length against the file before it is used, and keeps the first error.
type globalsReader struct {
	in           *bufio.Reader
	offset, size int64
	err          error
}

func readGlobals(file io.Reader, size int64, layout schema.Layout) ([]schema.GlobalValue, error) {
	r := globalsReader{in: bufio.NewReaderSize(file, int(min(size, maxNameBytes))), size: size}
	var globals []schema.GlobalValue
	if layout == schema.OldLayout {
		for r.err == nil && r.offset < size {
			name := r.terminatedName()
			globals = append(globals, r.value(name, r.integer(4)))
		}
		return globals, r.err
	}
	for left := r.integer(4); r.err == nil && left > 0; left-- {
		nameBytes, valueBytes := r.integer(4), r.integer(8)
		start := r.offset
		name := r.terminatedName()
		if r.err == nil && uint64(r.offset-start) != nameBytes {
			r.err = diag.AtByte(start, fmt.Sprintf("a global's name is not the stated %d bytes long", nameBytes))
		}
		globals = append(globals, r.value(name, valueBytes))
	}
	if r.err == nil && r.offset < size {
		r.err = diag.AtByte(r.offset, fmt.Sprintf("%d bytes follow the last global", size-r.offset))
	}
	return globals, r.err
}

// claim moves past n bytes, which the caller then reads, if the file has them.
func (r *globalsReader) claim(n uint64) bool {
	if r.err == nil && n > uint64(r.size-r.offset) {
		r.err = diag.AtByte(r.offset, fmt.Sprintf("the globals file is cut: %d bytes are needed and %d remain", n, r.size-r.offset))
	}
	if r.err == nil {
		r.offset += int64(n)
	}
	return r.err == nil
}

func (r *globalsReader) integer(width uint64) uint64 {
	var word [8]byte
	if r.claim(width) {
		_, r.err = io.ReadFull(r.in, word[:width])
	}
	return binary.LittleEndian.Uint64(word[:])
}

func (r *globalsReader) terminatedName() string {
	if r.err != nil {
		return ""
	}
	name, err := r.in.ReadSlice(0)
	if err != nil {
		r.err = diag.AtByte(r.offset, "a global's name has no end")
	}
	r.claim(uint64(len(name)))
	return string(bytes.TrimSuffix(name, []byte{0}))
}

func (r *globalsReader) value(name string, size uint64) schema.GlobalValue {
	global := schema.GlobalValue{Name: name, Bytes: int64(size)}
	if !r.claim(size) {
		return global
	}
	if size <= maxHexBytes {
		data := make([]byte, size)
		_, r.err = io.ReadFull(r.in, data)
		global.Hex, global.XXH3 = hex.EncodeToString(data), xxh3.Hash(data)
		return global
	}
	hash := xxh3.New()
	_, r.err = io.CopyN(hash, r.in, global.Bytes)
	global.XXH3 = hash.Sum64()
	return global
}
