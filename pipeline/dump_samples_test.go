package pipeline_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

// publicDumps are other people's files, so they lie beside the project and not in it.
const publicDumps = "../../shared/captures/channels"

func publicCases(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(publicDumps, pattern))
	if len(paths) == 0 {
		t.Skip("the public counter dumps are not at " + publicDumps)
	}
	return paths
}

// expectedLanes holds the keys that the samples use for a kernel, a launch or a block.
type expectedLanes struct {
	Name         string
	ExtendedName string `json:"extended_name"`

	Launches, Runs *int64
	Duration       *int64 `json:"duration_ns"`
	GridBlocks     *int64 `json:"grid_blocks"`
	BlockThreads   *int64 `json:"block_threads"`
	SIMDWidth      *int64 `json:"simd_width"`
	WaveSize       *int64 `json:"wave_size"`
	LargestSize    *int64 `json:"largest_exec_size"`

	Issues, Channels, Slots *uint64
	IssuesMin               *uint64  `json:"issues_min"`
	SlotsMin                *uint64  `json:"slots_min"`
	ExecutionsMin           *uint64  `json:"executions_min"`
	ActiveLanes             *uint64  `json:"active_lanes"`
	PredOnLanes             *uint64  `json:"pred_on_lanes"`
	ThreadCycles            *uint64  `json:"thread_cycles_valu"`
	ActiveCycles            *uint64  `json:"active_inst_valu"`
	PerChannel              []uint64 `json:"per_channel"`

	WidthMax *float64 `json:"width_utilization_max"`
	MaskMax  *float64 `json:"mask_efficiency_max"`
	Width    *float64 `json:"width_utilization"`
	Mask     *float64 `json:"mask_efficiency"`
	Active   *float64 `json:"active_efficiency"`
	PredOn   *float64 `json:"pred_on_efficiency"`

	BBL, Head, Tail int64
	Instructions    int
	Blocks          []expectedLanes
	PerLaunch       []expectedLanes `json:"per_launch"`
}

func toEightPlaces(ratio table.Null[float64]) *float64 {
	return pointer(table.If(ratio.Valid, math.Round(ratio.V*1e8)/1e8))
}

func checkLanes(t *testing.T, got schema.Lanes, want expectedLanes) {
	t.Helper()
	if issues := cmp.Or(want.Issues, want.IssuesMin, want.ActiveCycles); issues != nil || want.Channels == nil {
		equal(t, "issues", pointer(got.Issues), issues)
	}
	equal(t, "active lanes", pointer(got.ActiveLanes), cmp.Or(want.ActiveLanes, want.Channels, want.ThreadCycles))
	equal(t, "predicated-on lanes", pointer(got.PredOnLanes), want.PredOnLanes)
	if slots := cmp.Or(want.Slots, want.SlotsMin); slots != nil {
		equal(t, "slots", pointer(got.LaneSlots), slots)
	}
	mask := cmp.Or(want.MaskMax, want.Mask, want.PredOn, want.Active)
	equal(t, "mask efficiency", toEightPlaces(got.MaskEfficiency), mask)
	equal(t, "width utilization", toEightPlaces(got.WidthUtilization), cmp.Or(want.WidthMax, want.Width, mask))
	equal(t, "active efficiency", toEightPlaces(got.ActiveEfficiency), want.Active)
	equal(t, "is a bound", got.IsUpperBound, want.IssuesMin != nil)
}

func TestPublicDumpsGiveTheirExpectedValues(t *testing.T) {
	for _, folder := range publicCases(t, "*") {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var want struct {
				File, Format string
				Complete     *bool
				Kernels      []expectedLanes
			}
			check(t, json.Unmarshal(capture{t, folder}.read("expected.json"), &want))
			o, whole := analyze(t, pipeline.Options{}, filepath.Join(folder, want.File)), want.Complete == nil || *want.Complete
			equal(t, "exit code 0", o.ExitCode == 0, whole)
			equal(t, "format", rows(o, schema.Inputs)[0].Format, want.Format)
			kernels, blocks, launches := rows(o, schema.Efficiencies), rows(o, schema.ChannelBlocks), rows(o, schema.CounterLaunches)
			equal(t, "kernels", len(kernels), len(want.Kernels))
			for i, k := range want.Kernels {
				got := kernels[i]
				checkLanes(t, got.Lanes, k)
				equal(t, "name", got.Kernel, cmp.Or(k.ExtendedName, k.Name))
				equal(t, "complete", got.Complete, whole)
				equal(t, "launches", pointer(got.Launches), cmp.Or(k.Launches, k.Runs))
				equal(t, "duration", pointer(got.DurationNS), k.Duration)
				equal(t, "width", got.SIMDWidth.V, *cmp.Or(k.SIMDWidth, k.WaveSize, k.LargestSize, new(int64(32))))
				equal(t, "channels", got.ChannelCounts, k.PerChannel)
				equal(t, "blocks", len(blocks), len(k.Blocks))
				for j, b := range k.Blocks {
					equal(t, "block", []int64{blocks[j].Block, blocks[j].Head, blocks[j].Tail}, []int64{b.BBL, b.Head, b.Tail})
					equal(t, "executions", blocks[j].Executions.V, *cmp.Or(b.ExecutionsMin, new(uint64(0))))
					checkLanes(t, blocks[j].Lanes, b)
				}
				own := slices.DeleteFunc(slices.Clone(launches), func(l schema.CounterLaunch) bool { return l.Kernel != got.Kernel })
				for j, l := range k.PerLaunch {
					equal(t, "launch", []*int64{pointer(own[j].GridBlocks), pointer(own[j].BlockThreads), pointer(own[j].DurationNS)},
						[]*int64{l.GridBlocks, l.BlockThreads, l.Duration})
					checkLanes(t, own[j].Lanes, l)
					k.Instructions += l.Instructions
				}
				equal(t, "instructions", len(rows(o, schema.CounterInstructions)), k.Instructions)
			}
		})
	}
}

func TestTheCollapsedGEMMIsExportedAsTheReconstructedOne(t *testing.T) {
	collapsed := publicCases(t, "gtpin-hlif-gemm-collapsed")[0]
	want := capture{t, publicDumps}.read("gtpin-hlif-gemm-reconstructed/*.txt")
	stored := filepath.Join(t.TempDir(), "result")
	o := analyze(t, pipeline.Options{Output: stored}, collapsed).says("at most 33.37%", "at most 100.00%")
	equal(t, "speaks of divergence", strings.Contains(strings.ToLower(o.report()), "diverg"), false)
	for _, from := range []string{collapsed, stored} {
		var got bytes.Buffer
		check(t, pipeline.ExportSimdprof(t.Context(), &got, from, "", configs.Settings{}))
		equal(t, from, got.String(), string(want))
	}
}

// resaved writes a CSV file again as a spreadsheet would: in UTF-16, with bare cells, blank rows and the columns reversed.
func resaved(t *testing.T, text []byte, separator rune) []byte {
	t.Helper()
	reader := csv.NewReader(bytes.NewReader(text))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	records, err := reader.ReadAll()
	check(t, err)
	width := len(slices.MaxFunc(records, func(a, b []string) int { return len(a) - len(b) }))
	var out bytes.Buffer
	writer := csv.NewWriter(&out)
	writer.Comma, writer.UseCRLF = separator, true
	for _, record := range records {
		record = append(record, make([]string, width-len(record))...)
		if !strings.HasPrefix(record[0], "==") {
			slices.Reverse(record)
		}
		check(t, writer.WriteAll([][]string{record, make([]string, width)}))
	}
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(out.Bytes())
	check(t, err)
	return encoded
}

func TestResavedPublicDumpsGiveTheSameResult(t *testing.T) {
	for _, path := range publicCases(t, "*/*.csv") {
		text, err := os.ReadFile(path)
		check(t, err)
		want := dump(t, string(text))
		for _, separator := range ",;\t" {
			got := dump(t, string(resaved(t, text, separator)))
			equal(t, path, rows(got, schema.Efficiencies), rows(want, schema.Efficiencies))
			equal(t, path, rows(got, schema.CounterLaunches), rows(want, schema.CounterLaunches))
		}
	}
}
