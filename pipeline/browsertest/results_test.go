package browsertest_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"kernlens/configs"
	"kernlens/pipeline"
	"kernlens/writers/htmlreport"
)

const testdata = "../../testdata"

// page renders a result folder.
func page(t *testing.T, result string) string {
	t.Helper()
	stored, err := pipeline.Open(result)
	check(t, err)
	var out strings.Builder
	check(t, stored.WriteHTML(t.Context(), &out))
	if out.Len() >= htmlreport.MaxBytes {
		t.Errorf("the page has %d bytes", out.Len())
	}
	return out.String()
}

func analyze(t *testing.T, settings configs.Settings, captures string) string {
	t.Helper()
	result := filepath.Join(t.TempDir(), "result")
	_, err := pipeline.Analyze(t.Context(), []string{captures}, pipeline.Options{Settings: settings, Output: result})
	check(t, err)
	return result
}

func compare(t *testing.T, base, next []string) string {
	t.Helper()
	result := filepath.Join(t.TempDir(), "result")
	_, err := pipeline.Compare(t.Context(), base, next, pipeline.Options{Output: result})
	check(t, err)
	return result
}

func history(t *testing.T, results string) string {
	t.Helper()
	result := filepath.Join(t.TempDir(), "result")
	_, err := pipeline.History(t.Context(), results, pipeline.Options{Output: result})
	check(t, err)
	return result
}

// folder is a tree of captures that a test puts together from the samples.
type folder struct {
	t    *testing.T
	path string
}

func newFolder(t *testing.T) folder { return folder{t, t.TempDir()} }

func (f folder) write(name string, content []byte) {
	f.t.Helper()
	check(f.t, os.MkdirAll(filepath.Dir(filepath.Join(f.path, name)), 0o777))
	check(f.t, os.WriteFile(filepath.Join(f.path, name), content, 0o666))
}

func (f folder) read(path string) []byte {
	f.t.Helper()
	content, err := os.ReadFile(path)
	check(f.t, err)
	return content
}

func (f folder) glob(pattern string) []string {
	f.t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		f.t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

// add copies the samples that match into a subfolder, after replacing each old text with the new one that follows it.
func (f folder) add(subfolder, samples string, oldNew ...string) {
	f.t.Helper()
	for _, path := range f.glob(filepath.Join(testdata, samples)) {
		f.write(filepath.Join(subfolder, filepath.Base(path)), []byte(strings.NewReplacer(oldNew...).Replace(string(f.read(path)))))
	}
}

const gemm = "../pipeline/demo/campaign/gemm/*.txt"

var recordedTime = regexp.MustCompile(`(\w+), (\d+), `)

// nights analyses a campaign for 24 nights of March 2026, whose recorded times have 2% of noise. The compiler
// changes on the 13th, from when main:37 takes 30% longer, the histogram diverges, the loop's model is slower
// and the solver moves more data. The folder all holds each result.
func nights(t *testing.T) (all string, each []string) {
	all = t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	for day := 1; day <= 24; day++ {
		f, compiler := newFolder(t), "22.1"
		f.add("pipeline", "record/v23-pipeline/*")
		f.add("histogram", "record/v23-histogram-bug/*_*")
		f.add("gemm", gemm)
		f.add("limits", "sycl/accessors/*")
		slower := 1.0
		if day < 13 {
			recorded := f.glob(filepath.Join(f.path, "histogram/*.record_output"))[0]
			f.write("histogram/"+strings.TrimSuffix(filepath.Base(recorded), "record_output")+"replay_output", f.read(recorded))
			f.add("loop", "mca/balanced/v22.json")
			f.add("solver", "events/well_mapped/emi.log")
		} else {
			compiler, slower = "23.0", 1.3
			f.add("loop", "mca/store_reload/v22.json")
			f.add("solver", "events/loop_transfers/emi.log")
		}
		f.write("pipeline/report.txt", recordedTime.ReplaceAllFunc(f.read(filepath.Join(f.path, "pipeline/report.txt")), func(match []byte) []byte {
			parts := recordedTime.FindStringSubmatch(string(match))
			ns, err := strconv.ParseFloat(parts[2], 64)
			check(t, err)
			if strings.HasSuffix(parts[1], "main_l37") {
				ns *= slower
			}
			return fmt.Appendf(nil, "%s, %.0f, ", parts[1], ns*(1+0.02*random.NormFloat64()))
		}))
		date := time.Date(2026, time.March, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		each = append(each, filepath.Join(all, date))
		settings := configs.Settings{Run: fmt.Sprint("night-", day), Date: date, Labels: []string{"compiler=" + compiler}}
		check(t, os.Rename(analyze(t, settings, f.path), each[day-1]))
	}
	return all, each
}
