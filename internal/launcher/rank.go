package launcher

import (
	"bytes"
	"cmp"
	"io"

	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// RankAt returns the rank in the label of the first line that has one of the words.
func RankAt(text []byte, words []string) (rank table.Null[int64]) {
	for _, word := range words {
		if at := bytes.Index(text, []byte(word)); at >= 0 {
			text = text[:at+1]
			_, rank = Cut(text[bytes.LastIndexByte(text, '\n')+1:])
		}
	}
	return rank
}

// Only returns what one rank wrote, with no labels.
func Only(text io.Reader, rank int64) io.Reader {
	return &rankReader{lines: textfile.NewLines(Rejoin(text)), rank: table.Some(rank)}
}

type rankReader struct {
	lines *textfile.Lines
	rank  table.Null[int64]
	ready bytes.Buffer
}

func (r *rankReader) Read(p []byte) (int, error) {
	for r.ready.Len() == 0 {
		if !r.lines.Next() {
			return 0, cmp.Or(r.lines.Err(), io.EOF)
		}
		if line, rank := Cut(r.lines.Whole()); rank == r.rank {
			r.ready.Write(line)
			r.ready.WriteByte('\n')
		}
	}
	return r.ready.Read(p)
}
