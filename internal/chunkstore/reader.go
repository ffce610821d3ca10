package chunkstore

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"iter"

	"kernlens/internal/regular"
)

// ErrMissing reports a chunk that no pack holds.
var ErrMissing = errors.New("some of its data is in no pack")

const maxOpenPacks = 8

// Reader is one goroutine's access to an [Index].
type Reader struct {
	index *Index
	codec *codec
	open  map[uint32]regular.File
}

// NewReader returns a reader, which must be closed.
func (x *Index) NewReader() *Reader {
	return &Reader{index: x, codec: codecs.Get().(*codec), open: map[uint32]regular.File{}}
}

// Close releases the reader, and with it the last chunk that it returned.
func (r *Reader) Close() {
	r.closePacks()
	codecs.Put(r.codec)
}

func (r *Reader) closePacks() {
	for _, file := range r.open {
		file.Close()
	}
	clear(r.open)
}

// Chunk is a chunk's bytes, which last until the reader's next use.
type Chunk struct {
	Data []byte
	// Base is the chunk that it is stored as a difference from, if any.
	Base []byte

	at, baseAt candidate
}

// Load returns a chunk whose SHA-256 it has checked, from any record of it that is sound.
func (r *Reader) Load(ref Ref) (Chunk, error) {
	return r.load(ref, func(data []byte) bool { return Sum(data) == ref.ID })
}

// Check reports whether a chunk can be loaded. Each record is decoded only the first time.
func (r *Reader) Check(ref Ref) error {
	for record := range r.records(ref) {
		if record.err == nil && record.sound.Load()&record.bit != 0 {
			return nil
		}
	}
	chunk, err := r.Load(ref)
	if err == nil {
		chunk.at.sound.Or(chunk.at.bit)
	}
	return err
}

func (r *Reader) load(ref Ref, isRight func(data []byte) bool) (Chunk, error) {
	var failure error
	for record := range r.records(ref) {
		chunk, err := r.decode(record, isRight)
		if err == nil {
			return chunk, nil
		}
		failure = cmp.Or(failure, err)
	}
	if failure == nil && r.index.unreadable != nil {
		failure = fmt.Errorf("%w that can be read: %w", ErrMissing, r.index.unreadable)
	}
	return Chunk{}, cmp.Or(failure, ErrMissing)
}

func (r *Reader) decode(record record, isRight func(data []byte) bool) (Chunk, error) {
	c := r.codec
	if !record.isDifference() {
		if err := r.read(&c.data, record); err != nil || !isRight(c.data) {
			return Chunk{}, r.damaged(record, err)
		}
		return Chunk{Data: c.data, at: record.candidate, baseAt: record.candidate}, nil
	}
	if err := r.read(&c.xor, record); err != nil {
		return Chunk{}, r.damaged(record, err)
	}
	for base := range r.records(Ref{record.base, record.Size}) {
		if base.isDifference() || r.read(&c.base, base) != nil {
			continue
		}
		if subtle.XORBytes(sized(&c.data, record.Size), c.xor, c.base); isRight(c.data) {
			return Chunk{Data: c.data, Base: c.base, at: record.candidate, baseAt: base.candidate}, nil
		}
	}
	return Chunk{}, r.damaged(record, errors.New("it is a difference, and it or the chunk it differs from is damaged or missing"))
}

func (r *Reader) damaged(record record, cause error) error {
	cause = cmp.Or(cause, errors.New("its SHA-256 is wrong"))
	return fmt.Errorf("the chunk at byte %d of pack %.12s: %w", record.offset, r.index.packs[record.pack], cause)
}

// record is a chunk's header and where it was found, or why a place that may hold the chunk cannot be read.
type record struct {
	candidate
	header
	err error
}

func (r *Reader) records(ref Ref) iter.Seq[record] {
	return func(yield func(record) bool) {
		for _, at := range r.index.candidates(ref.ID) {
			found := record{candidate: at}
			pack, err := r.pack(at.pack)
			if found.err = err; err == nil {
				found.header, found.err = readHeader(pack, int64(at.offset))
			}
			if (found.err != nil || found.Ref == ref) && !yield(found) {
				return
			}
		}
	}
}

func (r *Reader) read(buffer *[]byte, record record) error {
	pack, err := r.pack(record.pack)
	if err = cmp.Or(record.err, err); err != nil {
		return err
	}
	payload := sized(&r.codec.payload, record.stored)
	if _, err := pack.ReadAt(payload, int64(record.offset)+int64(record.length())); err != nil {
		return err
	}
	return r.codec.decompress(buffer, payload, record.header)
}

func (r *Reader) pack(number uint32) (regular.File, error) {
	if file, ok := r.open[number]; ok {
		return file, nil
	}
	if len(r.open) == maxOpenPacks {
		r.closePacks()
	}
	file, err := regular.Here.Open(r.index.path(number))
	if err == nil {
		r.open[number] = file
	}
	return file, err
}
