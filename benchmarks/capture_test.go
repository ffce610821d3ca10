package benchmarks

import (
	"os/exec"
	"testing"
	"time"

	"kernlens/pipeline/capture"
)

// BenchmarkCapture runs a thousand kernels of a millisecond, with three copies of 64 KiB each, alone and captured by turns.
func BenchmarkCapture(b *testing.B) {
	command := []string{workload(b, "overhead"), "1000", "1000", "65536"}
	captured := func() {
		if status, err := capture.Run(b.Context(), command, capture.Options{Dir: b.TempDir()}); err != nil || status != 0 {
			b.Fatal(status, err)
		}
	}
	captured() // builds the library
	var alone time.Duration
	for b.Loop() {
		captured()
		b.StopTimer()
		start := time.Now()
		if err := exec.CommandContext(b.Context(), command[0], command[1:]...).Run(); err != nil {
			b.Fatal(err)
		}
		alone += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(100*(b.Elapsed().Seconds()/alone.Seconds()-1), "%-slower")
}
