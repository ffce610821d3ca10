package launcher_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"kernlens/internal/launcher"
)

func TestCut(t *testing.T) {
	for line, want := range map[string]string{
		" 3:  x": "3| x", "12:": "12|", "[4] x": "4|x", "[1,5]<stderr>: x": "5| x", "[prterun-n1-7@1,6]<stdout>: x": "6|x",
		"[Mon Jan  4 13:00:00 2027][j@1,7]<stdout>: x": "7|x",
		"12:30 x": "", "[4]x": "", "[]": "", ": x": "", "[1,x]<stdout>:": "", "99999999999: x": "", "a [1,5]<stderr>:": "",
	} {
		rest, rank := launcher.Cut([]byte(line))
		if got := fmt.Sprintf("%d|%s", rank.V, rest); rank.Valid && got != want || !rank.Valid && (want != "" || string(rest) != line) {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func rejoin(t *testing.T, text string) []byte {
	mended, err := io.ReadAll(launcher.Rejoin(strings.NewReader(text)))
	if err != nil {
		t.Fatal(err)
	}
	return mended
}

func TestRejoin(t *testing.T) {
	tags := strings.NewReplacer("A", "[1,0]<stdout>:", "B", "[1,1]<stdout>:", "E", "[1,0]<stderr>:")
	got := rejoin(t, tags.Replace("title\nAoneBtwoEthree\nBtwoAone\nB!"))
	if want := tags.Replace("title\nEthree\nAoneone\nBtwotwo!"); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzRejoin(f *testing.F) {
	f.Add("[1,0]<stdout>:a[1,1]<stderr>:b\n[j@1,0]<stdout>: c\n 3: d")
	f.Fuzz(func(t *testing.T, text string) {
		mended := rejoin(t, text)
		if bytes.Count(mended, []byte("\n")) != strings.Count(text, "\n") {
			t.Errorf("the lines have other numbers in %q", mended)
		}
		launcher.Cut(mended)
	})
}
