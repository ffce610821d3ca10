package pipeline_test

import (
	"path/filepath"
	"testing"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/pipeline"
)

func failingFindings(o *outcome) (lines []string) {
	for _, f := range rows(o, schema.Priorities) {
		if f.Fails {
			lines = append(lines, f.Subject+": "+f.Message)
		}
	}
	return lines
}

func TestFindingsLeadWithWhatFails(t *testing.T) {
	const campaign = "demo/campaign"
	o := analyze(t, pipeline.Options{}, campaign).says("ACT ON FIRST 1. main:14 in histogram: diverged")
	const overLimit = "BigLive: 2,408 bytes of live arguments, over the limit of 2,048"
	equal(t, "findings", failingFindings(o), []string{"main:14: diverged in 7 of 61 elements of bins", overLimit})

	o = analyze(t, withRules([]configs.Rule{{Kernel: "main:14", KnownFailure: true}}), campaign)
	equal(t, "findings beside a known failure", failingFindings(o), []string{overLimit})
	equal(t, "the known failure", only(t, rows(o, schema.Kernels), func(k schema.Kernel) bool { return k.KnownFailure }).KernelKey, "main:14")
}

func TestOneKindOfFindingIsOneRow(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"a", "b", "c"} {
		copyTo(t, "v23-histogram-bug", filepath.Join(root, name))
	}
	f := only(t, rows(analyze(t, pipeline.Options{}, root), schema.Priorities), func(f schema.Priority) bool { return f.Fails })
	equal(t, "folder", filepath.Dir(f.Source), "a")
	equal(t, "others", f.Others, 2)
}

func TestAFailedFileIsAFinding(t *testing.T) {
	c := syclFiles(t, "limits", "*0.prop")
	for _, name := range []string{"a.prop", "b.prop"} {
		c.write(name, []byte("[SYCL/misc properties]\noptLevel=1|\n"))
	}
	f := only(t, rows(c.analyze().expect(3), schema.Priorities), func(f schema.Priority) bool { return f.Fails })
	equal(t, "the file and the rest", []string{string(f.Kind), f.Subject}, []string{"failed", "a.prop"})
	equal(t, "others", f.Others, 1)
}
