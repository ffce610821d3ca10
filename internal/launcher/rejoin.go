package launcher

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"kernlens/internal/textfile"
)

// maxUnfinished bounds the text that waits for the end of its line. Past it, lines stay torn.
const maxUnfinished = 16 << 20

// Rejoin mends the lines that Open MPI tears. It tags whatever it has read from
// a rank, so that another rank's text may follow in mid-line. Each piece is moved
// to the line on which its own stream ends it, and lines keep their numbers.
func Rejoin(text io.Reader) io.Reader { return &rejoiner{text: text} }

type rejoiner struct {
	text io.Reader
	// tagged takes over from text at the first tag.
	tagged *bufio.Reader
	err    error

	unfinished      map[stream][]byte
	unfinishedBytes int
	ready           bytes.Buffer
}

func (r *rejoiner) Read(p []byte) (int, error) {
	if r.tagged == nil {
		n, err := r.text.Read(p)
		if _, found := findTag(p[:n]); !found {
			return n, err
		}
		r.tagged = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(bytes.Clone(p[:n])), r.text), textfile.MaxLine)
		r.unfinished = map[stream][]byte{}
	}
	for r.ready.Len() < len(p) && r.err == nil {
		line, err := r.tagged.ReadSlice('\n')
		if r.mend(line); !errors.Is(err, bufio.ErrBufferFull) {
			r.err = err
		}
	}
	if r.ready.Len() == 0 {
		return 0, r.err
	}
	return r.ready.Read(p)
}

func (r *rejoiner) mend(line []byte) {
	t, found := findTag(line)
	if !found {
		r.ready.Write(line)
		return
	}
	for r.unfinishedBytes < maxUnfinished {
		next, torn := findTag(line[t.end:])
		if !torn {
			break
		}
		line = line[t.end:]
		r.unfinished[t.stream], r.unfinishedBytes = append(r.unfinished[t.stream], line[:next.start]...), r.unfinishedBytes+next.start
		t = next
	}
	r.ready.Write(line[t.start:t.end])
	r.ready.Write(r.unfinished[t.stream])
	r.ready.Write(line[t.end:])
	r.unfinishedBytes -= len(r.unfinished[t.stream])
	delete(r.unfinished, t.stream)
}
