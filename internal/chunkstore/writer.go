package chunkstore

import (
	"bytes"
	"errors"
	"sync"
)

// recentChunks bounds the memory for what one writer has seen. It remembers up to twice as many.
const recentChunks = 400_000

// form is how a chunk that the writer has seen is stored.
type form byte

const (
	unseen form = iota
	beingStored
	storedWhole
	storedAsDifference
)

// Writer adds chunks to a store, in packs that stay out of sight until [Writer.Publish].
// It is safe for concurrent use.
type Writer struct {
	existing *Index
	packs    *packSet

	mu            sync.Mutex
	settled       sync.Cond
	recent, older map[ID]form
	reused        map[uint32]bool
	replaced      int
}

// NewWriter returns a writer that reuses the existing chunks and builds its packs in the scratch folder.
func NewWriter(existing *Index, scratch string) *Writer {
	w := &Writer{existing: existing, packs: newPackSet(scratch), recent: map[ID]form{}, reused: map[uint32]bool{}}
	w.settled.L = &w.mu
	return w
}

// Session is one goroutine's access to a [Writer].
type Session struct {
	writer *Writer
	reader *Reader
}

// NewSession returns a session, which must be closed.
func (w *Writer) NewSession() Session { return Session{w, w.existing.NewReader()} }

// Close releases the session's files and buffers.
func (s Session) Close() { s.reader.Close() }

// Stored is a chunk that [Session.Put] has taken.
type Stored struct {
	Ref
	data    []byte
	isWhole bool
}

// Put stores a chunk unless a sound copy is there already. Like is a chunk,
// or the zero Stored, that it may be kept as a difference from; its bytes must not have changed.
func (s Session) Put(id ID, data []byte, like Stored) (Stored, error) {
	ref := Ref{id, len(data)}
	how := s.writer.claim(id)
	var err error
	if how == unseen {
		how, err = s.store(ref, data, like)
		s.writer.settle(id, how)
	}
	return Stored{ref, data, how == storedWhole}, err
}

func (s Session) store(ref Ref, data []byte, like Stored) (form, error) {
	// An old copy is read back, since one that has rotted would take the new campaign with it.
	old, err := s.reader.load(ref, func(old []byte) bool { return bytes.Equal(old, data) })
	s.writer.noteOldCopy(old, err)
	if err == nil {
		return formOf(old.Base != nil), nil
	}
	if !like.isWhole {
		like = Stored{}
	}
	payload, how := s.reader.codec.encode(data, like.data)
	h := header{Ref: ref, encoding: how, stored: len(payload), base: like.ID}
	if err := s.writer.packs.add(h, payload); err != nil {
		return unseen, err
	}
	return formOf(h.isDifference()), nil
}

func formOf(isDifference bool) form {
	if isDifference {
		return storedAsDifference
	}
	return storedWhole
}

// claim returns how a chunk is stored. If it is unseen, the caller must store it and call settle.
func (w *Writer) claim(id ID) form {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.formOf(id) == beingStored {
		w.settled.Wait()
	}
	how := w.formOf(id)
	if len(w.recent) >= recentChunks {
		w.older, w.recent = w.recent, map[ID]form{}
	}
	w.recent[id] = max(how, beingStored)
	return how
}

func (w *Writer) formOf(id ID) form {
	if how, ok := w.recent[id]; ok {
		return how
	}
	return w.older[id]
}

func (w *Writer) settle(id ID, how form) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recent[id] = how
	w.settled.Broadcast()
}

func (w *Writer) noteOldCopy(old Chunk, err error) {
	if errors.Is(err, ErrMissing) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.replaced++
	} else {
		w.reused[old.at.pack], w.reused[old.baseAt.pack] = true, true
	}
}

// Outcome is what a writer did.
type Outcome struct {
	// Packs hold every chunk that was put, and the bases of those that are differences. They are sorted.
	Packs []PackName
	// Bytes is the size of the new packs.
	Bytes int64
	// Replaced counts the chunks that were stored again because their old copies are damaged.
	Replaced int
}

// Flush starts to sync the open packs, so that [Writer.Finish] has less to wait for.
func (w *Writer) Flush() { w.packs.flush() }

// Finish syncs the new packs. No session may be in use.
func (w *Writer) Finish() (Outcome, error) {
	if err := w.packs.finish(); err != nil {
		return Outcome{}, err
	}
	return Outcome{Packs: w.usedPacks(), Bytes: w.packs.bytes(), Replaced: w.replaced}, nil
}

// Discard closes the packs that are open. The caller removes the scratch folder.
func (w *Writer) Discard() { w.packs.discard() }
