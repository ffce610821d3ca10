package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"kernlens/internal/chunkstore"
	"kernlens/internal/ordered"
	"kernlens/internal/regular"
	"kernlens/internal/schema"
	"kernlens/readers/record"
)

const (
	// chunkBytes may change without a new format, but chunks of different sizes are never shared.
	chunkBytes    = 256 << 10
	chunksPerTask = 16
	// maxFileBytes keeps a file's line in the list short enough to be read back.
	maxFileBytes = 3 << 40
)

var (
	zeros   [chunkBytes]byte
	zerosID = sync.OnceValue(func() chunkstore.ID { return chunkstore.Sum(zeros[:]) })
	buffers = sync.Pool{New: func() any { return new([2][chunkBytes]byte) }}
)

// sourceFile is a file that is being cut into chunks.
type sourceFile struct {
	regular.File
	path     string
	status   regular.Status
	isReplay bool
	// padding is what an old-layout replay has before the bytes that match its recording. It gets chunks of its own.
	padding int64
	chunks  []chunkstore.Ref
}

func chunksIn(bytes int64) int { return int((bytes + chunkBytes - 1) / chunkBytes) }

// fileReader is one task's means of storing files.
type fileReader struct {
	*adding
	session chunkstore.Session
	buffers *[2][chunkBytes]byte
}

func (d *adding) newFileReader() *fileReader {
	return &fileReader{d, d.stage.chunks.NewSession(), buffers.Get().(*[2][chunkBytes]byte)}
}

func (r *fileReader) close() {
	r.session.Close()
	buffers.Put(r.buffers)
}

// store stores the files of a group, and returns them closed.
func (r *fileReader) store(ctx context.Context, folder regular.Folder, g group) ([]sourceFile, error) {
	files := make([]sourceFile, len(g.names))
	longest := 0
	for i, name := range g.names {
		file, status, err := folder.OpenWithStatus(name)
		if err != nil {
			return nil, fileError(g.path(i), err)
		}
		defer file.Close()
		if file.Size > maxFileBytes {
			return nil, fileError(g.path(i), errors.New("it is over 3 TiB, the most that an archive takes in one file"))
		}
		awaitNextTick(status.Changed)
		_, role, layout := record.Classify(name)
		f := &files[i]
		*f = sourceFile{File: file, path: g.path(i), status: status, isReplay: role == schema.ReplayFile}
		if i > 0 && f.isReplay && layout == schema.OldLayout {
			f.padding = max(0, f.Size-files[0].Size)
		}
		f.chunks = make([]chunkstore.Ref, chunksIn(f.padding)+chunksIn(f.Size-f.padding))
		longest = max(longest, chunksIn(f.Size-f.padding))
		if err := r.storePadding(f); err != nil {
			return nil, err
		}
	}
	if longest <= 1 {
		return files, r.storeAcross(files, 0, longest)
	}
	return files, ordered.Each(ctx, r.pool, (longest+chunksPerTask-1)/chunksPerTask, func(task int) error {
		helper := r.newFileReader()
		defer helper.close()
		return helper.storeAcross(files, task*chunksPerTask, min(longest, (task+1)*chunksPerTask))
	})
}

// awaitNextTick waits until a further write to a file would change its time. Some file systems count only seconds.
func awaitNextTick(changed time.Time) {
	tick := 12 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick += time.Second
	}
	if age := time.Since(changed); age < tick && age > -tick {
		time.Sleep(tick - age)
	}
}

func (r *fileReader) storePadding(f *sourceFile) error {
	for i := range chunksIn(f.padding) {
		data, err := r.read(f, &r.buffers[0], int64(i)*chunkBytes, f.padding)
		if err != nil {
			return err
		}
		stored, err := r.session.Put(idOf(data), data, chunkstore.Stored{})
		if err != nil {
			return err
		}
		f.chunks[i] = stored.Ref
	}
	return nil
}

// storeAcross stores the same stretch of each file. Where one equals the first, as most do, it need not be hashed.
func (r *fileReader) storeAcross(files []sourceFile, from, to int) error {
	for at := from; at < to; at++ {
		var first chunkstore.Stored
		for i := range files {
			f := &files[i]
			offset := f.padding + int64(at)*chunkBytes
			if offset >= f.Size {
				continue
			}
			data, err := r.read(f, &r.buffers[min(i, 1)], offset, f.Size)
			if err != nil {
				return err
			}
			stored := first
			if !bytes.Equal(data, r.buffers[0][:first.Size]) {
				if stored, err = r.session.Put(idOf(data), data, f.baseAmong(first)); err != nil {
					return err
				}
			}
			if f.chunks[chunksIn(f.padding)+at] = stored.Ref; i == 0 {
				first = stored
			}
		}
	}
	return nil
}

// baseAmong lets only a replay be a difference. An input is usually an earlier kernel's output, and is shared whole.
func (f *sourceFile) baseAmong(recorded chunkstore.Stored) chunkstore.Stored {
	if f.isReplay {
		return recorded
	}
	return chunkstore.Stored{}
}

func (r *fileReader) read(f *sourceFile, buffer *[chunkBytes]byte, offset, end int64) ([]byte, error) {
	data := buffer[:min(chunkBytes, end-offset)]
	_, err := f.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = ErrChanged
	}
	r.report.advance(int64(len(data)))
	return data, fileError(f.path, err)
}

func idOf(data []byte) chunkstore.ID {
	if bytes.Equal(data, zeros[:]) {
		return zerosID()
	}
	return chunkstore.Sum(data)
}
