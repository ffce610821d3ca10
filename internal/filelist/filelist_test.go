package filelist

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLinesThatAreRefused(t *testing.T) {
	id := strings.Repeat("ab", 32)
	for _, line := range []string{
		"", "f 644 0 0 1 0", "f 644 0 0 1 0 ../x", "f 644 0 0 1 0 %2E%2E/x", "f 644 0 0 1 0 /x", "f 644 0 0 1 0 a//b", "f 644 0 0 1 0 .", "f 644 0 0 1 0 a%00",
		"l 777 0 0 1 0 x", "d 755 0 0 1 0 x y", "q 644 0 0 1 0 x", "f 9 0 0 1 0 x", "f 644 0 0 1 0 x ab:1", "f 644 0 0 1 0 x " + id + ":0",
		"f 644 0 0 1 0 x " + id + ":1048577",
	} {
		if entry, err := parse(line); err == nil {
			t.Errorf("%q gives %+v", line, entry)
		}
	}
}

func FuzzWhatIsReadIsWrittenTheSame(f *testing.F) {
	f.Add("l 777 1 2 -3 4 caf%E9/a%20b%0A%25+ ../x%2Fy")
	f.Add("f 4755 0 0 1 999999999 x " + strings.Repeat("ab", 32) + ":5")
	f.Fuzz(func(t *testing.T, line string) {
		first, err := parse(line)
		if err != nil {
			t.Skip()
		}
		second, err := parse(strings.TrimSuffix(string(first.AppendTo(nil)), "\n"))
		if diff := cmp.Diff(first, second); err != nil || diff != "" {
			t.Error(err, diff)
		}
	})
}
