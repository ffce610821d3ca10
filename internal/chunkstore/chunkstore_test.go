package chunkstore

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it never fails
	return data
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPlanesAreWhatTheObviousLoopGives(t *testing.T) {
	for n := range 800 {
		data := noise(1, n)
		var want []byte
		for plane := range 8 {
			for word := range n / 8 {
				want = append(want, data[8*word+plane])
			}
		}
		want = append(want, data[n/8*8:]...)
		got, back := make([]byte, n), make([]byte, n)
		split(got, data)
		if join(back, got); !bytes.Equal(got, want) || !bytes.Equal(back, data) {
			t.Fatalf("length %d", n)
		}
	}
}

func index(t testing.TB, store string, maxChunks int) *Index {
	return must(NewIndex(t.Context(), store, must(ListPacks(store)), maxChunks))
}

// write puts each chunk, like the one before it.
func write(t testing.TB, store string, maxIndexed int, chunks ...[]byte) Outcome {
	w := NewWriter(index(t, store, maxIndexed), t.TempDir())
	session := w.NewSession()
	defer session.Close()
	var last Stored
	for _, data := range chunks {
		last = must(session.Put(Sum(data), data, last))
	}
	outcome := must(w.Finish())
	if err := w.Publish(); err != nil {
		t.Fatal(err)
	}
	return outcome
}

func readable(t testing.TB, store string, chunks ...[]byte) (count int) {
	reader := index(t, store, math.MaxInt).NewReader()
	defer reader.Close()
	for _, data := range chunks {
		if chunk, err := reader.Load(Ref{Sum(data), len(data)}); err == nil {
			if count++; !bytes.Equal(chunk.Data, data) {
				t.Fatal("wrong bytes were returned")
			}
		}
	}
	return count
}

func changed(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1
	return data
}

func TestChunksOfAnyLengthComeBack(t *testing.T) {
	c := codecs.Get().(*codec)
	rapid.Check(t, func(t *rapid.T) {
		data := noise(2, rapid.IntRange(1, 70_000).Draw(t, "length"))
		clear(data[:rapid.IntRange(0, len(data)).Draw(t, "zeros")])
		payload, how := c.encode(data, nil)
		if err := c.decompress(&c.data, payload, header{Ref: Ref{Size: len(data)}, encoding: how}); err != nil || !bytes.Equal(c.data, data) {
			t.Fatal(err)
		}
	})
}

func TestDifferencesAreOneLevelDeep(t *testing.T) {
	store, first := t.TempDir(), noise(1, 20_000)
	chunks := [][]byte{first, changed(first, 1), changed(first, 2), changed(first, 3)}
	// The third may not rest on the second, so two are whole.
	if size := write(t, store, math.MaxInt, chunks...).Bytes; size < 40_000 || size > 42_000 {
		t.Errorf("the pack has %d bytes", size)
	}
	if n := readable(t, store, chunks...); n != 4 {
		t.Errorf("%d chunks are readable", n)
	}
}

func TestAnIndexThatIsFullCostsOnlySpace(t *testing.T) {
	store, data := t.TempDir(), noise(1, 1000)
	write(t, store, math.MaxInt, data)
	if size := write(t, store, math.MaxInt, data).Bytes; size != 0 {
		t.Errorf("a repeat took %d bytes", size)
	}
	if size := write(t, store, 0, data, noise(2, 10)).Bytes; size < 1000 || readable(t, store, data) != 1 {
		t.Errorf("with no index it took %d bytes", size)
	}
}

func TestDamageToAPackCostsOnlyTheChunksItTouches(t *testing.T) {
	store := t.TempDir()
	chunks := [][]byte{noise(1, 50), noise(2, 60), bytes.Repeat([]byte("ab"), 70)}
	path := filepath.Join(store, write(t, store, math.MaxInt, chunks...).Packs[0].Path())
	pack := must(os.ReadFile(path))
	tableAt := len(pack) - trailerBytes - len(chunks)*rowBytes
	for at := range pack {
		for name, damaged := range map[string][]byte{"flip": changed(pack, at), "cut": pack[:at]} {
			if err := os.WriteFile(path, damaged, 0o666); err != nil {
				t.Fatal(err)
			}
			n := readable(t, store, chunks...)
			if at >= tableAt && n < 3 || at == tableAt-1 && n != 2 || name == "flip" && n < 2 {
				t.Errorf("a %s at byte %d of %d leaves %d chunks", name, at, len(pack), n)
			}
		}
	}
}

func FuzzAPackNeverGivesWrongBytes(f *testing.F) {
	first := bytes.Repeat(noise(1, 24), 1000)
	chunks := [][]byte{first, changed(first, 5), []byte("short")}
	store := f.TempDir()
	path := filepath.Join(store, write(f, store, math.MaxInt, chunks...).Packs[0].Path())
	f.Add(must(os.ReadFile(path)))
	f.Fuzz(func(t *testing.T, pack []byte) {
		if err := os.WriteFile(path, pack, 0o666); err != nil {
			t.Fatal(err)
		}
		readable(t, store, chunks...)
	})
}

func FuzzARecordGivesItsStatedSizeOrAnError(f *testing.F) {
	c := codecs.Get().(*codec)
	for _, data := range [][]byte{[]byte("short"), bytes.Repeat(noise(1, 24), 1000)} {
		payload, _ := c.encode(data, nil)
		for how := range (difference | planes) + 1 {
			h := header{Ref: Ref{Sum(data), len(data)}, encoding: how, stored: len(payload)}
			f.Add(append(h.appendTo(nil), payload...))
		}
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		h, err := readHeader(bytes.NewReader(record), 0)
		if err != nil {
			t.Skip()
		}
		if !bytes.HasPrefix(record, h.appendTo(nil)) {
			t.Errorf("%+v is written differently", h)
		}
		if err := c.decompress(&c.data, record[h.length():], h); err == nil && len(c.data) != h.Size || cap(c.data) > 4*MaxChunkBytes {
			t.Errorf("%+v gives %d bytes in a buffer of %d", h, len(c.data), cap(c.data))
		}
	})
}
