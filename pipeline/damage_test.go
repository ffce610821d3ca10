package pipeline_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/pipeline"
	"kernlens/readers/record"
)

// TestNoCutRecordingPasses cuts each file of each recording at many points. A cut snapshot, descriptor or list of globals
// must show in the exit code. A cut log or image may only cost detail, and never turn a failure into a pass.
func TestNoCutRecordingPasses(t *testing.T) {
	for _, sample := range []string{"v23-histogram-bug", "v23-globals", "v18-stencil-fma"} {
		c := copyOf(t, sample)
		whole := c.analyze()
		for _, path := range c.glob("*") {
			name := filepath.Base(path)
			_, role, _ := record.Classify(name)
			data := c.read(name)
			for n := 0; n < len(strings.TrimSpace(string(data))); n += len(data)/12 + 1 {
				c.write(name, data[:n])
				cut, err := pipeline.Analyze(t.Context(), []string{c.path}, pipeline.Options{})
				if errors.Is(err, pipeline.ErrNothingRecognised) {
					continue
				}
				check(t, err)
				if cut.ExitCode == 0 && (role.IsSnapshot() || role == schema.DescriptorFile || whole.ExitCode != 0) {
					t.Errorf("%s/%s passes when cut to %d of %d bytes", sample, name, n, len(data))
				}
			}
			c.write(name, data)
		}
	}
}

// FuzzRecording replaces one of the files that describe a recording whose replay is wrong. Whatever they say, it is never identical.
func FuzzRecording(f *testing.F) {
	const sample = "v23-histogram-bug"
	patterns := []string{"1*.json", "*.globals", "*.image", "info.log", "report.txt", "replay.log"}
	for i, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(samples, sample, pattern))
		if err != nil || len(paths) != 1 {
			f.Fatal(pattern, paths, err)
		}
		data, err := os.ReadFile(paths[0])
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		c := copyOf(t, sample)
		c.edit(patterns[int(which)%len(patterns)], func([]byte) []byte { return data })
		result, err := pipeline.Analyze(t.Context(), []string{c.path}, pipeline.Options{})
		if err != nil && !errors.Is(err, pipeline.ErrNothingRecognised) || err == nil && result.Identical > 0 {
			t.Errorf("result %+v, error %v", result, err)
		}
	})
}
