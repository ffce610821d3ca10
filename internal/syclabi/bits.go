package syclabi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"kernlens/internal/schema"
)

// MaskSet is the property set that holds each kernel's mask.
const MaskSet = "SYCL/kernel param opt"

// IsMaskSet also accepts the form that names a target: SYCL/<target>/kernel param opt.
func IsMaskSet(name string) (target string, ok bool) {
	rest, ours := strings.CutPrefix(name, "SYCL/")
	target, ok = strings.CutSuffix("/"+rest, "/kernel param opt")
	return strings.TrimPrefix(target, "/"), ours && ok
}

const (
	alphabet    = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	lengthBytes = 8
)

// Bits is the value of a byte-array property: its length in bits, in eight bytes, and then the payload.
type Bits []byte

// ParseBits reads LLVM's Base64. It packs the least significant bit first, so encoding/base64 gives other bytes.
func ParseBits(text string) (Bits, error) {
	if len(text)%4 == 1 {
		return nil, errors.New("the Base64 is cut: it ends in a single character")
	}
	bits := make(Bits, 0, len(text)*6/8)
	pending, n := 0, 0
	for _, c := range text {
		value := strings.IndexRune(alphabet, c)
		if value < 0 {
			return nil, fmt.Errorf("%q is not a character of LLVM's Base64", c)
		}
		if pending, n = pending|value<<n, n+6; n >= 8 {
			bits, pending, n = append(bits, byte(pending)), pending>>8, n-8
		}
	}
	return bits, bits.Check()
}

// Check holds the length to the payload, which LLVM does not.
func (b Bits) Check() error {
	if len(b) < lengthBytes {
		return fmt.Errorf("the byte array has %d bytes, too few for its length", len(b))
	}
	length, payload := binary.LittleEndian.Uint64(b), uint64(len(b)-lengthBytes)
	if length > 8*payload || length+8 <= 8*payload {
		return fmt.Errorf("the bit length is %d, which disagrees with a payload of %d bytes", length, payload)
	}
	return nil
}

// String returns the text that [ParseBits] reads.
func (b Bits) String() string {
	text := make([]byte, 0, (len(b)*8+5)/6)
	pending, n := 0, 0
	for _, value := range b {
		for pending, n = pending|int(value)<<n, n+8; n >= 6; pending, n = pending>>6, n-6 {
			text = append(text, alphabet[pending&63])
		}
	}
	if n > 0 {
		text = append(text, alphabet[pending])
	}
	return string(text)
}

// Mask returns checked bits as the mask of a [schema.Sighting].
func (b Bits) Mask() string {
	mask := make([]byte, binary.LittleEndian.Uint64(b))
	for i := range mask {
		mask[i] = schema.LiveMark + b[lengthBytes+i/8]>>(i%8)&1
	}
	return string(mask)
}

// BitsOfMask is the reverse of [Bits.Mask].
func BitsOfMask(mask string) Bits {
	bits := make(Bits, lengthBytes+(len(mask)+7)/8)
	binary.LittleEndian.PutUint64(bits, uint64(len(mask)))
	for i := range len(mask) {
		bits[lengthBytes+i/8] |= (mask[i] - schema.LiveMark) << (i % 8)
	}
	return bits
}

// BitsOfBytes returns whole bytes as a property's value.
func BitsOfBytes(payload []byte) Bits {
	return append(binary.LittleEndian.AppendUint64(nil, 8*uint64(len(payload))), payload...)
}
