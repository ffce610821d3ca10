package chunkstore

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"kernlens/internal/atomicdir"
)

const (
	// lanes is how many packs are written at once, as one core can hash only so fast.
	lanes = 4
	// oneLaneBytes keeps a small campaign in one pack.
	oneLaneBytes = 8 << 20
)

// packSet is the new packs of one writer.
type packSet struct {
	scratch string
	lanes   [lanes]lane
	written atomic.Int64
	syncs   errgroup.Group
	failure atomic.Pointer[error]

	mu       sync.Mutex
	finished []finishedPack
}

type lane struct {
	sync.Mutex
	pack *packWriter
}

type finishedPack struct {
	name PackName
	path string
	size int64
}

func newPackSet(scratch string) *packSet {
	s := &packSet{scratch: scratch}
	s.syncs.SetLimit(2 * lanes)
	return s
}

func (s *packSet) add(h header, payload []byte) (err error) {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	l := s.lockLane(h.ID)
	defer l.Unlock()
	if l.pack == nil {
		if l.pack, err = newPackWriter(s.scratch); err != nil {
			return err
		}
	}
	s.written.Add(int64(len(payload)))
	if err := l.pack.add(h, payload); err != nil {
		return err
	}
	if l.pack.isFull() {
		s.close(l)
	}
	return nil
}

func (s *packSet) lockLane(id ID) *lane {
	choice := 0
	if s.written.Load() > oneLaneBytes {
		for i := range s.lanes {
			if s.lanes[i].TryLock() {
				return &s.lanes[i]
			}
		}
		choice = int(id[0]) % lanes
	}
	s.lanes[choice].Lock()
	return &s.lanes[choice]
}

// close finishes a lane's pack in the background, so that the disk works while the next one fills.
func (s *packSet) close(l *lane) {
	pack := l.pack
	l.pack = nil
	s.syncs.Go(func() error {
		name, err := pack.finish()
		if err != nil {
			s.failure.Store(&err)
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.finished = append(s.finished, finishedPack{name, pack.file.Name(), pack.size})
		return nil
	})
}

func (s *packSet) flush() {
	for i := range s.lanes {
		if s.lanes[i].pack != nil {
			s.close(&s.lanes[i])
		}
	}
}

func (s *packSet) finish() error {
	s.flush()
	return s.syncs.Wait()
}

func (s *packSet) discard() {
	for i := range s.lanes {
		if pack := s.lanes[i].pack; pack != nil {
			_ = pack.file.Close() // its contents are not wanted
		}
	}
	_ = s.syncs.Wait() // nor are theirs
}

func (s *packSet) bytes() (total int64) {
	for _, pack := range s.finished {
		total += pack.size
	}
	return total
}

func (w *Writer) usedPacks() []PackName {
	names := []PackName{}
	for number := range w.reused {
		names = append(names, w.existing.packs[number])
	}
	for _, pack := range w.packs.finished {
		names = append(names, pack.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Publish moves the finished packs into the store. A pack of the same name has, or once had, the same bytes.
func (w *Writer) Publish() error {
	store := w.existing.folder
	for _, pack := range w.packs.finished {
		path := filepath.Join(store, pack.name.Path())
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.Rename(pack.path, path); err != nil {
			return err
		}
	}
	// A reused pack's folder is synced too, as the process that put it there may have died first.
	folders := []string{store}
	for _, name := range w.usedPacks() {
		folders = append(folders, filepath.Dir(filepath.Join(store, name.Path())))
	}
	return atomicdir.Sync(slices.Compact(folders)...)
}
