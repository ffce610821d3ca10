// Package launcher undoes what srun and mpirun do to the output of a job's ranks.
package launcher

import (
	"bytes"
	"math"
	"regexp"
	"time"

	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// MaxRanks is how many ranks one log may hold.
const MaxRanks = 16384

// TooManyRanks is the message for a log past [MaxRanks].
const TooManyRanks = "this log has over 16384 ranks; give each rank its own file"

// Cut removes a line's label: "3: " from srun, "[3] " from MPICH, or Open MPI's tag.
// The rest keeps its blanks. A line with no label comes back as it is, with no rank.
func Cut(line []byte) (rest []byte, rank table.Null[int64]) {
	text := line
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	if len(text) == 0 {
		return line, rank
	}
	if t, found := findTag(text); found && t.start == 0 {
		return text[t.end:], table.Some(t.rank)
	}
	closer := byte(':')
	if text[0] == '[' {
		text, closer = text[1:], ']'
	}
	digits := 0
	for digits < len(text) && text[digits]-'0' <= 9 {
		digits++
	}
	if digits == len(text) || text[digits] != closer {
		return line, rank
	}
	if rest = text[digits+1:]; len(rest) > 0 && rest[0] > ' ' {
		return line, rank
	}
	if rank = rankOf(text[:digits]); !rank.Valid {
		return line, rank
	}
	return rest[min(len(rest), 1):], rank
}

func rankOf(digits []byte) table.Null[int64] {
	n, valid := textfile.Decimal(digits)
	return table.If(valid && n <= math.MaxInt32, int64(n))
}

// tag is "[1,3]<stdout>:" up to Open MPI 4 and "[job@1,3]<stdout>: " since, perhaps after a time stamp.
type tag struct {
	start, end int
	stream
}

type stream struct {
	rank     int64
	isStderr bool
}

const (
	tagWord = "<std"
	// longestJob allows for a host's name.
	longestJob = 400
)

// findTag returns the first tag in a text.
func findTag(text []byte) (tag, bool) {
	for from := 0; ; {
		at := bytes.Index(text[from:], []byte(tagWord))
		if at < 0 {
			return tag{}, false
		}
		if t, valid := tagAround(text, from+at); valid {
			return t, true
		}
		from += at + len(tagWord)
	}
}

func tagAround(text []byte, at int) (t tag, valid bool) {
	t.end, t.isStderr = at+len("<stdout>:"), bytes.HasPrefix(text[at:], []byte("<stderr>:"))
	if !t.isStderr && !bytes.HasPrefix(text[at:], []byte("<stdout>:")) || at == 0 || text[at-1] != ']' {
		return t, false
	}
	from := max(at-longestJob, 0)
	opening := bytes.LastIndexByte(text[from:at], '[')
	if opening < 0 {
		return t, false
	}
	t.start = from + opening
	job, digits, _ := bytes.Cut(text[t.start:at-1], []byte(","))
	rank := rankOf(digits)
	if bytes.IndexByte(job, '@') >= 0 && bytes.HasPrefix(text[t.end:], []byte(" ")) {
		t.end++
	}
	t.start, t.rank = t.start-stampLength(text[:t.start]), rank.V
	return t, rank.Valid
}

var stamp = regexp.MustCompile(`\[?[A-Z][a-z]{2} [A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d \d{4}]?$`)

// stampLength measures the time that --timestamp-output has put at the end of a text, if any.
func stampLength(text []byte) int {
	const longest = len("[" + time.ANSIC + "]")
	if text = text[max(len(text)-longest, 0):]; bytes.Count(text, []byte(":")) < 2 {
		return 0
	}
	return len(stamp.Find(text))
}
