package chunkstore

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"

	"kernlens/internal/regular"
)

const (
	packMagic    = "KLPACK1\n"
	packSuffix   = ".pack"
	prefixBytes  = 8
	rowBytes     = prefixBytes + 4
	trailerBytes = 8
	maxPackRows  = 1 << 20
	// packBytes is the size at which a pack is closed.
	packBytes = 64 << 20
)

// PackName is the SHA-256 of a pack file, in hexadecimal.
type PackName string

var packName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Valid reports whether the name has the right form.
func (n PackName) Valid() bool { return packName.MatchString(string(n)) }

// Path returns where the pack lies below the folder of packs.
func (n PackName) Path() string { return filepath.Join(string(n[:2]), string(n)+packSuffix) }

// packWriter writes one pack under a temporary name.
type packWriter struct {
	file   *os.File
	hash   hash.Hash
	out    *bufio.Writer // keeps its first error, for finish
	size   int64
	table  []byte
	header []byte
}

func newPackWriter(folder string) (*packWriter, error) {
	file, err := os.OpenFile(filepath.Join(folder, rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	p := &packWriter{file: file, hash: sha256.New()}
	p.out = bufio.NewWriterSize(io.MultiWriter(file, p.hash), 512<<10)
	return p, p.write([]byte(packMagic))
}

func (p *packWriter) write(parts ...[]byte) error {
	for _, part := range parts {
		if _, err := p.out.Write(part); err != nil {
			return err
		}
		p.size += int64(len(part))
	}
	return nil
}

func (p *packWriter) add(h header, payload []byte) error {
	p.table, p.header = appendRow(p.table, h.ID, p.size), h.appendTo(p.header[:0])
	return p.write(p.header, payload)
}

func (p *packWriter) isFull() bool {
	return p.size >= packBytes || len(p.table) == maxPackRows*rowBytes
}

// finish writes the table, syncs the file and closes it.
func (p *packWriter) finish() (PackName, error) {
	trailer := binary.LittleEndian.AppendUint32(nil, uint32(len(p.table)/rowBytes))
	err := p.write(p.table, binary.LittleEndian.AppendUint32(trailer, crc32.ChecksumIEEE(p.table)))
	if err == nil {
		err = p.out.Flush()
	}
	if err == nil {
		err = p.file.Sync()
	}
	return PackName(hex.EncodeToString(p.hash.Sum(nil))), errors.Join(err, p.file.Close())
}

func appendRow(table []byte, id ID, offset int64) []byte {
	return binary.LittleEndian.AppendUint32(append(table, id[:prefixBytes]...), uint32(offset))
}

// readTable returns a pack's table. If that is damaged or cut off, it is made again from the records.
func readTable(pack regular.File) []byte {
	var trailer [trailerBytes]byte
	if _, err := pack.ReadAt(trailer[:], pack.Size-trailerBytes); err != nil {
		return scanRecords(pack)
	}
	rows := int64(binary.LittleEndian.Uint32(trailer[:]))
	if rows == 0 || rows > maxPackRows {
		return scanRecords(pack)
	}
	table := make([]byte, rows*rowBytes)
	_, err := pack.ReadAt(table, pack.Size-trailerBytes-rows*rowBytes)
	if err != nil || crc32.ChecksumIEEE(table) != binary.LittleEndian.Uint32(trailer[4:]) {
		return scanRecords(pack)
	}
	return table
}

func scanRecords(pack regular.File) (table []byte) {
	for offset := int64(len(packMagic)); offset <= math.MaxUint32 && len(table) < maxPackRows*rowBytes; {
		h, err := readHeader(pack, offset)
		if err != nil {
			break
		}
		table = appendRow(table, h.ID, offset)
		offset += int64(h.length() + h.stored)
	}
	return table
}
