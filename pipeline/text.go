package pipeline

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
)

// readText offers a file to each reader in the registry.
func (in *reading) readText(ctx context.Context, name string) {
	if strings.HasSuffix(name, schema.DescriptorSuffix) {
		return // none of the text formats is JSON
	}
	file, err := in.dir.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		in.report(diag.Warning(name, errors.New("this link leads nowhere")))
		return
	}
	// An unreadable file could be the log that shows a crash.
	if err != nil {
		in.report(diag.Failure(name, err))
		return
	}
	defer file.Close()
	text := func() io.Reader {
		return textfile.NewReader(interruptible{ctx, file.Reader()})
	}
	candidates, err := sniff(text())
	if err != nil {
		in.report(diag.Failure(name, err))
	}
	var names []string
	for _, format := range candidates {
		found, err := format.read(in, name, textfile.NewLines(text()))
		if found {
			names = append(names, format.name)
		}
		if err != nil {
			in.report(diag.Failure(name, err))
		}
	}
	if len(names) > 0 {
		row := in.row(name)
		row.Format, row.Status = strings.Join(names, "+"), schema.Read
	}
}

const sniffBytes = 32 << 10

var sniffBuffers = sync.Pool{New: func() any { return new([sniffBytes]byte) }}

// sniff returns the formats whose signatures occur anywhere in a text, since a report follows whatever the program printed.
func sniff(text io.Reader) ([]textFormat, error) {
	const overlap, binaryProbe = 64, 512
	buffer := sniffBuffers.Get().(*[sniffBytes]byte)
	defer sniffBuffers.Put(buffer)
	present := make([]bool, len(textFormats))
	for kept := 0; slices.Contains(present, false); kept = copy(buffer[:], buffer[sniffBytes-overlap:]) {
		n, err := io.ReadFull(text, buffer[kept:])
		chunk := buffer[:kept+n]
		if kept == 0 && isBinary(chunk[:min(n, binaryProbe)]) {
			return nil, nil
		}
		for i, format := range textFormats {
			present[i] = present[i] || slices.ContainsFunc(format.signatures, func(s string) bool { return bytes.Contains(chunk, []byte(s)) })
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	var formats []textFormat
	for i, format := range textFormats {
		if present[i] {
			formats = append(formats, format)
		}
	}
	return formats, nil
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

// interruptible lets Ctrl-C stop the reading of a long log.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
