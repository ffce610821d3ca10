package capture

import (
	"io"
	"strings"
	"testing"
)

func TestSplitInfo(t *testing.T) {
	// Each | ends a write.
	expand := strings.NewReplacer("P", "omptarget device 0 info: ", "B", "Mapping exists with Size=8")
	for _, c := range []struct{ stream, log, user string }{
		{"mine\n|P|B\n|mine too", "PB\n", "mine\nmine too"},
		{"50%\r|P|B\n|done\n", "PB\n", "50%\rdone\n"},
		{"P|P|B\n|B\n|mine\n", "PPB\nB\n", "mine\n"},
		{"P|mine\n|half|B\n", "PB\n", "mine\nhalf"},
		{"P|B|, Name=x\n|mine\n", "PB, Name=x\n", "mine\n"},
		{"P|B|P|B|, Name=x\n|, Name=y\n|mine\n", "PBPB, Name=x\n, Name=y\n", "mine\n"},
		{"B\n|my device 1 info: up\n|omptarget error: no\n", "", "B\nmy device 1 info: up\nomptarget error: no\n"},
	} {
		var writes []io.Reader
		for write := range strings.SplitSeq(expand.Replace(c.stream), "|") {
			writes = append(writes, strings.NewReader(write))
		}
		for _, stream := range []io.Reader{io.MultiReader(writes...), strings.NewReader(strings.ReplaceAll(expand.Replace(c.stream), "|", ""))} {
			var log, user strings.Builder
			if err := splitInfo(stream, &log, &user, false); err != nil || log.String() != expand.Replace(c.log) || user.String() != expand.Replace(c.user) {
				t.Errorf("%q gives the log %q and the user %q (%v)", c.stream, &log, &user, err)
			}
		}
	}
}

func FuzzSplitInfo(f *testing.F) {
	f.Add("mine\nomptarget device 0 info: omptarget device 1 info: Launching kernel k\nhalfto(x)[8]\nmine")
	f.Fuzz(func(t *testing.T, stream string) {
		var log, user strings.Builder
		if err := splitInfo(strings.NewReader(stream), &log, &user, false); err != nil || log.Len()+user.Len() != len(stream) {
			t.Errorf("text is lost or repeated: the log has %q and the user %q (%v)", &log, &user, err)
		}
	})
}
