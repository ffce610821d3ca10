package pipeline_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go"

	"kernlens/configs"
	"kernlens/internal/manifest"
	"kernlens/internal/schema"
	"kernlens/pipeline"
)

// campaign writes n small kernels, of which every third diverges, and one large noisy one.
func campaign(t *testing.T, n int) string {
	t.Helper()
	c := capture{t, t.TempDir()}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		stem := fmt.Sprintf("app%d/%d", i%3, i)
		check(t, os.MkdirAll(filepath.Join(c.path, filepath.Dir(stem)), 0o777))
		c.write(stem+".json", fmt.Appendf(nil, `{"Name":"__omp_offloading_1_2_solve_l%d","ArgPtrs":[4096],"VAllocAddr":4096,"VAllocSize":1000000000}`, i+1))
		values := make([]float32, 8)
		if i == 0 {
			values = make([]float32, 3<<20)
		}
		c.write(stem+".record_input", arrow.GetBytes(values))
		for j := range values {
			values[j] = float32(random.NormFloat64())
		}
		c.write(stem+".record_output", arrow.GetBytes(values))
		for j := 0; i%3 == 0 && j < len(values); j++ {
			values[j] = math.Float32frombits(math.Float32bits(values[j]) + uint32(1+random.IntN(1000)))
		}
		c.write(stem+".replay_output", arrow.GetBytes(values))
	}
	return c.path
}

func storedReport(t *testing.T, folder string, complete bool) string {
	t.Helper()
	stored, err := pipeline.Open(folder)
	check(t, err)
	var text strings.Builder
	check(t, stored.WriteReport(t.Context(), &text, complete))
	return text.String()
}

func TestResultsDoNotDependOnJobs(t *testing.T) {
	paths := []string{campaign(t, 1500), samples, "demo/campaign/gemm", dumpFile(t, longDump)}
	var first capture
	for _, jobs := range []int{1, 8, 64} {
		result := capture{t, filepath.Join(t.TempDir(), "result")}
		settings := configs.Settings{Jobs: jobs, Rules: []configs.Rule{{Kernel: "solve", Type: "f32"}}}
		o := analyze(t, pipeline.Options{Output: result.path, Settings: settings}, paths...)
		equal(t, "diverged", o.Diverged, 500+1)
		equal(t, "report.txt", string(result.read("report.txt")), o.report())
		equal(t, "report from the tables", storedReport(t, result.path, false), o.report())
		if jobs == 1 {
			first = result
			o.says("Left out: 1,423 comparisons", "Left out: 491 diverged details")
			equal(t, "details in a complete report", strings.Count(storedReport(t, result.path, true), "\nDIVERGED: "), 501)
		}
		for _, info := range schema.Stored() {
			if file := manifest.TableFile(info.Name); info.Name != "runs" && !bytes.Equal(result.read(file), first.read(file)) {
				t.Errorf("%s differs with %d jobs", file, jobs)
			}
		}
	}
}

func TestStoredTablesEqualTheStreamedOnes(t *testing.T) {
	result := capture{t, filepath.Join(t.TempDir(), "new", "result")}
	o := analyze(t, pipeline.Options{Output: result.path, Settings: configs.Settings{Labels: []string{"CC=a=b", "x=1", "x="}}}, samples)
	stored, err := pipeline.Open(result.path)
	check(t, err)
	m, err := manifest.Read(result.path)
	check(t, err)
	equal(t, "labels", m.Labels, map[string]string{"CC": "a=b", "x": ""})
	reread := &outcome{t: t}
	for _, listed := range m.Tables {
		sum, count := sha256.Sum256(result.read(listed.Name+".parquet")), int64(0)
		check(t, stored.ReadTable(t.Context(), listed.Name, func(batch arrow.Record) error {
			reread.records, count = append(reread.records, batch), count+batch.NumRows()
			return nil
		}))
		equal(t, "manifest", listed, manifest.Table{Name: listed.Name, Rows: count, SHA256: hex.EncodeToString(sum[:])})
	}
	equal(t, "runs", rows(reread, schema.Runs), rows(o, schema.Runs))
	equal(t, "launches", rows(reread, schema.Launches), rows(o, schema.Launches))
	equal(t, "buffers", rows(reread, schema.Buffers), rows(o, schema.Buffers))
	equal(t, "arguments", rows(reread, schema.Arguments), rows(o, schema.Arguments))

	result.edit("divergence.parquet", flip(100))
	_, err = pipeline.Open(result.path)
	contains(t, err.Error(), "divergence.parquet is damaged")
	result.replace("manifest.json", `"format_version": 1`, `"format_version": 2`)
	_, err = pipeline.Open(result.path)
	contains(t, err.Error(), "has result format 2")
}

func TestAFormat1FolderOpens(t *testing.T) {
	opensWhole(t, "../testdata/result-v1")
	opensWhole(t, "../testdata/result-v1-demo", "at most 33.37%", "`g`, 2,400 bytes", "round_trip: f[0:n]", "43.69 cycles", "joined by name")
}

func opensWhole(t *testing.T, folder string, says ...string) {
	t.Helper()
	contains(t, storedReport(t, folder, true), append(says, "1 diverged", "bins[3] 394 393 -1", "229 ULP at 2975")...)
	stored, err := pipeline.Open(folder)
	check(t, err)
	var text bytes.Buffer
	check(t, stored.WriteJSON(t.Context(), &text))
	var document map[string][]json.RawMessage
	check(t, json.Unmarshal(text.Bytes(), &document))
	m, err := manifest.Read(folder)
	check(t, err)
	for _, listed := range m.Tables {
		equal(t, listed.Name, int64(len(document[listed.Name])), listed.Rows)
	}
}

func TestOutputReplacesOnlyAResult(t *testing.T) {
	parent := capture{t, t.TempDir()}
	result := capture{t, parent.path + "/result"}
	run := func(ctx context.Context, input string, onProgress func(float64)) error {
		_, err := pipeline.Analyze(ctx, []string{input}, pipeline.Options{Output: result.path, OnProgress: onProgress})
		equal(t, "what is beside the result", parent.glob("*"), []string{result.path})
		return err
	}
	check(t, os.Mkdir(result.path, 0o777))
	check(t, run(t.Context(), samples, nil))
	check(t, run(t.Context(), samples+"/"+saxpy, nil))
	kept := string(result.read("manifest.json"))
	contains(t, kept, `"run": "v23-saxpy-match"`)

	ctx, cancel := context.WithCancel(t.Context())
	equal(t, "interrupted", errors.Is(run(ctx, samples, func(float64) { cancel() }), context.Canceled), true)
	equal(t, "nothing recognised", errors.Is(run(t.Context(), t.TempDir(), nil), pipeline.ErrNothingRecognised), true)
	// A file that arrives during the run is as safe as one that was there before.
	contains(t, run(t.Context(), samples, func(float64) { result.write("notes.txt", nil) }).Error(), "notes.txt")
	contains(t, run(t.Context(), samples, nil).Error(), "notes.txt")
	equal(t, "the earlier result", string(result.read("manifest.json")), kept)

	result.write("manifest.json", []byte(`{"name":"someone else's"}`))
	contains(t, run(t.Context(), samples, nil).Error(), "not a result folder")
}

func TestACutReportIsNotExported(t *testing.T) {
	c := copyOf(t, "v23-pipeline")
	c.edit("report.txt", cutTo(400))
	var text strings.Builder
	contains(t, pipeline.ExportRecordReport(t.Context(), &text, c.path, configs.Settings{}).Error(), "is cut")
	equal(t, "output", text.String(), "")
}

func TestExportBuffer(t *testing.T) {
	type row struct {
		Index  int64  `parquet:"element_index"`
		Input  *int32 `parquet:"input,optional"`
		Record *int32 `parquet:"record,optional"`
		Replay *int32 `parquet:"replay,optional"`
	}
	c := copyOf(t, "v18-histogram-padded")
	c.edit("*.replay.output", flip(4096+20016+4*60))
	stored := filepath.Join(t.TempDir(), "result")
	analyze(t, pipeline.Options{Output: stored}, c.path)
	var want []row
	for i, count := range arrow.GetData[int32](c.read("*.original.output")[20016:][:4*61]) {
		want = append(want, row{int64(i), new(int32(0)), &count, new(count ^ int32(i/60))})
	}
	query := pipeline.BufferQuery{Kernel: "main", Buffer: "bins"}
	for _, from := range []string{c.path, stored} {
		var file bytes.Buffer
		check(t, pipeline.ExportBuffer(t.Context(), &file, from, query, configs.Settings{}))
		got, err := parquet.Read[row](bytes.NewReader(file.Bytes()), int64(file.Len()))
		check(t, err)
		equal(t, from, got, want)
	}

	check(t, os.Chtimes(c.file("*.memory"), time.Time{}, time.Now().Add(time.Second)))
	for message, q := range map[string]pipeline.BufferQuery{
		"has changed since": query, "no recorded kernel matches": {Kernel: "smooth"},
		"among these: bins samples": {Buffer: "x"}, "several buffers match": {Kernel: "main:14"},
	} {
		contains(t, pipeline.ExportBuffer(t.Context(), io.Discard, stored, q, configs.Settings{}).Error(), message)
	}
}
