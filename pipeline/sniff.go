package pipeline

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"path"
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
		seen, part := make([]bool, len(textFormats)), chunk{text: buffer[:n], head: buffer[:min(n, 8*headBytes)]}
		for {
			for i := range textFormats {
				if !seen[i] && textFormats[i].mayBe(name, &part) {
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
			part = chunk{text: buffer[:n+overlap]}
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			yield(0, err)
		}
	}
}

func (format *textFormat) mayBe(name string, part *chunk) bool {
	if format.suffix != "" && strings.HasSuffix(name, format.suffix) {
		return true
	}
	return (format.inJSONFiles || !isNamedJSON(name)) && slices.ContainsFunc(format.signatures, part.contains)
}

func isNamedJSON(name string) bool { return strings.EqualFold(path.Ext(name), ".json") }

// chunk is a part of a file. The first has a head, in which letter case does not matter.
type chunk struct{ text, head, lowerHead []byte }

func (c *chunk) contains(signature string) bool {
	if found := bytes.Contains(c.text, []byte(signature)); found || len(c.head) == 0 {
		return found
	}
	if c.lowerHead == nil {
		c.lowerHead = bytes.ToLower(c.head)
	}
	return bytes.Contains(c.lowerHead, []byte(strings.ToLower(signature)))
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
