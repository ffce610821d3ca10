package benchmarks

import (
	"path/filepath"
	"testing"

	"kernlens/configs"
	"kernlens/pipeline"
)

func BenchmarkPlanRecords(b *testing.B) {
	paths := []string{workload(b, "records")}
	for b.Loop() {
		if _, err := pipeline.PlanShards(b.Context(), paths, 100, configs.Settings{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkMergeRecords(b *testing.B) {
	shards, options := []string{workload(b, "records.shards")}, pipeline.Options{Output: filepath.Join(b.TempDir(), "result")}
	repeat(b, func() (*pipeline.Result, error) { return pipeline.Merge(b.Context(), shards, options) })
}
