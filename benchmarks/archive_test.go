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

func eachArchivedWorkload(b *testing.B, run func(b *testing.B, captures string)) {
	for _, name := range []string{"campaign", "records"} {
		b.Run(name, func(b *testing.B) { run(b, workload(b, name)) })
	}
}

func BenchmarkArchiveAdd(b *testing.B) {
	eachArchivedWorkload(b, func(b *testing.B, captures string) {
		intoFreshFolder(b, func(folder string) error {
			_, err := archive.Add(b.Context(), folder, captures, "a", archive.AddOptions{})
			return err
		})
	})
}

func BenchmarkArchiveRestore(b *testing.B) {
	eachArchivedWorkload(b, func(b *testing.B, captures string) {
		store := b.TempDir()
		if _, err := archive.Add(b.Context(), store, captures, "a", archive.AddOptions{}); err != nil {
			b.Fatal(err)
		}
		intoFreshFolder(b, func(folder string) error {
			_, err := archive.Restore(b.Context(), store, "a", folder, archive.RestoreOptions{})
			return err
		})
	})
}
