package archive_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"kernlens/pipeline/archive"
)

// fuzzedCampaign is the only campaign of an archive, with one folder, one file and one link.
type fuzzedCampaign struct{ place }

func newFuzzedCampaign(f *testing.F) fuzzedCampaign {
	root := f.TempDir()
	p := place{root: root, captures: filepath.Join(root, "captures"), archive: filepath.Join(root, "archive")}
	put(p.in("folder/data"), []byte("data"))
	check(os.Symlink("folder/data", p.in("link")))
	must(archive.Add(f.Context(), p.archive, p.captures, "a", archive.AddOptions{}))
	return fuzzedCampaign{p}
}

func (c fuzzedCampaign) own(name string) string { return filepath.Join(c.archive, "campaigns/a", name) }

// replace also mends the checksums, which would keep the contents from being parsed.
func (c fuzzedCampaign) replace(contents []byte, names ...string) {
	for _, name := range names {
		put(c.own(name), contents)
	}
	var sums []byte
	for _, name := range []string{"campaign.json", "files-1.zst", "files-2.zst"} {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(must(os.ReadFile(c.own(name)))), name)
	}
	put(c.own("SHA256SUMS"), sums)
}

// wantNoWrongFiles lets a restore fail, but only if verify does, and never give anything but the captures.
func (c fuzzedCampaign) wantNoWrongFiles(t *testing.T) {
	c.t = t
	_, _, verifyErr := c.verify()
	if _, err := archive.List(c.archive, archive.Observer{}); err != nil && verifyErr == nil {
		t.Errorf("verify passes, and list gives %v", err)
	}
	if target, err := c.restore("a", archive.RestoreOptions{}); err == nil {
		same(t, describe(c.captures), describe(target))
	} else if verifyErr == nil {
		t.Errorf("verify passes, and restore gives %v", err)
	}
}

func FuzzACampaignsRecord(f *testing.F) {
	c := newFuzzedCampaign(f)
	f.Add(must(os.ReadFile(c.own("campaign.json"))))
	for _, seed := range []string{`null`, `{"version":2}`, `{"version":1,"packs":["a"]}`, `{"version":1,"verdicts":{},"labels":null}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		c.replace(record, "campaign.json")
		c.wantNoWrongFiles(t)
	})
}

func FuzzACampaignsChecksums(f *testing.F) {
	c := newFuzzedCampaign(f)
	f.Add(must(os.ReadFile(c.own("SHA256SUMS"))))
	f.Fuzz(func(t *testing.T, sums []byte) {
		put(c.own("SHA256SUMS"), sums)
		c.wantNoWrongFiles(t)
	})
}

func FuzzTheMarker(f *testing.F) {
	c := newFuzzedCampaign(f)
	marker := filepath.Join(c.archive, "kernlens-archive.json")
	f.Add(must(os.ReadFile(marker)))
	f.Fuzz(func(t *testing.T, text []byte) {
		put(marker, text)
		c.wantNoWrongFiles(t)
	})
}

func FuzzVerifyAndRestoreAgreeOnAListOfFiles(f *testing.F) {
	c := newFuzzedCampaign(f)
	list := must(must(zstd.NewReader(nil)).DecodeAll(must(os.ReadFile(c.own("files-1.zst"))), nil))
	f.Add(list)
	f.Add([]byte("d 755 0 0 1 0 .\nf 644 0 0 1 0 absent/orphan\n"))
	encoder := must(zstd.NewWriter(nil))
	f.Fuzz(func(t *testing.T, list []byte) {
		c.t = t
		c.replace(encoder.EncodeAll(list, nil), "files-1.zst", "files-2.zst")
		lost, _, _ := c.verify()
		// The folders of a fuzzed list may have modes that bar their removal.
		target, err := c.restore("a", archive.RestoreOptions{})
		check(filepath.WalkDir(filepath.Dir(target), func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return err
		}))
		if errors.Is(err, archive.ErrDamaged) && len(lost) == 0 || err == nil && len(lost) > 0 {
			t.Errorf("verify misses %v, and restore gives %v", lost, err)
		}
	})
}
