package archive_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/pipeline/archive"
)

// TestVerifyAndRestoreAgreeOnAnyDamage damages each of an archive's files in turn.
func TestVerifyAndRestoreAgreeOnAnyDamage(t *testing.T) {
	p := newPlace(t, "v23-stencil-fma")
	p.add("a")
	original := describe(p.captures)
	check(filepath.Walk(p.archive, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || info.Size() == 0 || strings.HasSuffix(path, ".parquet") && info.Name() != "divergence.parquet" {
			return err
		}
		whole := must(os.ReadFile(path))
		lastLine := bytes.LastIndexByte(whole[:len(whole)-1], '\n') + 1
		for name, damage := range map[string]func(){
			"first byte": func() { flip(path, 0) }, "a middle byte": func() { flip(path, len(whole)/2) }, "last byte": func() { flip(path, len(whole)-1) },
			"a byte short": func() { put(path, whole[:len(whole)-1]) }, "a line short": func() { put(path, whole[:lastLine]) },
			"a byte long": func() { put(path, append(slices.Clone(whole), '\n')) }, "removed": func() { check(os.Remove(path)) },
		} {
			damage()
			t.Run(info.Name()+"/"+name, func(t *testing.T) {
				p.t = t
				p.wantDamageFound(original, info.Name())
			})
			put(path, whole)
		}
		return nil
	}))
}

func (p place) wantDamageFound(original map[string]string, damaged string) {
	lost, v, err := p.verify()
	if !errors.Is(err, archive.ErrDamaged) || len(v.Affected) == 0 && damaged != "kernlens-archive.json" {
		p.t.Errorf("verify: %+v, %v", v, err)
	}
	if len(lost) > 0 && !strings.HasSuffix(damaged, ".pack") {
		p.t.Errorf("lost: %v", lost)
	}
	target, err := p.restore("a", archive.RestoreOptions{})
	same(p.t, len(lost) > 0, errors.Is(err, archive.ErrDamaged))
	restored := describe(target)
	for path, want := range original {
		if slices.Contains(lost, "a:"+path) {
			want = ""
		}
		same(p.t, want, restored[path])
	}
}

func TestADamagedChunkIsStoredAgainAndMendsEarlierCampaigns(t *testing.T) {
	p := newPlace(t)
	output := noise(1, 10_000)
	put(p.in("k.record_output"), output)
	put(p.in("k.replay_output"), append([]byte("differs"), output[7:]...))
	put(p.in("sound"), []byte("sound"))
	p.add("a")
	p.add("b")
	flip(p.find("archive/packs/*/*"), 5000)
	lost, v, err := p.verify()
	same(t, []string{"a:k.record_output", "a:k.replay_output", "b:k.record_output", "b:k.replay_output"}, lost)
	same(t, []string{"a", "b"}, v.Affected)
	wantError(t, err, "files that cannot be restored: 4")

	to := filepath.Join(p.root, "copy")
	if copied, err := archive.Copy(t.Context(), p.archive, to, []string{"a"}, archive.Options{}); !errors.Is(err, archive.ErrDamaged) || len(copied) > 0 {
		t.Error(copied, err)
	}
	notes := ""
	must(p.tryAdd("c", archive.AddOptions{Observer: archive.Observer{OnNote: func(note string) { notes += note }}}))
	same(t, true, strings.Contains(notes, "damaged chunks"))
	p.wantWhole("c")
	p.wantWhole("a")
	_, _, err = p.verify()
	wantError(t, err, "every captured file can still be restored")
	must(archive.Copy(t.Context(), p.archive, to, []string{"a"}, archive.Options{}))
	p.archive = to
	p.wantSound(1)
}

func TestAnUnreadableFolderOfPacksCostsOnlyItsFiles(t *testing.T) {
	p := newPlace(t)
	put(p.in("first"), []byte("first"))
	p.add("a")
	folder := p.find("archive/packs/*")
	put(p.in("second"), []byte("second"))
	p.add("b")
	check(os.RemoveAll(folder))
	put(folder, nil)
	lost, _, _ := p.verify()
	same(t, []string{"a:first", "b:first"}, lost)
	target, err := p.restore("b", archive.RestoreOptions{})
	same(t, true, errors.Is(err, archive.ErrDamaged))
	same(t, "second", string(must(os.ReadFile(filepath.Join(target, "second")))))
}

func TestADamagedResultIsNeitherCopiedNorUsed(t *testing.T) {
	p := newPlace(t, "v23-saxpy-match")
	p.add("a")
	p.add("b")
	flip(p.find("archive/campaigns/a/result/divergence.parquet"), 20)
	copied, err := archive.Copy(t.Context(), p.archive, filepath.Join(p.root, "copy"), []string{"a", "b"}, archive.Options{})
	if !errors.Is(err, archive.ErrDamaged) || len(copied) != 1 || copied[0].Name != "b" {
		t.Error(copied, err)
	}
	_, err = p.restore("a", archive.RestoreOptions{Kernels: []string{"*"}})
	wantError(t, err, "restore all of it")

	flip(p.find("archive/campaigns/a/campaign.json"), 60)
	if listed, err := archive.List(p.archive, archive.Observer{}); !errors.Is(err, archive.ErrDamaged) || len(listed) != 1 {
		t.Error(listed, err)
	}
	for _, list := range []string{"files-1.zst", "files-2.zst"} {
		put(p.find("archive/campaigns/b/"+list), nil)
	}
	lost, _, _ := p.verify()
	same(t, []string{"b:."}, lost)
	_, err = p.restore("b", archive.RestoreOptions{})
	wantError(t, err, "both copies")
}

func TestNoDamageToTheChecksumsCostsAFile(t *testing.T) {
	p := newPlace(t)
	put(p.in("data"), []byte("data"))
	p.add("a")
	path := p.find("archive/campaigns/a/SHA256SUMS")
	whole := must(os.ReadFile(path))
	for at := range whole {
		for _, damaged := range [][]byte{whole[:at], slices.Concat(whole[:at], []byte{whole[at] ^ 1}, whole[at+1:])} {
			put(path, damaged)
			if lost, _, err := p.verify(); len(lost) > 0 || !errors.Is(err, archive.ErrDamaged) {
				t.Errorf("at byte %d: %v, %v", at, lost, err)
			}
		}
	}
}

func TestACampaignThatWasDeletedWholeIsMissed(t *testing.T) {
	p := newPlace(t)
	put(p.in("data"), []byte("data"))
	p.add("a")
	check(os.Remove(p.find("archive/catalog/a"))) // as after a kill at the very end
	p.wantSound(1)
	p.add("b")
	backup := filepath.Join(p.root, "backup")
	same(t, 2, len(must(archive.Copy(t.Context(), p.archive, backup, nil, archive.Options{}))))

	check(os.RemoveAll(p.find("archive/campaigns/a")))
	_, _, verifyErr := p.verify()
	wantError(t, verifyErr, "campaigns lost whole: 1; campaigns affected: a")
	listed, listErr := archive.List(p.archive, archive.Observer{})
	copied, copyErr := archive.Copy(t.Context(), p.archive, filepath.Join(p.root, "copy"), nil, archive.Options{})
	_, restoreErr := p.restore("a", archive.RestoreOptions{})
	for _, err := range []error{verifyErr, listErr, copyErr, restoreErr} {
		same(t, true, errors.Is(err, archive.ErrDamaged))
	}
	same(t, [2]int{1, 1}, [2]int{len(listed), len(copied)})

	must(archive.Copy(t.Context(), backup, p.archive, []string{"a"}, archive.Options{}))
	p.wantSound(2)
	check(errors.Join(os.RemoveAll(p.find("archive/campaigns/b")), os.Remove(p.find("archive/catalog/b"))))
	p.wantSound(1)
}
