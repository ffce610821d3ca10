// Package benchmarks times the Go API. run.py times the command, and then runs these on the same workloads.
package benchmarks

import (
	"flag"
	"path/filepath"
	"testing"

	"kernlens/pipeline"
)

var workloads = flag.String("workloads", "", "folder that holds the folders from workloads.py")

func workload(b *testing.B, name string) string {
	if *workloads == "" {
		b.Skip("it needs -workloads")
	}
	return filepath.Join(*workloads, name)
}

// repeat leaves out the first run, which warms the cache.
func repeat(b *testing.B, run func() (*pipeline.Result, error)) {
	once := func() {
		if result, err := run(); err != nil || result.ExitCode != 0 {
			b.Fatal(result, err)
		}
	}
	once()
	for b.Loop() {
		once()
	}
}

func BenchmarkDiffNoise(b *testing.B) {
	record, replay := workload(b, "snapshots/ref.f32"), workload(b, "snapshots/dense.f32")
	repeat(b, func() (*pipeline.Result, error) {
		return pipeline.Diff(b.Context(), record, replay, "f32", pipeline.Options{})
	})
}

func analyze(b *testing.B, path string) {
	options := pipeline.Options{Output: filepath.Join(b.TempDir(), "result")}
	repeat(b, func() (*pipeline.Result, error) { return pipeline.Analyze(b.Context(), []string{path}, options) })
}

func BenchmarkAnalyzeCampaign(b *testing.B) { analyze(b, workload(b, "campaign")) }
func BenchmarkAnalyzeRecords(b *testing.B)  { analyze(b, workload(b, "records")) }
func BenchmarkAnalyzeSmall(b *testing.B)    { analyze(b, "../testdata/record/v23-stencil-fma") }
func BenchmarkAnalyzeChannels(b *testing.B) { analyze(b, workload(b, "channels")) }
func BenchmarkAnalyzeSycl(b *testing.B)     { analyze(b, workload(b, "data.so")) }
