package textfile_test

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"kernlens/internal/textfile"
)

func TestLines(t *testing.T) {
	const text = "a\r\n\r\n b \t c\rd\n\ne"
	want := []string{"1 a true", "2  true", "3 b c true", "4 d true", "5  true", "6 e false"}
	for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		var got []string
		for lines := textfile.NewLines(r); lines.Next(); {
			got = append(got, fmt.Sprintf("%d %s %v", lines.Number(), lines.Bytes(), lines.Terminated()))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALongLineKeepsTheNumbering(t *testing.T) {
	lines := textfile.NewLines(strings.NewReader(strings.Repeat("x", 5*textfile.MaxLine) + "\nlast"))
	var last string
	for lines.Next() {
		last = string(lines.Bytes())
	}
	if lines.Err() != nil || last != "last" || lines.Number() != 2 {
		t.Errorf("the last line is number %d; error %v", lines.Number(), lines.Err())
	}
}

func TestDecimalAgreesWithStrconv(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.StringMatching(`[0-9]{0,21}|[0-9/: é-]{0,9}`).Draw(r, "text")
		want, err := strconv.ParseUint(text, 10, 64)
		for _, digits := range [][]byte{slices.Clip([]byte(text)), []byte(text + "9x345678")[:len(text)]} {
			if got, ok := textfile.Decimal(digits); ok != (err == nil) || ok && got != want {
				r.Fatalf("got %d, %v", got, ok)
			}
		}
	})
}
