package pipeline_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/pipeline"
)

// nightKernel is a recorded kernel that a test makes up.
type nightKernel struct {
	// name is the end of its symbol, such as main_l16.
	folder, name  string
	teams, device int
	ns            int
	// replay is "wrong", "short", "none", or empty for one that matches.
	replay      string
	repetitions []int
}

// nights makes the result folders of a test, each from a fresh build on a later day.
type nights struct {
	t     *testing.T
	root  string
	count int
}

func newNights(t *testing.T) *nights { return &nights{t: t, root: t.TempDir()} }

// of analyses some captures.
func (n *nights) of(paths ...string) string {
	n.t.Helper()
	n.count++
	name := fmt.Sprint("night", n.count)
	settings := configs.Settings{Run: name, Date: fmt.Sprintf("%d-03-14", 2000+n.count), Labels: []string{"machine=one", "night=" + name}}
	_, err := pipeline.Analyze(n.t.Context(), paths, pipeline.Options{Settings: settings, Output: filepath.Join(n.root, name)})
	check(n.t, err)
	return filepath.Join(n.root, name)
}

// ofFiles analyses a folder of files, given as a name, its text, the next name and so on.
func (n *nights) ofFiles(namesAndTexts ...string) string {
	n.t.Helper()
	folder := capture{n.t, n.t.TempDir()}
	for file := range slices.Chunk(namesAndTexts, 2) {
		folder.write(file[0], []byte(file[1]))
	}
	return n.of(folder.path)
}

func (n *nights) ofKernels(kernels ...nightKernel) string {
	n.t.Helper()
	return n.of(n.record(kernels...).path)
}

// record writes what LLVM 23 would. Symbols and file names change with each night, as they do with each build.
func (n *nights) record(kernels ...nightKernel) capture {
	n.t.Helper()
	root, reports, logs := capture{n.t, n.t.TempDir()}, map[string]string{}, map[string]string{}
	for i, k := range kernels {
		check(n.t, os.MkdirAll(filepath.Join(root.path, k.folder), 0o777))
		stem, symbol := fmt.Sprintf("%d%03d_9883226215827474840", n.count+1, i), fmt.Sprintf("__omp_offloading_fe00_%x_%s", 0xa000+n.count, k.name)
		files := map[string]string{
			".json": fmt.Sprintf(`{"ArgOffsets":[],"ArgPtrs":[],"DeviceId":%d,"LoopTripCount":0,"Name":%q,"NumArgs":0,"NumTeams":%d,"NumThreads":1,`+
				`"SharedMemorySize":0,"TeamsLimits":[0,0],"ThreadsLimits":[1,1],"VAllocAddr":4096,"VAllocSize":4096}`, k.device, symbol, cmp.Or(k.teams, 1)),
			".globals": "\x00\x00\x00\x00", ".record_input": "before the call.", ".record_output": "after the call..",
			".replay_output": map[string]string{"": "after the call..", "wrong": "after a bad call", "short": "after"}[k.replay],
		}
		for suffix, text := range files {
			if text != "" {
				root.write(filepath.Join(k.folder, stem+suffix), []byte(text))
			}
		}
		if k.ns > 0 {
			reports[k.folder] += fmt.Sprintf("%s.json, %s, %d, 1\n", stem, symbol, k.ns)
		}
		if len(k.repetitions) > 0 {
			logs[k.folder] += fmt.Sprintf("$ llvm-omp-kernel-replay --verify ./%s.json\n", stem)
			for i, ns := range k.repetitions {
				logs[k.folder] += fmt.Sprintf("[llvm-omp-kernel-replay] Replay time (%d): %d ns\n", i+1, ns)
			}
			logs[k.folder] += "[llvm-omp-kernel-replay] Replay done, device memory verified\n"
		}
	}
	for folder, lines := range reports {
		root.write(filepath.Join(folder, "report.txt"), fmt.Appendf(nil, "=== Kernel Record Report ===\nDirectory: /captures\nTotal Instances: %d\n"+
			"JSON Filename, Kernel Name, Time (ns), Occurrences:\n%s=== End Kernel Record Report ===\n", strings.Count(lines, "\n"), lines))
	}
	for folder, log := range logs {
		root.write(filepath.Join(folder, "replay.log"), []byte(log))
	}
	return root
}

// timed makes a night of one kernel for each time.
func (n *nights) timed(times ...int) (folders []string) {
	n.t.Helper()
	for _, ns := range times {
		folders = append(folders, n.ofKernels(nightKernel{name: "main_l16", ns: ns}))
	}
	return folders
}

// studied is a comparison or a history with its tables.
type studied struct {
	*pipeline.Changes
	t *testing.T
	// tables serves only [rows].
	tables *outcome
}

func (n *nights) study(settings configs.Settings, run func(pipeline.Options) (*pipeline.Changes, error)) *studied {
	n.t.Helper()
	s := &studied{t: n.t, tables: new(outcome)}
	var err error
	s.Changes, err = run(pipeline.Options{Settings: settings, OnBatch: func(_ string, batch arrow.Record) error {
		s.tables.records = append(s.tables.records, batch)
		return nil
	}})
	check(n.t, err)
	return s
}

func (n *nights) compareWith(settings configs.Settings, base, next []string) *studied {
	n.t.Helper()
	return n.study(settings, func(o pipeline.Options) (*pipeline.Changes, error) {
		return pipeline.Compare(n.t.Context(), base, next, o)
	})
}

// compare takes the first half of the folders for the base.
func (n *nights) compare(folders ...string) *studied {
	n.t.Helper()
	return n.compareWith(configs.Settings{}, folders[:len(folders)/2], folders[len(folders)/2:])
}

func (n *nights) history() *studied {
	n.t.Helper()
	return n.study(configs.Settings{}, func(o pipeline.Options) (*pipeline.Changes, error) { return pipeline.History(n.t.Context(), n.root, o) })
}

func (s *studied) report() string {
	var text strings.Builder
	check(s.t, s.WriteReport(&text))
	return text.String()
}

func (s *studied) exits(code int64, saying ...string) *studied {
	s.t.Helper()
	if s.ExitCode != code {
		s.t.Errorf("exit code %d, want %d:\n%s", s.ExitCode, code, s.report())
	}
	contains(s.t, s.report(), saying...)
	return s
}

// shows checks every row of a metric, each written as "folder/key (variant) base>new verdict".
func (s *studied) shows(metric string, want ...string) *studied {
	s.t.Helper()
	var got []string
	for _, row := range rows(s.tables, schema.Changes) {
		if row.Metric != metric {
			continue
		}
		name := strings.TrimPrefix(row.Folder+"/"+row.KernelKey, "./")
		if row.Variant != "" {
			name = strings.TrimSpace(name + " (" + row.Variant + ")")
		}
		got = append(got, fmt.Sprintf("%s %s>%s %s", name, cmp.Or(row.BaseText, shown(row.Base)), cmp.Or(row.NewText, shown(row.New)), row.Verdict))
	}
	slices.Sort(got)
	equal(s.t, metric, got, slices.Sorted(slices.Values(want)))
	return s
}

func (s *studied) change(metric string) schema.Change {
	s.t.Helper()
	return only(s.t, rows(s.tables, schema.Changes), func(c schema.Change) bool { return c.Metric == metric })
}
