package archive

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"kernlens/internal/chunkstore"
	"kernlens/internal/filelist"
	"kernlens/internal/ordered"
)

const (
	// A batch of entries is limited by weight: one for each chunk, and more for each entry.
	batchWeight = 1 << 17
	entryWeight = 16

	piecesPerTask = 32
)

func weigh(entry filelist.Entry) int { return entryWeight + len(entry.Chunks) }

// piece is a chunk, and why it cannot be had if it cannot.
type piece struct {
	chunkstore.Ref
	fault error
}

// distinctPieces lists the chunks of some entries once each, in order of first use, with the number of each.
func distinctPieces(entries []filelist.Entry) ([]piece, map[chunkstore.Ref]int) {
	var pieces []piece
	numbers := map[chunkstore.Ref]int{}
	for _, entry := range entries {
		for _, ref := range entry.Chunks {
			if _, seen := numbers[ref]; !seen {
				numbers[ref], pieces = len(pieces), append(pieces, piece{Ref: ref})
			}
		}
	}
	return pieces, numbers
}

func firstFault(entry *filelist.Entry, pieces []piece, numbers map[chunkstore.Ref]int) (fault error) {
	for _, ref := range entry.Chunks {
		fault = cmp.Or(fault, pieces[numbers[ref]].fault)
	}
	return fault
}

// eachFile has handle work on the chunks of a list's files in parallel, and then passes each file to visit, with the first of its faults.
func eachFile(ctx context.Context, pool *ordered.Pool, list string, handle func([]piece) error, visit func(*filelist.Entry, error)) error {
	return inBatches(readList(list), batchWeight, weigh, func(entries []filelist.Entry) error {
		pieces, numbers := distinctPieces(entries)
		tasks := slices.Collect(slices.Chunk(pieces, piecesPerTask))
		if err := ordered.Each(ctx, pool, len(tasks), func(i int) error { return handle(tasks[i]) }); err != nil {
			return err
		}
		for i := range entries {
			if entry := &entries[i]; entry.Kind == filelist.File || entry.Kind == filelist.Outside {
				visit(entry, firstFault(entry, pieces, numbers))
			}
		}
		return nil
	})
}

// chunkSource finds a campaign's chunks in the packs that it names, and failing that in all the others.
type chunkSource struct {
	own *chunkstore.Index
	all func() (*chunkstore.Index, error)
}

func (a *archive) newChunkSource(ctx context.Context, packs []chunkstore.PackName) (chunkSource, error) {
	own, err := chunkstore.NewIndex(ctx, a.join(packsFolder), packs, allChunks)
	return chunkSource{own, sync.OnceValues(func() (*chunkstore.Index, error) { return a.index(ctx, allChunks) })}, err
}

// load passes each piece's chunk to use, or sets the piece's fault.
func (s chunkSource) load(pieces []piece, use func(i int, chunk chunkstore.Chunk) error) error {
	reader := s.own.NewReader()
	defer func() { reader.Close() }()
	widened := false
	for i := range pieces {
		chunk, fault := reader.Load(pieces[i].Ref)
		if fault != nil && !widened {
			all, err := s.all()
			if err != nil {
				return err
			}
			reader.Close()
			reader, widened = all.NewReader(), true
			chunk, fault = reader.Load(pieces[i].Ref)
		}
		if pieces[i].fault = fault; fault != nil {
			continue
		}
		if err := use(i, chunk); err != nil {
			return err
		}
	}
	return nil
}
