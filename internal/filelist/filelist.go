// Package filelist reads and writes the list of an archived campaign's files:
// a line for each, compressed with zstd. docs/archive-format.md specifies it.
package filelist

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"kernlens/internal/chunkstore"
)

// Kind is the sort of thing that an entry is.
type Kind string

// The kinds.
const (
	Folder Kind = "d"
	File   Kind = "f"
	Link   Kind = "l"
	// Outside is a file that the analysis reached through a link out of the campaign.
	Outside Kind = "o"
)

// Entry is one line of the list.
type Entry struct {
	Kind Kind
	// Mode holds the permission bits, with setuid, setgid and sticky, as in chmod(2).
	Mode     uint32
	UID, GID uint32
	Modified time.Time
	// Path is any bytes, below the campaign's folder, which is itself ".".
	Path   string
	Target string
	Chunks []chunkstore.Ref
}

// Size returns the length of a file.
func (e *Entry) Size() (size int64) {
	for _, chunk := range e.Chunks {
		size += int64(chunk.Size)
	}
	return size
}

// AppendTo appends the entry's line.
func (e *Entry) AppendTo(line []byte) []byte {
	line = fmt.Appendf(line, "%s %o %d %d %d %d %s", e.Kind, e.Mode, e.UID, e.GID, e.Modified.Unix(), e.Modified.Nanosecond(), escape(e.Path))
	if e.Kind == Link {
		line = append(append(line, ' '), escape(e.Target)...)
	}
	for _, chunk := range e.Chunks {
		line = hex.AppendEncode(append(line, ' '), chunk.ID[:])
		line = strconv.AppendInt(append(line, ':'), int64(chunk.Size), 10)
	}
	return append(line, '\n')
}

func escape(path string) string { return strings.ReplaceAll(url.PathEscape(path), "%2F", "/") }

// NewWriter returns a writer for lines from [Entry.AppendTo], which must be closed.
func NewWriter(w io.Writer) (io.WriteCloser, error) {
	return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
}

// maxLineBytes allows a file of 3 TiB in chunks of 256 KiB.
const maxLineBytes = 1 << 30

// Read yields a list's entries, and ends after the first error. The first entry is the
// campaign's folder, and every other but an [Outside] file lies in a folder yielded before it.
func Read(r io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		text, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		if err != nil {
			yield(Entry{}, err)
			return
		}
		defer text.Close()
		lines := bufio.NewScanner(text)
		lines.Buffer(nil, maxLineBytes)
		folders := folderSet{}
		for number := 1; lines.Scan(); number++ {
			entry, err := parse(lines.Text())
			if err == nil {
				err = folders.admit(&entry)
			}
			if err != nil {
				yield(Entry{}, fmt.Errorf("line %d of the list of files: %w", number, err))
				return
			}
			if !yield(entry, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(Entry{}, fmt.Errorf("the list of files: %w", err))
		} else if len(folders) == 0 {
			yield(Entry{}, errors.New("the list of files is empty"))
		}
	}
}

// folderSet holds the folders listed so far.
type folderSet map[string]bool

func (s folderSet) admit(e *Entry) error {
	if e.Path != "." && !s[path.Dir(e.Path)] && (e.Kind != Outside || len(s) == 0) {
		return fmt.Errorf("%q is listed in no folder", e.Path)
	}
	if e.Kind == Folder {
		s[e.Path] = true
	}
	return nil
}

var errMalformed = errors.New("it is malformed")

func parse(line string) (Entry, error) {
	const fixedFields = 7
	fields := strings.Split(line, " ")
	if len(fields) < fixedFields {
		return Entry{}, errMalformed
	}
	mode, modeErr := strconv.ParseUint(fields[1], 8, 12)
	uid, uidErr := strconv.ParseUint(fields[2], 10, 32)
	gid, gidErr := strconv.ParseUint(fields[3], 10, 32)
	seconds, secondsErr := strconv.ParseInt(fields[4], 10, 64)
	nanos, nanosErr := strconv.ParseUint(fields[5], 10, 30)
	path, pathErr := url.PathUnescape(fields[6])
	if err := errors.Join(modeErr, uidErr, gidErr, secondsErr, nanosErr, pathErr); err != nil {
		return Entry{}, err
	}
	e := Entry{Kind: Kind(fields[0]), Mode: uint32(mode), UID: uint32(uid), GID: uint32(gid), Modified: time.Unix(seconds, int64(nanos)), Path: path}
	if !isBelow(path) && (path != "." || e.Kind != Folder) {
		return Entry{}, fmt.Errorf("the path %q is not below the campaign's folder", path)
	}
	var err error
	switch rest := fields[fixedFields:]; {
	case e.Kind == File || e.Kind == Outside:
		e.Chunks, err = parseChunks(rest)
	case e.Kind == Link && len(rest) == 1:
		e.Target, err = url.PathUnescape(rest[0])
	case e.Kind != Folder || len(rest) > 0:
		err = errMalformed
	}
	return e, err
}

// isBelow is fs.ValidPath for names that need not be UTF-8.
func isBelow(path string) bool {
	return !strings.Contains(path, "\x00") &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." || name == ".." })
}

func parseChunks(fields []string) ([]chunkstore.Ref, error) {
	chunks := make([]chunkstore.Ref, len(fields))
	for i, field := range fields {
		idText, sizeText, _ := strings.Cut(field, ":")
		id, idErr := hex.DecodeString(idText)
		size, sizeErr := strconv.Atoi(sizeText)
		if idErr != nil || sizeErr != nil || len(id) != len(chunkstore.ID{}) || size < 1 || size > chunkstore.MaxChunkBytes {
			return nil, errMalformed
		}
		chunks[i] = chunkstore.Ref{ID: chunkstore.ID(id), Size: size}
	}
	return chunks, nil
}
