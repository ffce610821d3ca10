package chunkstore

import (
	"crypto/subtle"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// sampleBytes of a chunk are compressed both ways, to see whether planes help it.
const sampleBytes = 4 << 10

// codec is one worker's compressor and buffers.
type codec struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder

	payload, other          []byte
	planes, xor, base, data []byte
}

var codecs = sync.Pool{New: func() any {
	// Both fail only on options out of range. A chunk's ID makes zstd's own checksum needless.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(MaxChunkBytes))
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*MaxChunkBytes), zstd.WithDecodeAllCapLimit(true))
	return &codec{encoder: encoder, decoder: decoder}
}}

// sized makes a buffer n bytes long, with the slack that zstd's fast decoder wants.
func sized(buffer *[]byte, n int) []byte {
	*buffer = slices.Grow((*buffer)[:0], n+64)[:n]
	return *buffer
}

// encode compresses a chunk, as a difference from base if that is given and is smaller.
// The payload lasts until the codec's next use.
func (c *codec) encode(data, base []byte) (payload []byte, how encoding) {
	if len(base) != len(data) {
		return c.compress(&c.payload, data)
	}
	subtle.XORBytes(sized(&c.xor, len(data)), data, base)
	payload, how = c.compress(&c.payload, c.xor)
	if len(payload) > len(data)/4 {
		if whole, wholeHow := c.compress(&c.other, data); len(whole) <= len(payload) {
			return whole, wholeHow
		}
	}
	return payload, how | difference
}

func (c *codec) compress(buffer *[]byte, data []byte) ([]byte, encoding) {
	if !c.planesHelp(sized(buffer, len(data)), data) {
		*buffer = c.encoder.EncodeAll(data, (*buffer)[:0])
		return *buffer, 0
	}
	split(sized(&c.planes, len(data)), data)
	// With a frame each, the planes that are noise are passed over at once.
	*buffer = (*buffer)[:0]
	for plane := range slices.Chunk(c.planes, len(data)/planeCount) {
		*buffer = c.encoder.EncodeAll(plane, *buffer)
	}
	return *buffer, planes
}

func (c *codec) planesHelp(scratch, data []byte) bool {
	if len(data) < 4*sampleBytes {
		return false
	}
	sample := data[len(data)/2&^(planeCount-1):][:sampleBytes]
	plain := len(c.encoder.EncodeAll(sample, scratch[:0]))
	// Floats look like noise until they are split, and true noise loses nothing by it.
	if plain >= sampleBytes {
		return true
	}
	split(sized(&c.planes, sampleBytes), sample)
	return len(c.encoder.EncodeAll(c.planes, scratch[:0])) < plain
}

// decompress puts a record's bytes in buffer. For a difference, they are still to be joined with the base.
func (c *codec) decompress(buffer *[]byte, payload []byte, h header) error {
	target := sized(buffer, h.Size)
	if h.encoding&planes != 0 {
		target = sized(&c.planes, h.Size)
	}
	decoded, err := c.decoder.DecodeAll(payload, target[:0])
	switch {
	case err != nil || len(decoded) != h.Size:
		return errBadRecord
	case h.encoding&planes != 0:
		join(*buffer, decoded)
	default:
		*buffer = decoded
	}
	return nil
}
