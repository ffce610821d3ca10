package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// AppendDecoded is [Decode] into a buffer that the caller reuses.
func AppendDecoded(text, data []byte) ([]byte, error) {
	text, _, err := transform.Append(unicode.BOMOverride(transform.Nop), text, data)
	return text, err
}
