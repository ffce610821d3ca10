package archive_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"kernlens/configs"
	"kernlens/pipeline"
	"kernlens/pipeline/archive"
)

func analyse(t *testing.T, folder string, settings configs.Settings) pipeline.Summary {
	return must(pipeline.Analyze(t.Context(), []string{folder}, pipeline.Options{Settings: settings})).Summary
}

func TestChosenKernelsKeepTheirVerdicts(t *testing.T) {
	p := newPlace(t, "v23-stencil-fma", "v23-pipeline", "v23-dot-teams", "v23-saxpy-match")
	check(os.Chtimes(p.find("captures/v23-saxpy-match/*.replay_output"), time.Time{}, time.Now().Add(-time.Hour)))
	image := p.find("captures/v23-stencil-fma/*.image")
	check(os.Mkdir(p.in("images"), 0o777))
	check(os.Rename(image, p.in("images/one")))
	check(os.Symlink("../images/one", image))
	must(p.tryAdd("a", archive.AddOptions{Settings: configs.Settings{Rules: []configs.Rule{{Kernel: "smooth", RTol: new(0.0)}}}}))

	// Each is kernels, identical, within tolerance, diverged, not comparable and failed files.
	for _, c := range []struct {
		options archive.RestoreOptions
		want    [6]int64
	}{
		{archive.RestoreOptions{Kernels: []string{"smooth"}}, [6]int64{1, 0, 0, 1, 0, 0}},
		{archive.RestoreOptions{Kernels: []string{"*::scale<*", "*shift"}}, [6]int64{3, 3, 0, 0, 0, 0}},
		{archive.RestoreOptions{Kernels: []string{"main"}, Folders: []string{"*saxpy*"}}, [6]int64{1, 0, 0, 0, 1, 0}},
	} {
		target := must(p.restore("a", c.options))
		s := analyse(t, target, must(configs.Load(filepath.Join(target, archive.SettingsName))))
		same(t, c.want, [6]int64{s.Kernels, s.Identical, s.WithinTolerance, s.Diverged, s.NotComparable, s.FilesFailed})
	}
	same(t, 1, analyse(t, must(p.restore("a", archive.RestoreOptions{Kernels: []string{"smooth"}})), configs.Settings{}).WithinTolerance)

	target := must(p.restore("a", archive.RestoreOptions{Folders: []string{"*dot*"}}))
	want, got := describe(p.in("v23-dot-teams")), describe(filepath.Join(target, "v23-dot-teams"))
	delete(want, "expected.json")
	delete(want, "program.stdout")
	same(t, want, got)
	_, err := p.restore("a", archive.RestoreOptions{Kernels: []string{"nothing"}})
	wantError(t, err, "no kernel")
}

func TestAChosenFolderKeepsItsBrokenRecordingsAndSubfolders(t *testing.T) {
	p := newPlace(t, "v23-stencil-fma", "v23-saxpy-match", "v23-dot-teams")
	check(os.Rename(p.in("v23-saxpy-match"), p.in("v23-stencil-fma/below")))
	put(p.in("v23-stencil-fma/lone.record_output"), []byte("no descriptor"))
	p.add("a")
	s := analyse(t, must(p.restore("a", archive.RestoreOptions{Folders: []string{"./v23-stencil-fma/"}})), configs.Settings{})
	same(t, [3]int64{1, 1, 1}, [3]int64{s.Identical, s.WithinTolerance, s.FilesFailed})
}

func TestWhatTheAnalysisReadThroughLinksIsKept(t *testing.T) {
	p := newPlace(t, "v23-stencil-fma", "v23-histogram-bug")
	elsewhere := filepath.Join(p.root, "elsewhere")
	check(os.Rename(p.in("v23-histogram-bug"), elsewhere))
	check(os.Symlink("../elsewhere", p.in("histogram")))
	replay := p.find("captures/v23-stencil-fma/*.replay_output")
	check(os.Rename(replay, filepath.Join(elsewhere, "output")))
	check(os.Symlink(filepath.Join(elsewhere, "output"), replay))
	put(filepath.Join(elsewhere, "private"), []byte("not a capture"))
	p.add("a")
	check(os.RemoveAll(elsewhere))
	p.wantWhole("a")
	target := must(p.restore("a", archive.RestoreOptions{FollowLinks: true}))
	s := analyse(t, target, configs.Settings{})
	same(t, [3]int64{1, 1, 0}, [3]int64{s.Diverged, s.WithinTolerance, s.FilesFailed})
	same(t, "", describe(target)["histogram/private"])
	same(t, 1, analyse(t, must(p.restore("a", archive.RestoreOptions{Folders: []string{"histogram"}})), configs.Settings{}).Diverged)
}

func TestRestoreLeavesExistingFilesAlone(t *testing.T) {
	p := newPlace(t)
	put(p.in("data"), []byte("old"))
	p.add("a")
	put(p.in("data"), []byte("new"))
	before := describe(p.root)
	for target, text := range map[string]string{p.captures: "not empty", p.in("data"): "not a directory", filepath.Join(p.archive, "x"): "inside the archive"} {
		_, err := archive.Restore(t.Context(), p.archive, "a", target, archive.RestoreOptions{})
		wantError(t, err, text)
	}
	same(t, before, describe(p.root))
}

func TestNoListOfFilesLeadsOutOfTheTarget(t *testing.T) {
	p := newPlace(t)
	put(p.in("victim"), []byte("untouched"))
	p.add("a")
	before, encoder := describe(p.captures), must(zstd.NewWriter(nil))
	line := func(kind, rest string) string { return kind + " 777 0 0 1 0 " + rest + "\n" }
	link := line("l", "link "+p.captures)
	for _, lines := range []string{
		line("f", p.in("new")), line("f", "../new"), line("f", "%2E%2E/new"), line("o", "../new"),
		link + line("f", "link/new"), link + line("d", "link/new"), link + line("l", "link/new x"),
		link + line("d", "link"), line("d", "link") + link + line("f", "link/new"), line("l", "link "+p.in("victim")) + line("f", "link"),
	} {
		list := encoder.EncodeAll([]byte(line("d", ".")+lines), nil)
		put(p.find("archive/campaigns/a/files-1.zst"), list)
		put(p.find("archive/campaigns/a/SHA256SUMS"), fmt.Appendf(nil, "%x  files-1.zst\n", sha256.Sum256(list)))
		for _, follow := range []bool{false, true} {
			target, err := p.restore("a", archive.RestoreOptions{FollowLinks: follow})
			if left, _ := os.ReadDir(filepath.Dir(target)); err == nil || len(left) > 0 {
				t.Errorf("%q gave %v, and left %v", lines, err, left)
			}
			same(t, before, describe(p.captures))
		}
	}
}

func TestCopyTakesOnlyWhatIsNeeded(t *testing.T) {
	p := newPlace(t, "v23-stencil-fma")
	put(p.in("large"), noise(1, 1<<20))
	p.add("old")
	check(os.Remove(p.in("large")))
	want := p.add("new")
	to := filepath.Join(p.root, "tape")
	got := must(archive.Copy(t.Context(), p.archive, to, []string{"new"}, archive.Options{}))[0]
	want.StoredBytes = got.StoredBytes
	same(t, want, got)
	_, err := archive.Copy(t.Context(), p.archive, to, []string{"old", "new"}, archive.Options{})
	wantError(t, err, "in use")
	check(os.RemoveAll(p.archive))
	p.archive = to
	p.wantWhole("new")
	p.wantSound(1)
	// The three snapshots have 50,976 bytes each.
	if size := must(os.Stat(p.find("tape/packs/*/*"))).Size(); size > 2*50_976 {
		t.Errorf("the pack has %d bytes", size)
	}
}

func TestAnArchiveOfFormat1Opens(t *testing.T) {
	p := newPlace(t)
	p.archive = "../../testdata/archive-v1"
	p.wantSound(2)
	campaigns := must(archive.List(p.archive, archive.Observer{}))
	same(t, &archive.Verdicts{ExitCode: 1, Identical: 5, WithinTolerance: 1, Diverged: 1}, campaigns[0].Verdicts)
	must(archive.Copy(t.Context(), p.archive, filepath.Join(p.root, "copy"), []string{"demo", "odd"}, archive.Options{}))

	target := must(p.restore("demo", archive.RestoreOptions{FollowLinks: true}))
	files := must(filepath.Glob(filepath.Join(target, "*/*")))
	same(t, 51, len(files))
	origins := map[string]string{"histogram": "v23-histogram-bug", "pipeline": "v23-pipeline", "stencil": "v23-stencil-fma"}
	for _, file := range files {
		same(t, must(os.ReadFile(filepath.Join(samples, origins[filepath.Base(filepath.Dir(file))], filepath.Base(file)))), must(os.ReadFile(file)))
	}
	same(t, 1, analyse(t, must(p.restore("demo", archive.RestoreOptions{Kernels: []string{"smooth"}})), configs.Settings{}).WithinTolerance)

	target = must(p.restore("odd", archive.RestoreOptions{}))
	odd := describe(target)
	same(t, []string{".", "a b%é", "empty", "link", "void", "zeros"}, slices.Sorted(maps.Keys(odd)))
	same(t, "Lrwxrwxrwx 1700000000123456789 a b%é", strings.Replace(odd["link"], "Lrwxr-xr-x", "Lrwxrwxrwx", 1))
	same(t, "drwxr-x--- 1700000000123456789 ", odd["void"])
	same(t, make([]byte, 600_000), must(os.ReadFile(filepath.Join(target, "zeros"))))
}
