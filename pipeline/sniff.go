package pipeline

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
)

const (
	sniffBytes = 32 << 10
	// headBytes is the start of a file, which shows whether it is text and may hold a header that someone retyped.
	headBytes = 512
)

var errBinary = errors.New("not text")

var sniffBuffers = sync.Pool{New: func() any { return new([sniffBytes]byte) }}

// sniff yields the index of each format in the registry as one of its
// signatures turns up. That may be anywhere, after whatever the program printed.
// A file that is not text yields [errBinary].
func sniff(name string, text io.Reader) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		const overlap = 64
		buffer := sniffBuffers.Get().(*[sniffBytes]byte)
		defer sniffBuffers.Put(buffer)
		n, err := io.ReadFull(text, buffer[:])
		if isBinary(buffer[:min(n, headBytes)]) {
			yield(0, errBinary)
			return
		}
		seen, lowerHead := make([]bool, len(textFormats)), strings.ToLower(string(buffer[:min(n, 8*headBytes)]))
		for {
			for i, format := range textFormats {
				if !seen[i] && (format.suffix != "" && strings.HasSuffix(name, format.suffix) || format.occursIn(buffer[:n], lowerHead)) {
					if seen[i] = true; !yield(i, nil) {
						return
					}
				}
			}
			if err != nil {
				break
			}
			copy(buffer[:], buffer[sniffBytes-overlap:])
			n, err = io.ReadFull(text, buffer[overlap:])
			n, lowerHead = n+overlap, ""
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			yield(0, err)
		}
	}
}

func (f textFormat) occursIn(chunk []byte, lowerHead string) bool {
	return slices.ContainsFunc(f.signatures, func(s string) bool {
		return bytes.Contains(chunk, []byte(s)) || lowerHead != "" && strings.Contains(lowerHead, strings.ToLower(s))
	})
}

// isBinary tolerates the stray NUL that a log picks up; of 512 random bytes, forty are control codes.
func isBinary(head []byte) bool {
	controls := 0
	for _, b := range head {
		if b < '\a' || b > '\r' && b < '\x1b' {
			controls++
		}
	}
	return controls > 8
}
