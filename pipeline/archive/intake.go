package archive

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"kernlens/internal/filelist"
	"kernlens/internal/ordered"
	"kernlens/internal/regular"
)

const (
	groupsPerBatch = 8192
	groupsPerTask  = 32
	// heldLineBytes bounds what a task gathers of the list, as each GiB of a file adds 300 KB to it.
	heldLineBytes = 1 << 20
)

// ErrChanged reports a folder that was written to while it was being added.
var ErrChanged = errors.New("it changed while the campaign was being read; add it again once nothing writes there")

// intake stores files, lists them, and remembers what state each was in.
type intake struct {
	*adding
	file   *os.File
	list   io.WriteCloser
	stamps []uint64
	// hasLinks is set once a link has been stored.
	hasLinks bool
}

func newIntake(d *adding) (*intake, error) {
	file, err := os.Create(d.stage.join(listNames[0]))
	if err != nil {
		return nil, err
	}
	in := &intake{adding: d, file: file}
	in.list, err = filelist.NewWriter(file)
	return in, err
}

func (in *intake) finish() error { return errors.Join(in.list.Close(), in.file.Close()) }

func (in *intake) discard() { in.file.Close() }

// taken is what a task made of some groups.
type taken struct {
	lines        []byte
	stamps       []uint64
	files, bytes int64
	hasLinks     bool
	leftOut      []string
}

func (in *intake) take(ctx context.Context, all groups) error {
	return eachTask(ctx, in.pool, all, func(groups []group, emit func(*taken) error) error {
		t, folders := new(taken), openFolders{root: in.source}
		defer folders.close()
		reader := in.newFileReader()
		defer reader.close()
		for _, g := range groups {
			if err := in.takeGroup(ctx, t, reader, folders.open(g.folder), g); err != nil {
				return err
			}
			if len(t.lines) >= heldLineBytes {
				if err := emit(t); err != nil {
					return err
				}
				t = new(taken)
			}
		}
		return emit(t)
	}, func(t *taken) error {
		for _, path := range t.leftOut {
			in.report.note(shown(path) + " is a pipe, socket or device, and is left out")
		}
		in.stamps, in.hasLinks = append(in.stamps, t.stamps...), in.hasLinks || t.hasLinks
		in.campaign.Files, in.campaign.Bytes = in.campaign.Files+t.files, in.campaign.Bytes+t.bytes
		_, err := in.list.Write(t.lines)
		return err
	})
}

func (in *intake) takeGroup(ctx context.Context, t *taken, reader *fileReader, folder regular.Folder, g group) error {
	if g.kind == filelist.File || g.kind == filelist.Outside {
		files, err := reader.store(ctx, folder, g)
		for i, file := range files {
			entry := t.add(g, i, file.status)
			entry.Chunks = file.chunks
			t.lines, t.files, t.bytes = entry.AppendTo(t.lines), t.files+1, t.bytes+file.Size
		}
		return err
	}
	status, err := folder.Lstat(g.names[0])
	entry := t.add(g, 0, status)
	if err == nil && g.kind == filelist.Link {
		t.hasLinks = true
		entry.Target, err = os.Readlink(filepath.Join(in.source, entry.Path))
	}
	if g.kind == "" {
		t.leftOut = append(t.leftOut, entry.Path)
	} else {
		t.lines = entry.AppendTo(t.lines)
	}
	return fileError(entry.Path, err)
}

func (t *taken) add(g group, i int, status regular.Status) filelist.Entry {
	path := g.path(i)
	t.stamps = append(t.stamps, stamp(g.kind, path, status))
	return filelist.Entry{Kind: g.kind, Mode: status.Mode & 0o7777, UID: status.UID, GID: status.GID, Modified: status.Modified, Path: path}
}

// stamp sums up a file's state. A folder's times are left out, since its contents have stamps of their own.
func stamp(kind filelist.Kind, path string, s regular.Status) uint64 {
	state := append(make([]byte, 0, 256), path...)
	state = binary.LittleEndian.AppendUint32(state, s.Mode)
	if kind != filelist.Folder && kind != "" {
		for _, n := range [...]int64{s.Size, int64(s.Inode), s.Modified.UnixNano(), s.Changed.UnixNano()} {
			state = binary.LittleEndian.AppendUint64(state, uint64(n))
		}
	}
	return xxh3.Hash(state)
}

// checkUnchanged looks at everything again, in the order in which it was taken.
func (in *intake) checkUnchanged(ctx context.Context, parts ...groups) error {
	type sighting struct {
		path  string
		stamp uint64
	}
	left := in.stamps
	for _, part := range parts {
		err := eachTask(ctx, in.pool, part, func(groups []group, emit func([]sighting) error) error {
			var seen []sighting
			folders := openFolders{root: in.source}
			defer folders.close()
			for _, g := range groups {
				stat := folders.open(g.folder).Lstat
				if g.kind == filelist.Outside {
					stat = folders.open(g.folder).Stat
				}
				for i, name := range g.names {
					status, _ := stat(name) // one that has gone gets a stamp that differs
					seen = append(seen, sighting{g.path(i), stamp(g.kind, g.path(i), status)})
				}
			}
			return emit(seen)
		}, func(seen []sighting) error {
			for _, s := range seen {
				if len(left) == 0 || left[0] != s.stamp {
					return fmt.Errorf("%s or the folder it is in: %w", shown(s.path), ErrChanged)
				}
				left = left[1:]
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(left) > 0 {
		return fileError(in.source, ErrChanged)
	}
	return nil
}

// eachTask deals groups out to the workers, and commits the results in order.
func eachTask[T any](ctx context.Context, pool *ordered.Pool, all groups, task func(groups []group, emit func(T) error) error, commit func(T) error) error {
	return inBatches(all, groupsPerBatch, func(group) int { return 1 }, func(batch []group) error {
		tasks := slices.Collect(slices.Chunk(batch, groupsPerTask))
		return ordered.Stream(ctx, pool, len(tasks), func(i int, emit func(T) error) error { return task(tasks[i], emit) }, commit)
	})
}

func fileError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", shown(path), plainCause(err))
}

// openFolders keeps the last folder open, since the next group is usually in it too.
type openFolders struct {
	root, path string
	folder     regular.Folder
}

func (f *openFolders) open(path string) regular.Folder {
	if path != f.path {
		f.close()
		f.path, f.folder = path, regular.OpenFolder(filepath.Join(f.root, path))
	}
	return f.folder
}

func (f *openFolders) close() {
	if f.path != "" {
		f.folder.Close()
	}
}
