package benchmarks

import (
	"path/filepath"
	"testing"

	"kernlens/pipeline"
)

func BenchmarkCompare(b *testing.B) {
	base, next := []string{workload(b, "base")}, []string{workload(b, "new")}
	options := pipeline.Options{Output: filepath.Join(b.TempDir(), "result")}
	for b.Loop() {
		if changes, err := pipeline.Compare(b.Context(), base, next, options); err != nil || changes.Regressed == 0 {
			b.Fatal(changes, err)
		}
	}
}

func BenchmarkHistory(b *testing.B) {
	year := workload(b, "year")
	for b.Loop() {
		if changes, err := pipeline.History(b.Context(), year, pipeline.Options{}); err != nil || changes.Regressed == 0 {
			b.Fatal(changes, err)
		}
	}
}
