package pipeline

import (
	"errors"
	"io"
	"iter"
	"path"
	"strings"
	"sync"

	"kernlens/internal/sieve"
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
		seen, part, anyCase := make([]bool, len(textFormats)), buffer[:n], 8*headBytes
		words, isJSON := signatures(), isNamedJSON(name)
		for offered := make([]bool, len(textFormats)); ; {
			for word := range words.Find(part, anyCase) {
				seen[words.formats[word]] = true
			}
			for i := range textFormats {
				format := &textFormats[i]
				named := format.suffix != "" && strings.HasSuffix(name, format.suffix)
				if !offered[i] && (named || seen[i] && (format.inJSONFiles || !isJSON)) {
					if offered[i] = true; !yield(i, format.checkLabels(part)) {
						return
					}
				}
			}
			if err != nil {
				break
			}
			copy(buffer[:], buffer[sniffBytes-overlap:])
			n, err = io.ReadFull(text, buffer[overlap:])
			part, anyCase = buffer[:n+overlap], 0
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			yield(0, err)
		}
	}
}

// signatureSieve finds the signatures of all formats, and knows whose each is.
type signatureSieve struct {
	*sieve.Sieve
	formats []int
}

var signatures = sync.OnceValue(func() (s signatureSieve) {
	var words []string
	for i := range textFormats {
		for _, word := range textFormats[i].signatures {
			words, s.formats = append(words, word), append(s.formats, i)
		}
	}
	s.Sieve = sieve.New(words)
	return s
})

func isNamedJSON(name string) bool { return strings.EqualFold(path.Ext(name), ".json") }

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
