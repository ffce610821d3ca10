package archive_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"kernlens/configs"
	"kernlens/pipeline"
	"kernlens/pipeline/archive"
)

func TestEverythingComesBackAsItWas(t *testing.T) {
	p := newPlace(t, "v23-histogram-bug", "v23-dot-teams", "v18-histogram-padded")
	put(p.in("odd/a b\n%41\\\"é"), []byte("text"))
	_ = os.WriteFile(p.in("odd/caf\xe9"), []byte("Latin-1"), 0o666) // not every file system allows it
	put(p.in("odd/empty"), nil)
	put(p.in("odd/holes"), make([]byte, 1<<20))
	put(p.in("odd/long"), append(make([]byte, 600_000), noise(1, 600_001)...))
	check(os.MkdirAll(p.in("void/deeper"), 0o777))
	for link, target := range map[string]string{"odd/up": "..", "odd/dangling": "no where", "odd/near": "empty"} {
		check(os.Symlink(target, p.in(link)))
	}
	for name, mode := range map[string]fs.FileMode{"odd/long": 0o400, "odd/empty": 0o755 | fs.ModeSetuid, "void/deeper": 0o555, "void": 0o770 | fs.ModeSticky} {
		check(os.Chmod(p.in(name), mode))
	}
	check(os.Chtimes(p.in("odd/long"), time.Time{}, time.Unix(-86400, 123456789)))

	c := must(p.tryAdd("night 1", archive.AddOptions{Settings: configs.Settings{Labels: []string{"cc=clang"}, Date: "2026-03-14"}}))
	p.wantWhole("night 1")
	p.wantSound(1)
	direct := must(pipeline.Analyze(t.Context(), []string{p.captures}, pipeline.Options{Settings: configs.Settings{Run: "night 1", Labels: []string{"cc=clang"}}}))
	same(t, [3]int64{1, direct.Diverged, direct.Identical}, [3]int64{c.Verdicts.ExitCode, c.Verdicts.Diverged, c.Verdicts.Identical})
	same(t, "2026-03-14 clang", c.Date.Format(time.DateOnly)+" "+c.Labels["cc"])
	same(t, []archive.Campaign{c}, must(archive.List(p.archive, archive.Observer{})))
	var want, got strings.Builder
	check(direct.WriteReport(&want))
	check(must(pipeline.Open(filepath.Join(p.archive, "campaigns/night 1/result"))).WriteReport(t.Context(), &got, false))
	same(t, want.String(), got.String())
}

func TestRepeatsAndReplaysTakeLittleSpace(t *testing.T) {
	const size = 1 << 20
	p := newPlace(t)
	output := noise(1, size)
	replay := bytes.Clone(output)
	for i := 0; i < size; i += 64 {
		replay[i] ^= 1
	}
	for name, data := range map[string][]byte{
		"a/1_2.record_input": output, "a/1_2.record_output": output, "a/1_2.replay_output": replay, "a/1_3.replay_output": append([]byte{0}, replay[1:]...),
		"b/k.original.output": output, "b/k.replay.output": append(noise(2, 4096), replay...),
	} {
		put(p.in(name), data)
	}
	p.add("first")
	p.add("second")
	packs := must(filepath.Glob(filepath.Join(p.archive, "packs/*/*")))
	if stored := must(os.Stat(packs[0])).Size(); len(packs) != 1 || stored > size+size/20 {
		t.Errorf("%d packs, the first of %d bytes", len(packs), stored)
	}
	p.wantWhole("second")
}

func TestAFolderWithNothingToAnalyseIsStored(t *testing.T) {
	p := newPlace(t)
	_, err := p.tryAdd("empty", archive.AddOptions{})
	wantError(t, err, "is empty")
	check(os.Mkdir(p.in("void"), 0o777))
	p.add("empty")
	p.wantWhole("empty")
	put(p.in("notes"), []byte("hello"))
	check(syscall.Mkfifo(p.in("pipe"), 0o666))
	notes := ""
	c := must(p.tryAdd("notes", archive.AddOptions{Observer: archive.Observer{OnNote: func(note string) { notes += note }}}))
	if c.Verdicts != nil || c.Files != 1 || !strings.Contains(notes, "pipe is a pipe") || !strings.Contains(notes, "without a result") {
		t.Errorf("%+v, %s", c, notes)
	}
	p.wantSound(2)
}

func TestWhatAddRefuses(t *testing.T) {
	p := newPlace(t)
	put(p.in("data"), nil)
	for _, name := range []string{"", ".", "..", "../x", "a/b", ".hidden", "a\nb", "\xff", strings.Repeat("x", 201)} {
		_, err := p.tryAdd(name, archive.AddOptions{})
		wantError(t, err, "cannot name a campaign")
	}
	p.add("a")
	if _, err := p.tryAdd("a", archive.AddOptions{}); !errors.Is(err, archive.ErrNameInUse) {
		t.Error(err)
	}
	check(os.Symlink("captures", filepath.Join(p.root, "link")))
	put(filepath.Join(p.root, "other/file"), nil)
	put(filepath.Join(p.root, "later/kernlens-archive.json"), []byte(`{"format": "kernlens-archive", "version": 2}`))
	for path, text := range map[string]string{
		"captures/new/archive": "inside", "link/archive": "inside", ".": "inside", "other": "not an archive", "later": "archive format 2",
	} {
		_, err := archive.Add(t.Context(), filepath.Join(p.root, path), p.captures, "b", archive.AddOptions{})
		wantError(t, err, text)
	}
	p.wantWhole("a")
}

func TestAFileTooLargeToListIsRefused(t *testing.T) {
	p := newPlace(t)
	put(p.in("huge"), nil)
	if err := os.Truncate(p.in("huge"), 3<<40+1); err != nil {
		t.Skip(err)
	}
	_, err := p.tryAdd("a", archive.AddOptions{})
	wantError(t, err, "huge: it is over 3 TiB")
}

func TestAFileThatChangesFailsTheAdd(t *testing.T) {
	for name, change := range map[string]func(p place){
		"rewritten with its old time": func(p place) {
			before := must(os.Stat(p.in("data")))
			flip(p.in("data"), 0)
			check(os.Chtimes(p.in("data"), time.Time{}, before.ModTime()))
		},
		"cut":     func(p place) { check(os.Truncate(p.in("data"), 10)) },
		"removed": func(p place) { check(os.Remove(p.in("data"))) },
		"joined":  func(p place) { put(p.in("later"), nil) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			put(p.in("data"), noise(1, 1<<20))
			put(p.in("a bystander"), nil)
			once := sync.OnceFunc(func() { change(p) })
			_, err := p.tryAdd("a", archive.AddOptions{Observer: archive.Observer{OnProgress: func(int64) { once() }}})
			if left := must(filepath.Glob(filepath.Join(p.archive, "*/*"))); !errors.Is(err, archive.ErrChanged) || len(left) > 0 {
				t.Errorf("%v; left: %v", err, left)
			}
			p.add("a")
			p.wantWhole("a")
		})
	}
}

func TestOfTwoAddsWithOneNameTheLaterFails(t *testing.T) {
	p := newPlace(t)
	put(p.in("data"), noise(1, 1000))
	overtake := sync.OnceFunc(func() { p.add("a") })
	if _, err := p.tryAdd("a", archive.AddOptions{Observer: archive.Observer{OnProgress: func(int64) { overtake() }}}); !errors.Is(err, archive.ErrNameInUse) {
		t.Error(err)
	}
	p.wantWhole("a")
	p.wantSound(1)
}

func TestAGivenResultMustBeOfTheFolder(t *testing.T) {
	p := newPlace(t, "v23-stencil-fma")
	result := func(path string) archive.AddOptions {
		options := pipeline.Options{Output: filepath.Join(t.TempDir(), "result"), Settings: configs.Settings{RTol: new(0.0), Labels: []string{"a=b"}}}
		must(pipeline.Analyze(t.Context(), []string{path}, options))
		return archive.AddOptions{Result: options.Output}
	}
	for name, given := range map[string]archive.AddOptions{"whole": result(p.captures), "part": result(p.in("v23-stencil-fma"))} {
		c := must(p.tryAdd(name, given))
		same(t, []int64{1}, []int64{c.Verdicts.Diverged})
		same(t, map[string]string{"a": "b"}, c.Labels)
		same(t, must(os.ReadFile(filepath.Join(given.Result, "runs.parquet"))), must(os.ReadFile(p.find("archive/campaigns/"+name+"/result/runs.parquet"))))
		must(os.Stat(filepath.Join(must(p.restore(name, archive.RestoreOptions{Kernels: []string{"smooth"}})), "v23-stencil-fma/info.log")))
	}
	_, err := p.tryAdd("other", result(filepath.Join(samples, "v23-saxpy-match")))
	wantError(t, err, "which is not there")
	stale := result(p.captures)
	later := p.in("v23-stencil-fma/1_2.replay_output")
	put(later, nil)
	check(os.Chtimes(later, time.Time{}, time.Now().Add(time.Second)))
	_, err = p.tryAdd("early", stale)
	wantError(t, err, "1_2.replay_output is newer")
	check(os.Remove(later))
	check(os.Chtimes(p.find("captures/*/*.replay_output"), time.Time{}, time.Now().Add(time.Second)))
	_, err = p.tryAdd("stale", stale)
	wantError(t, err, "has changed since")
	flip(filepath.Join(stale.Result, "launches.parquet"), 9)
	_, err = p.tryAdd("damaged", stale)
	wantError(t, err, "launches.parquet is damaged")
	p.wantSound(2)
}

func TestAResultOfAnotherNightIsRefused(t *testing.T) {
	p := newPlace(t, "v23-saxpy-match")
	original, notes := filepath.Join(p.root, "original"), ""
	check(os.CopyFS(original, os.DirFS(p.captures)))
	given := archive.AddOptions{Result: filepath.Join(p.root, "result"), Observer: archive.Observer{OnNote: func(note string) { notes += note }}}
	must(pipeline.Analyze(t.Context(), []string{original}, pipeline.Options{Output: given.Result}))
	must(p.tryAdd("copy", given))
	same(t, "", notes)

	flip(p.find("captures/*/*.replay_output"), 100)
	_, err := p.tryAdd("other night", given)
	wantError(t, err, ".replay_output differs")
	check(os.RemoveAll(original))
	must(p.tryAdd("unknowable", given))
	same(t, true, strings.Contains(notes, "by name alone"))
}
