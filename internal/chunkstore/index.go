package chunkstore

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
	"time"

	"kernlens/internal/regular"
)

// ListPacks names the packs in a folder, newest first. A subfolder that cannot be read costs only its own.
func ListPacks(folder string) ([]PackName, error) {
	var names []PackName
	written := map[PackName]time.Time{}
	subfolders, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, subfolder := range subfolders {
		if len(subfolder.Name()) != 2 {
			continue
		}
		files, _ := os.ReadDir(filepath.Join(folder, subfolder.Name()))
		for _, file := range files {
			name := PackName(strings.TrimSuffix(file.Name(), packSuffix))
			if info, err := file.Info(); err == nil && name.Valid() && name.Path() == filepath.Join(subfolder.Name(), file.Name()) {
				names, written[name] = append(names, name), info.ModTime()
			}
		}
	}
	slices.SortStableFunc(names, func(a, b PackName) int { return written[b].Compare(written[a]) })
	return names, nil
}

// place is where a record lies. It keeps only the start of the chunk's ID, as the record has the rest.
type place struct{ key, pack, offset uint32 }

func keyOf(id []byte) uint32 { return binary.BigEndian.Uint32(id) }

// Index finds the chunks in some packs, in 12 bytes of memory for each. It is safe for concurrent use.
type Index struct {
	folder string
	packs  []PackName
	// runs are sorted one by one, so that the index never needs room for two copies of itself.
	runs []*run
	// unreadable is why a pack was left out, if one was.
	unreadable error
}

const runPlaces = 1 << 21

type run struct {
	places []place
	sound  []atomic.Uint32 // a bit for each place that [Reader.Check] has passed
}

// NewIndex reads the tables of packs, in order, until it knows of maxChunks. It leaves out packs that it cannot open.
func NewIndex(ctx context.Context, folder string, packs []PackName, maxChunks int) (*Index, error) {
	x := &Index{folder: folder, packs: packs}
	var places []place
	for i, chunks := 0, 0; i < len(packs) && chunks < maxChunks; i++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		table, err := regular.Read(regular.Here, x.path(uint32(i)), func(pack regular.File) ([]byte, error) { return readTable(pack), nil })
		x.unreadable = cmp.Or(x.unreadable, err)
		for row := range slices.Chunk(table, rowBytes) {
			places = append(places, place{keyOf(row), uint32(i), binary.LittleEndian.Uint32(row[prefixBytes:])})
		}
		if chunks += len(table) / rowBytes; len(places) >= runPlaces {
			x.addRun(places)
			places = places[:0]
		}
	}
	x.addRun(places)
	return x, nil
}

func (x *Index) addRun(places []place) {
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.key, b.key) })
	x.runs = append(x.runs, &run{slices.Clone(places), make([]atomic.Uint32, len(places)/32+1)})
}

func (x *Index) path(pack uint32) string { return filepath.Join(x.folder, x.packs[pack].Path()) }

// candidate is a place that may hold a chunk.
type candidate struct {
	place
	sound *atomic.Uint32
	bit   uint32
}

func (x *Index) candidates(id ID) (found []candidate) {
	key := keyOf(id[:])
	for _, r := range x.runs {
		first := sort.Search(len(r.places), func(i int) bool { return r.places[i].key >= key })
		for i := first; i < len(r.places) && r.places[i].key == key; i++ {
			found = append(found, candidate{r.places[i], &r.sound[i/32], 1 << (i % 32)})
		}
	}
	return found
}
