package archive_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kernlens/pipeline/archive"
)

const samples = "../../testdata/record"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	must(rand.NewChaCha8([32]byte{seed}).Read(data))
	return data
}

func put(path string, data []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, data, 0o666))
}

func flip(path string, at int) {
	data := must(os.ReadFile(path))
	data[at] ^= 0x10
	put(path, data)
}

// place is a folder of captures, an archive and room to restore.
type place struct {
	t                       *testing.T
	root, captures, archive string
}

func newPlace(t *testing.T, cases ...string) place {
	t.Parallel()
	root := t.TempDir()
	p := place{t, root, filepath.Join(root, "captures"), filepath.Join(root, "archive")}
	check(os.Mkdir(p.captures, 0o777))
	for _, name := range cases {
		check(os.CopyFS(p.in(name), os.DirFS(filepath.Join(samples, name))))
	}
	return p
}

func (p place) in(name string) string { return filepath.Join(p.captures, name) }

func (p place) find(pattern string) string {
	return must(filepath.Glob(filepath.Join(p.root, pattern)))[0]
}

func (p place) tryAdd(name string, options archive.AddOptions) (archive.Campaign, error) {
	return archive.Add(p.t.Context(), p.archive, p.captures, name, options)
}

func (p place) add(name string) archive.Campaign { return must(p.tryAdd(name, archive.AddOptions{})) }

func (p place) restore(name string, options archive.RestoreOptions) (string, error) {
	target := filepath.Join(p.t.TempDir(), "restored")
	_, err := archive.Restore(p.t.Context(), p.archive, name, target, options)
	return target, err
}

// verify returns "campaign:path" for each file that cannot be restored.
func (p place) verify() (lost []string, v archive.Verified, err error) {
	v, err = archive.Verify(p.t.Context(), p.archive, archive.Options{Observer: archive.Observer{OnDamage: func(d archive.Damage) {
		if d.Lost {
			lost = append(lost, d.Campaign+":"+d.Path)
		}
	}}})
	return lost, v, err
}

func (p place) wantWhole(name string) {
	p.t.Helper()
	same(p.t, describe(p.captures), describe(must(p.restore(name, archive.RestoreOptions{}))))
}

func (p place) wantSound(campaigns int) {
	p.t.Helper()
	if _, v, err := p.verify(); err != nil || v.Campaigns != campaigns {
		p.t.Errorf("verify: %+v, %v", v, err)
	}
}

// describe gives the mode, time and contents of everything in a folder.
func describe(root string) map[string]string {
	all := map[string]string{}
	check(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		check(err)
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(path))))
		}
		all[must(filepath.Rel(root, path))] = fmt.Sprint(info.Mode(), " ", info.ModTime().UnixNano(), " ", content)
		return nil
	}))
	return all
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
