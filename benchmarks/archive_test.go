package benchmarks

import (
	"os"
	"path/filepath"
	"testing"

	"kernlens/pipeline/archive"
)

// intoFreshFolder times work that fills a folder, and not the folder's removal.
func intoFreshFolder(b *testing.B, work func(folder string) error) {
	folder := filepath.Join(b.TempDir(), "fresh")
	for b.Loop() {
		if err := work(folder); err != nil {
			b.Fatal(err)
		}
		b.StopTimer()
		os.RemoveAll(folder)
		b.StartTimer()
	}
}

func BenchmarkArchiveAdd(b *testing.B) {
	campaign := workload(b, "campaign")
	intoFreshFolder(b, func(folder string) error {
		_, err := archive.Add(b.Context(), folder, campaign, "a", archive.AddOptions{})
		return err
	})
}

func BenchmarkArchiveRestore(b *testing.B) {
	store := b.TempDir()
	if _, err := archive.Add(b.Context(), store, workload(b, "campaign"), "a", archive.AddOptions{}); err != nil {
		b.Fatal(err)
	}
	intoFreshFolder(b, func(folder string) error {
		_, err := archive.Restore(b.Context(), store, "a", folder, archive.RestoreOptions{})
		return err
	})
}
