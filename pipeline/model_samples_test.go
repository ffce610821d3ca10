package pipeline_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

const modelSamples = "../testdata/mca"

// printedRegion is a region as expected.json has it, which is as the text report prints it.
type printedRegion struct {
	Name       string
	Summary    printedSummary
	Bottleneck *printedAnalysis
	Pressure   map[string]string `json:"pressure_per_iteration"`
	Stalls     map[string]int64  `json:"dispatch_stalls"`
}

type printedSummary struct {
	Iterations, Instructions int64
	TotalCycles              int64  `json:"total_cycles"`
	TotalUops                int64  `json:"total_uops"`
	DispatchWidth            int64  `json:"dispatch_width"`
	UopsPerCycle             string `json:"uops_per_cycle"`
	IPC                      string
	BlockRThroughput         string `json:"block_rthroughput"`
}

type printedAnalysis struct {
	Percent   map[string]string
	Resources map[string]string `json:"resource_percent"`
	Sequence  []printedEdge     `json:"critical_sequence"`
}

type printedEdge struct {
	From, To           int64
	LoopCarried        bool `json:"loop_carried"`
	Type               schema.Dependency
	Register, Resource string
	Probability        float64
}

func halfUp(v table.Null[float64], decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Floor(v.V*scale+0.5)/scale, 'f', decimals, 64)
}

// asPercent must not have to round.
func asPercent(share table.Null[float64]) string {
	return strings.TrimSuffix(strconv.FormatFloat(share.V*100, 'f', 6, 64), "0000")
}

func ofRegion[Row interface{ OfRegion() schema.RegionID }](o *outcome, of *table.Table[Row], id schema.RegionID) []Row {
	return slices.DeleteFunc(rows(o, of), func(row Row) bool { return row.OfRegion() != id })
}

func (o *outcome) printed(b *schema.Bottleneck) printedRegion {
	r := printedRegion{Name: b.Name, Pressure: map[string]string{}, Summary: printedSummary{
		b.Iterations.V, b.Iterations.V * b.Instructions, b.TotalCycles.V, b.TotalUops.V, b.DispatchWidth.V,
		halfUp(b.UopsPerCycle, 2), halfUp(b.IPC, 2), halfUp(b.BlockRThroughput, 1),
	}}
	for _, use := range ofRegion(o, schema.ResourcePressures, b.RegionID) {
		if !use.Instruction.Valid {
			r.Pressure[use.Resource] = halfUp(use.Cycles, 2)
		}
	}
	if b.StallRAT.Valid {
		r.Stalls = map[string]int64{
			"RAT": b.StallRAT.V, "RCU": b.StallRCU.V, "SCHEDQ": b.StallSchedQ.V, "LQ": b.StallLQ.V, "SQ": b.StallSQ.V, "GROUP": b.StallGroup.V, "USH": b.StallUSH.V,
		}
	}
	if !b.PressureShare.Valid {
		return r
	}
	r.Bottleneck = &printedAnalysis{Resources: map[string]string{}, Sequence: []printedEdge{}, Percent: map[string]string{
		"pressure_increase": asPercent(b.PressureShare), "resource": asPercent(b.ResourceShare), "data": asPercent(b.DataShare),
		"register": asPercent(b.RegisterShare), "memory": asPercent(b.MemoryShare),
	}}
	for _, busy := range ofRegion(o, schema.BusyResources, b.RegionID) {
		r.Bottleneck.Resources[busy.Resource] = asPercent(busy.Share)
	}
	for _, e := range ofRegion(o, schema.CriticalEdges, b.RegionID) {
		r.Bottleneck.Sequence = append(r.Bottleneck.Sequence,
			printedEdge{e.FromInstruction, e.ToInstruction, e.LoopCarried, e.Kind, e.Register, e.Resource, math.Round(e.Probability.V * 100)})
	}
	return r
}

// inJSON drops what only text has.
func inJSON(regions []printedRegion, version string) {
	for i := range regions {
		if version < "20" {
			regions[i].Bottleneck = nil
		}
		if analysis := regions[i].Bottleneck; analysis != nil {
			for k := range analysis.Sequence {
				analysis.Sequence[k].Register, analysis.Sequence[k].Probability = "", 0
			}
		}
	}
}

func modelFiles(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(modelSamples, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatal(pattern, err)
	}
	return paths
}

func decodeFile(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, json.Unmarshal(data, into))
}

func TestModelSamples(t *testing.T) {
	for _, path := range modelFiles(t, "*/v*") {
		t.Run(strings.TrimPrefix(path, modelSamples+"/"), func(t *testing.T) {
			var expected struct{ Versions map[string][]printedRegion }
			decodeFile(t, filepath.Join(filepath.Dir(path), "expected.json"), &expected)
			version, form, _ := strings.Cut(filepath.Base(path)[1:], ".")
			want := expected.Versions[version]
			if form == "json" {
				inJSON(want, version)
			}
			o := analyze(t, pipeline.Options{}, path).expect(0)
			var got []printedRegion
			for _, b := range rows(o, schema.Bottlenecks) {
				got = append(got, o.printed(&b))
			}
			equal(t, "regions", got, want)
			equal(t, "diagnostics", rows(o, schema.Diagnostics), nil)
		})
	}
}

// The samples were written to have these limits.
func TestModelVerdictsHoldInEveryVersionAndForm(t *testing.T) {
	want := map[string][]string{
		"a64_vector_pipes": {"resource_bound A64FXIPFLA, A64FXIPFLB: 012345"},
		"balanced":         {"balanced : "},
		"dot_chain":        {"register_bound %ymm0: 2"},
		"gfx_axpy":         {"not_analysed USH: 01"},
		"regions":          {"resource_bound HWFPDivider: 01", "resource_bound HWFPDivider: 01", "register_bound %rax: 012", "balanced : "},
		"seed_blend":       {"resource_bound HWPort5: 1"},
		"shuffle_port":     {"resource_bound HWPort5: 0123"},
		"store_reload":     {"memory_bound : 012345"},
		"zen_multiunit":    {"resource_bound Zn3FP45: 01234"},
	}
	for _, path := range modelFiles(t, "*/v*") {
		o := analyze(t, pipeline.Options{}, path)
		var got []string
		for _, b := range rows(o, schema.Bottlenecks) {
			limitedBy := strings.ReplaceAll(b.LimitedBy, "FPP", "FP") // its name before LLVM 19
			if strings.Contains(path, "gfx_axpy/v13") {
				limitedBy = cmp.Or(limitedBy, "USH") // LLVM 13 counts no stalls there
			}
			verdict := string(b.Verdict) + " " + limitedBy + ": "
			for _, i := range ofRegion(o, schema.RegionInstructions, b.RegionID) {
				if i.Limiting {
					verdict += strconv.FormatInt(i.Instruction, 10)
				}
			}
			got = append(got, verdict)
		}
		equal(t, path, got, want[filepath.Base(filepath.Dir(path))])
	}
}

// LLVM 14's JSON has the whole timeline, so its means must be those that the text prints.
func TestWaitsFromTheTimelineAreThoseOfTheText(t *testing.T) {
	waits := func(name string) (all [][2]string) {
		for _, i := range rows(analyze(t, pipeline.Options{}, filepath.Join(modelSamples, name)), schema.RegionInstructions) {
			all = append(all, [2]string{halfUp(table.Some(i.OperandWait.V+i.ResourceWait.V), 1), halfUp(i.ResourceWait, 1)})
		}
		return all
	}
	equal(t, "text", waits("seed_blend/v22.txt"), [][2]string{{"1.0", "1.0"}, {"1.0", "0.0"}})
	equal(t, "seed_blend", waits("seed_blend/v22.json"), waits("seed_blend/v22.txt"))
	equal(t, "store_reload", waits("store_reload/v14.json"), waits("store_reload/v14.txt"))
}

func TestModelReport(t *testing.T) {
	analyze(t, pipeline.Options{}, modelFiles(t, "[dgs]*/v22.json")...).says(
		"figures of llvm-mca's model, not measurements",
		`gfx_axpy/v22.json 85.79 6.00 79.79 not_analysed (USH) store_reload/v22.json 26.03 2.00 24.03 memory_bound `+
			`dot_chain/v22.json 3.14 1.00 2.14 register_bound (%ymm0) seed_blend/v22.json 2.09 2.00 0.09 resource_bound (HWPort5)`,
		"Dispatch stalled in 7900 of 8579 cycles (92.09%) on USH",
	)
	analyze(t, pipeline.Options{}, modelSamples+"/shuffle_port/v14.txt").says(
		"resources 84.37% (HWPort5 84.37%), registers 0.00%, memory 0.00%",
		"+--< 4 addq $32, %rax | < loop carried > | *0 vpermilps $27, %ymm0, %ymm4",
		"+--> 4 addq $32, %rax register %rax | < loop carried > +--> 4 addq $32, %rax register %rax",
	)
}

func exportModel(t *testing.T, path, source string) (document map[string]any, err error) {
	t.Helper()
	var out bytes.Buffer
	if err := pipeline.ExportMCAJSON(t.Context(), &out, path, source, configs.Settings{}); err != nil {
		return nil, err
	}
	return document, json.Unmarshal(out.Bytes(), &document)
}

func TestModelExportEqualsItsInput(t *testing.T) {
	result := filepath.Join(t.TempDir(), "result")
	analyze(t, pipeline.Options{Output: result}, modelSamples)
	for _, path := range modelFiles(t, "*/v*.json") {
		var want map[string]any
		decodeFile(t, path, &want)
		from, source := path, "*"
		if strings.HasSuffix(path, "v22.json") {
			from, source = result, strings.TrimPrefix(path, modelSamples+"/")
		}
		got, err := exportModel(t, from, source)
		check(t, err)
		equal(t, path, got, want)
	}
	if _, err := exportModel(t, result, "*"); err == nil || !strings.Contains(err.Error(), "--source") {
		t.Errorf("an export of many reports gave %v", err)
	}
}

func TestTextExportsTheAnalysisOfItsJSON(t *testing.T) {
	analysis := func(document map[string]any) any {
		return document["CodeRegions"].([]any)[0].(map[string]any)["BottleneckAnalysis"]
	}
	// These have no register edges, whose numbers the text lacks.
	for _, name := range []string{"seed_blend", "zen_multiunit", "a64_vector_pipes", "balanced"} {
		var want map[string]any
		decodeFile(t, filepath.Join(modelSamples, name, "v22.json"), &want)
		got, err := exportModel(t, filepath.Join(modelSamples, name, "v22.txt"), "*")
		check(t, err)
		equal(t, name, analysis(got), analysis(want))
	}
}

// Past 10,000 cycles, several counts give one percentage.
func TestTheExportOfALongTextReportCanBeRead(t *testing.T) {
	c := capture{t, t.TempDir()}
	c.write("a.txt", capture{t, modelSamples + "/seed_blend"}.read("v22.txt"))
	c.replace("a.txt", "209", "209000")
	var out bytes.Buffer
	check(t, pipeline.ExportMCAJSON(t.Context(), &out, c.path, "*", configs.Settings{}))
	c.write("b.json", out.Bytes())
	regions := rows(c.analyze().expect(0), schema.Bottlenecks)
	equal(t, "regions", len(regions), 2)
	for _, r := range regions {
		equal(t, "share", r.ResourceShare, table.Some(0.2679))
		equal(t, "count", r.ResourceCycles, table.Null[int64]{})
	}
}

func TestACutModelReportFailsAlone(t *testing.T) {
	c := capture{t, t.TempDir()}
	check(t, os.CopyFS(c.path, os.DirFS(modelSamples+"/regions")))
	c.remove("v1*", "v2[01]*")
	c.edit("v22.txt", cutTo(6000))
	o := c.analyze().expect(3).says("v22.txt", "cut short")
	equal(t, "regions of the JSON, and those of the text before the cut", len(rows(o, schema.Bottlenecks)), 4+2)
	if _, err := exportModel(t, c.path, "v22.txt"); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("the export of a cut report gave %v", err)
	}
}
