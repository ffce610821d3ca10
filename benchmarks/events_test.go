package benchmarks

import (
	"io"
	"testing"

	"kernlens/configs"
	"kernlens/pipeline"
)

func BenchmarkAnalyzeEvents(b *testing.B) { analyze(b, workload(b, "events")) }

func BenchmarkExportTrace(b *testing.B) {
	path := workload(b, "events")
	for b.Loop() {
		if err := pipeline.ExportTrace(b.Context(), io.Discard, path, "", configs.Settings{}); err != nil {
			b.Fatal(err)
		}
	}
}
