package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"kernlens/internal/chunkstore"
	"kernlens/internal/filelist"
	"kernlens/internal/ordered"
)

// filesPerTask are open together, so that a chunk which they share is decoded once.
// All the workers' files stay under the usual limit of 1024.
func filesPerTask(workers int) int { return min(64, 256/workers) }

// chunksPerWrite is enough that a task of small files is not divided again.
const chunksPerWrite = 128

// outputFile is a file being restored.
type outputFile struct {
	*filelist.Entry
	file  *os.File
	fault error
}

// destination is a place that a chunk goes to.
type destination struct {
	file   *outputFile
	offset int64
	isLast bool
}

// writeFiles restores files, and removes again those that have a damaged chunk.
func (r *restoring) writeFiles(ctx context.Context, entries []filelist.Entry) ([]outputFile, error) {
	files := make([]outputFile, len(entries))
	pieces, numbers := distinctPieces(entries)
	destinations := make([][]destination, len(pieces))
	for i := range files {
		file, err := r.tree.create(entries[i].Path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		files[i] = outputFile{Entry: &entries[i], file: file}
		offset := int64(0)
		for at, ref := range entries[i].Chunks {
			destinations[numbers[ref]] = append(destinations[numbers[ref]], destination{&files[i], offset, at == len(entries[i].Chunks)-1})
			offset += int64(ref.Size)
		}
	}
	tasks := slices.Collect(slices.Chunk(pieces, chunksPerWrite))
	err := ordered.Each(ctx, r.pool, len(tasks), func(task int) error {
		return r.source.load(tasks[task], func(i int, chunk chunkstore.Chunk) error {
			return r.writeChunk(chunk.Data, destinations[task*chunksPerWrite+i])
		})
	})
	for i := 0; i < len(files) && err == nil; i++ {
		f := &files[i]
		if f.fault = firstFault(f.Entry, pieces, numbers); f.fault != nil {
			err = errors.Join(f.file.Close(), os.Remove(r.tree.path(f.Path)))
		} else {
			// The time comes last, since closing a file on NFS may write to it.
			err = fileError(f.Path, cmp.Or(f.file.Chmod(permissions(f.Entry)), f.file.Close(), r.tree.setTime(f.Entry)))
		}
	}
	return files, err
}

func (r *restoring) writeChunk(data []byte, destinations []destination) error {
	isHole := bytes.Equal(data, zeros[:])
	for _, to := range destinations {
		// The last chunk is always written, as it gives the file its length.
		if isHole && !to.isLast {
			continue
		}
		if _, err := to.file.file.WriteAt(data, to.offset); err != nil {
			return fileError(to.file.Path, err)
		}
	}
	r.report.advance(int64(len(data) * len(destinations)))
	return nil
}
