package benchmarks

import (
	"context"
	"io"
	"testing"

	"kernlens/pipeline"
)

func BenchmarkReport(b *testing.B) {
	formats := []struct {
		name  string
		write func(*pipeline.Stored, context.Context, io.Writer) error
	}{
		{"markdown", (*pipeline.Stored).WriteMarkdown},
		{"junit", (*pipeline.Stored).WriteJUnit},
		{"json", (*pipeline.Stored).WriteJSON},
		{"html", (*pipeline.Stored).WriteHTML},
	}
	for _, result := range []string{"analysis", "comparison"} {
		stored, err := pipeline.Open(workload(b, result))
		if err != nil {
			b.Fatal(err)
		}
		for _, format := range formats {
			b.Run(result+"/"+format.name, func(b *testing.B) {
				for b.Loop() {
					if err := format.write(stored, b.Context(), io.Discard); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
