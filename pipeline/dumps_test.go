package pipeline_test

import (
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

func dumpFile(t *testing.T, text string) string {
	t.Helper()
	c := capture{t, t.TempDir()}
	c.write("dump", []byte(text))
	return c.file("dump")
}

func dump(t *testing.T, text string, rules ...configs.Rule) *outcome {
	t.Helper()
	return analyze(t, withRules(rules), dumpFile(t, text))
}

// figures is a kernel's row, short enough to work out by hand; "-" is null.
func figures(o *outcome) (lines []string) {
	for _, k := range rows(o, schema.Efficiencies) {
		lines = append(lines, fmt.Sprintf("%s launches=%s issues=%s width=%s mask=%s ns=%s",
			k.KernelKey, shown(k.Launches), shown(k.Issues), shown(k.WidthUtilization), shown(k.MaskEfficiency), shown(k.DurationNS)))
	}
	return lines
}

func shown[T comparable](n table.Null[T]) string {
	if !n.Valid {
		return "-"
	}
	return fmt.Sprint(n.V)
}

const (
	gtpinTitle = "Channels (SIMD operations) executed by kernels/BBLs\n====\n"
	gtpinDump  = gtpinTitle + `----------
k___CS_asm1f_simd8
BBL Head Ins ID Tail Ins ID Channels
0 0 0 0
1 1 2 12
chan[ 0]: 4
chan[ 3]: 4
chan[ 7]: 4
Total 12

----------
k___CS_asm1f_simd8
No channels executed

Total number of kernels: 2
Total number of channels (SIMD operations): 12
`
	instcountDump = `[INFO] : [ Instruction count | SIMD active lanes count ] total for all invocations
=== k (runs 4 times, collected 2 times)
///  Basic block #0
[ 10|  80] 0x000000 : (f0.0) add (16|M16) r1 r2
[ 10|  10] 0x000010 : jmpi L1
///  Basic block #1
[ 20| 150] 0x000020 : (W) send (8|M0) r1 {EOT}
`
	detailsHeader = `"ID","Kernel Name","Block Size","Grid Size","Metric Name","Metric Unit","Metric Value"` + "\n"
	detailsDump   = detailsHeader + `"0","k(int, ""x"")","(32, 2, 1)","(3, 4, 1)","Duration","usecond","1.234,50"
"0","k(int, ""x"")","(32, 2, 1)","(3, 4, 1)","Executed Instructions","inst","3 000"
"0","k(int, ""x"")","(32, 2, 1)","(3, 4, 1)","Avg. Not Predicated Off Threads Per Warp","","32,00"
1, 2, 3 and counting
"1","k(int, ""x"")","(32, 2, 1)","(3, 4, 1)","Duration","ms","1,00"
"1","k(int, ""x"")","(32, 2, 1)","(3, 4, 1)","Executed Instructions","inst","1'000"
"1","k(int, ""x"")","(32, 2, 1)","(3, 4, 1)","Avg. Not Predicated Off Threads Per Warp","","16,00"
`
	rawDump = `"ID","Kernel Name","smsp__inst_executed.sum","gpu__time_duration.sum","smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"
"","","inst","s",""
"0","k","12,34,567.000000","0.512","8.00"
`
	sourceLaunch = `"Kernel Name","k",
"Address","Source","Instructions Executed","Predicated-On Thread Instructions Executed"
"0x7f00","  MOV R1, R2","2","64"
"0x7f10","@P0 EXIT","2","0"
`
	longDump = `"Dispatch_Id","Agent_Id","Grid_Size","Kernel_Name","Counter_Name","Counter_Value","Start_Timestamp","End_Timestamp"
7,"Agent 2",64,"k.kd","SQ_WAVES",1.0,100,150
7,"Agent 2",64,"k.kd","SQ_ACTIVE_INST_VALU",1.00000000e+01,100,150
3,"Agent 2",64,"k.kd","SQ_ACTIVE_INST_VALU",30,200,220
3,"Agent 2",64,"k.kd","SQ_THREAD_CYCLES_VALU",640.0,900,990
7,"Agent 2",64,"k.kd","SQ_THREAD_CYCLES_VALU",640,800,890
`
	wideHeader = "Index,KernelName,grd,wave_size,VALUUtilization,BeginNs,EndNs\n"
)

func TestDumpsWorkedOutByHand(t *testing.T) {
	tile := "[ 1| 8] 0x000000 : send (16|M0) {EOT}\n[ 1| 16] 0x000000 : send (16|M0) {EOT}\n"
	summary := func(low, high string) string {
		return `"Kernel Name","Invocations","Metric Name","Metric Unit","Minimum","Maximum","Average"
"k","4","Avg. Not Predicated Off Threads Per Warp","","8.00","24.00","16.00"
"k","4","Executed Instructions","inst","` + low + `","` + high + `","10.00"` + "\n"
	}
	for name, c := range map[string]struct {
		text string
		want []string
		says string
	}{
		// 4 issues at least; channel 7 shows that 4 were wider than 4 lanes, so they offered 32.
		"GTPin": {gtpinDump, []string{"k launches=- issues=4 width=0.375 mask=0.375 ns=-", "k launches=- issues=0 width=- mask=- ns=-"}, "at most 37.50%"},
		"plain GTPin": {gtpinTitle + "----------\nk\n0 0 3 9\nTotal 9\nTotal number of kernels: 1\nTotal number of channels (SIMD operations): 9",
			[]string{"k launches=- issues=- width=- mask=- ns=-"}, "simdprof_hlif"},
		"numbers that touch": {gtpinTitle + "----------\nCS_asm1_simd4\n0 0 010000000000000000000\nchan[ 0]: 10000000000000000000\n" +
			"Total10000000000000000000\nTotal number of kernels: 1\nTotal number of channels (SIMD operations): 10000000000000000000\n",
			[]string{"CS_asm1 launches=- issues=10000000000000000000 width=0.25 mask=1 ns=-"}, "32-bit counters may wrap"},
		// 240 lanes of 330 offered, and of 40 x 16.
		"instcount": {"hello\n" + strings.Replace(instcountDump, "[ 20|", "[step 1] done[ 20|", 1) + "[done]\n",
			[]string{"k launches=2 issues=40 width=0.375 mask=0.7272727272727273 ns=-"},
			"masks lose 90 and narrow instructions 310"},
		"tiles printed twice": {"=== k (runs 1 times)\n--- Tile #0 of 2 collected\n" + tile + "--- Tile #1 of 2 collected\n" + tile,
			[]string{"k launches=1 issues=2 width=0.75 mask=0.75 ns=-"}, ""},
		"instcount without lanes": {"=== k(runs 1 times) ===\n[ 5] 0x0010: send (8|M0) {EOT}\n",
			[]string{"k launches=1 issues=5 width=- mask=- ns=-"}, "--disable-simd"},
		// Weighted 3 to 1, not averaged.
		"details": {"==PROF== Connected\n" + detailsDump, []string{"k launches=2 issues=4000 width=0.875 mask=0.875 ns=2234500"}, "range from 50.00% to 100.00%"},
		"details without weights": {strings.ReplaceAll(detailsDump, "Executed Instructions", "Other"),
			[]string{"k launches=2 issues=- width=- mask=- ns=2234500"}, "cannot be weighted"},
		"details without lanes":      {detailsHeader + `"0","k","","","Duration","ns","n/a"`, []string{"k launches=1 issues=- width=- mask=- ns=-"}, "ncu --metrics"},
		"summary of like launches":   {summary("10.00", "10.00"), []string{"k launches=4 issues=40 width=0.5 mask=0.5 ns=-"}, ""},
		"summary of unlike launches": {summary("1.00", "19.00"), []string{"k launches=4 issues=40 width=- mask=- ns=-"}, "cannot be weighted"},
		"raw":                        {rawDump, []string{"k launches=1 issues=1234567 width=0.25 mask=0.25 ns=512000000"}, ""},
		"raw with the source page's counters": {"ID,Kernel Name,smsp__inst_executed.sum,inst_executed,thread_inst_executed_true\n0,k,5,\"1.00; 3.00\",64\n",
			[]string{"k launches=1 issues=4 width=0.5 mask=0.5 ns=-"}, ""},
		"transposed": {"\ufeffID,0\nFunction Name,k\nGrid Size,\"4, 1, 1\"\ngpu__time_duration.sum [us],2.50\nsmsp__inst_executed.sum [inst],171401041 {929}\n" +
			"smsp__thread_inst_executed_pred_on_per_inst_executed.ratio,24.00\n", []string{"k launches=1 issues=171401041 width=0.75 mask=0.75 ns=2500"}, ""},
		"source": {sourceLaunch + sourceLaunch, []string{"k launches=2 issues=8 width=0.5 mask=0.5 ns=-"}, "0x000010 @P0 EXIT 100.00% 0.00% 128"},
		// 1280 of 40 x 64; each dispatch's first row gives its time.
		"long": {longDump, []string{"k launches=2 issues=40 width=0.5 mask=0.5 ns=70"}, "64 is assumed"},
		"wide": {wideHeader + "0,k,64,32,50.0000000000,8.1097E+14,8.1098E+14\n1,k,64,32,50,1,9\n", []string{"k launches=2 issues=- width=0.5 mask=0.5 ns=-"}, ""},
		"wide above 1": {"Index;KernelName;SQ_THREAD_CYCLES_VALU;SQ_ACTIVE_INST_VALU;wave_size\n0;k;48,0;1;32\n",
			[]string{"k launches=1 issues=1 width=1.5 mask=1.5 ns=-"}, "above 1"},
		"AMD without lanes": {"Index,KernelName,grd\n0,k,64\n",
			[]string{"k launches=1 issues=- width=- mask=- ns=-"}, "--pmc SQ_THREAD_CYCLES_VALU SQ_ACTIVE_INST_VALU"},
	} {
		t.Run(name, func(t *testing.T) { equal(t, "figures", figures(dump(t, c.text).expect(0).says(c.says)), c.want) })
	}
}

func TestInconsistentDumpsFail(t *testing.T) {
	withoutLastLine := func(text string) string { return text[:strings.LastIndexByte(text[:len(text)-1], '\n')+1] }
	for says, text := range map[string]string{
		"dump:7: error: the block's total is 12": strings.Replace(gtpinDump, "3]: 4", "3]: 5", 1),
		"dump:11: error: the kernel's total":     strings.Replace(gtpinDump, "Total 12", "Total 11", 1),
		"dump:9: error: this channel row":        strings.Replace(gtpinDump, "chan[ 3]", "chan[32]", 1),
		"has no Total line":                      strings.Replace(gtpinDump, "Total 12", "", 1),
		"though later ones do":                   strings.Replace(strings.Replace(gtpinDump, "0 0 0 0", "0 0 0 1", 1), "l 12", "l 13", 1),
		"the instruction offered only 160":       strings.Replace(instcountDump, "|  80", "| 161", 1),
		"its ID or address is not a number":      rawDump + `step 1 "1","k","8","1.00","4.00"` + "\n",
		"joined without a header":                detailsDump + strings.Replace(strings.TrimPrefix(detailsDump, detailsHeader), "32,00", "1,00", 1),
		"lacks metrics":                          withoutLastLine(detailsDump),
		"do not fit in a warp":                   strings.Replace(rawDump, `"8.00"`, `"33.00"`, 1),
		`the unit "cycle"`:                       strings.Replace(rawDump, `"s"`, `"cycle"`, 1),
		"with all its digits":                    strings.Replace(rawDump, "12,34,567.000000", "1.23E+06", 1),
		"fewer than its kernel has":              withoutLastLine(sourceLaunch + sourceLaunch),
		"a list of instances":                    strings.Replace(rawDump, `"8.00"`, `"8.00; 8.00"`, 1),
		"more rows of one lane counter":          withoutLastLine(longDump),
	} {
		equal(t, says, rows(dump(t, text).expect(3).says(says), schema.Efficiencies)[0].Complete, false)
	}
	dump(t, detailsHeader).expect(3).says("no row follows its header")
	dump(t, strings.Replace(gtpinDump, "kernels: 2", "kernels: 3", 1)).expect(3).says("the footer's number of kernels")
	dump(t, strings.Replace(gtpinDump, "): 12", "): 13", 1)).expect(3).says("the footer's number of channels")
}

func TestNoCutDumpGivesAWrongNumberAsWhole(t *testing.T) {
	for _, text := range []string{gtpinDump, detailsDump, rawDump, sourceLaunch, longDump, instcountDump, wideHeader + "0,k,64,32,50.5,100,150\n"} {
		for n := 1; n < len(text)-1; n++ {
			result, err := pipeline.Analyze(t.Context(), []string{dumpFile(t, text[:n])}, pipeline.Options{})
			if errors.Is(err, pipeline.ErrNothingRecognised) || result.ExitCode == 3 {
				continue
			}
			// Only GTPin has a footer. In the others, a cut may look like a shorter dump, and never changes a row.
			got, wholeLines := figures(dump(t, text[:n])), text[:1+strings.LastIndexByte(text[:n], '\n')]
			withLine := text[:n+strings.IndexByte(text[n:], '\n')+1]
			if text == gtpinDump || !slices.Equal(got, figures(dump(t, withLine))) && !slices.Equal(got, figures(dump(t, wholeLines))) {
				t.Fatalf("this passes as whole:\n%s", text[:n])
			}
		}
	}
}

func TestMinimumEfficiency(t *testing.T) {
	for _, c := range []struct {
		text     string
		minimum  float64
		exitCode int64
		verdict  schema.Gate
		headline string
	}{
		{rawDump, 0.25, 0, schema.MeetsMinimum, "PASS"},
		{strings.ReplaceAll(rawDump, `"0","k"`, "0.0,k"), 0.25, 0, schema.MeetsMinimum, "PASS"},
		{strings.ReplaceAll(sourceLaunch, "EXIT", "BRA"), 0.1, 3, schema.NotMeasured, "may be cut"},
		{strings.ReplaceAll(instcountDump, "EOT", ""), 0.1, 3, schema.NotMeasured, "may be cut"},
		{wideHeader + "0,k,64,32,150,1,9\n1,k,64,32,70,1,9\n", 0.5, 3, schema.NotMeasured, "above 1"},
		{"Index,KernelName,SQ_THREAD_CYCLES_VALU,SQ_ACTIVE_INST_VALU\n0,k,64,0\n", 0.5, 3, schema.NotMeasured, "no instruction was counted"},
		{rawDump, 0.26, 1, schema.BelowMinimum, "FAIL: 1 kernel below"},
		{gtpinDump, 0.4, 1, schema.BelowMinimum, "FAIL"},
		{gtpinDump, 0.3, 0, schema.Unproven, "MEASURED: 1 kernel not shown to meet"},
		{"Index,KernelName,grd\n0,k,64\n", 0.1, 3, schema.NotMeasured, "INCOMPLETE"},
		{wideHeader + "0,k,64,32,50,1,9\n1,k,64,32,70,1,9\n", 0.5, 0, schema.MeetsMinimum, "PASS"},
		{wideHeader + "0,k,64,32,50,1,9\n1,k,64,32,70,1,9\n", 0.6, 3, schema.NotMeasured, "INCOMPLETE"},
		{wideHeader + "0,k,64,32,50,1,9\n1,k,64,32,70,1,9\n", 0.8, 1, schema.BelowMinimum, "FAIL"},
	} {
		o := dump(t, c.text, configs.Rule{MinEfficiency: new(1.0)}, configs.Rule{Kernel: "k", MinEfficiency: &c.minimum}).expect(c.exitCode).says(c.headline)
		equal(t, "verdict", rows(o, schema.Efficiencies)[0].Verdict, c.verdict)
	}
	dump(t, rawDump, configs.Rule{Kernel: "k", MinEfficiency: new(1.0), KnownFailure: true}).expect(0).says("NO NEW FAILURE")
	dump(t, rawDump, configs.Rule{Kernel: "other", MinEfficiency: new(1.0)}).expect(0).says("matches nothing")
}

// simulated is a block run with known masks, and the truth that GTPin's counts hide.
type simulated struct {
	instructions         int
	counts               [32]uint64
	issues, slots, lanes uint64
	full                 bool
}

func simulate(random *rand.Rand) simulated {
	s := simulated{instructions: 1 + random.IntN(12), full: random.IntN(3) == 0}
	executions := 1 + random.IntN(20)
	for range s.instructions {
		size := 1 << random.IntN(6)
		for range executions {
			mask := uint32(1<<size - 1)
			if !s.full {
				mask &= random.Uint32() >> random.IntN(32) << random.IntN(32)
			}
			s.issues, s.slots, s.lanes = s.issues+1, s.slots+uint64(size), s.lanes+uint64(bits.OnesCount32(mask))
			for channel := range s.counts {
				s.counts[channel] += uint64(mask >> channel & 1)
			}
		}
	}
	return s
}

func TestBoundsHoldOnSimulatedExecutions(t *testing.T) {
	const kernels, blocksEach = 150, 20
	random := rand.New(rand.NewPCG(3, 4))
	var text strings.Builder
	var blocks []simulated
	var total uint64
	fmt.Fprintf(&text, "Channels (SIMD operations) executed by kernels/BBLs\n%s\n", strings.Repeat("=", 51))
	for k := range kernels {
		fmt.Fprintf(&text, "%s\nk%d___CS_asm1_simd32\n       BBL    Head Ins ID    Tail Ins ID            Channels\n", strings.Repeat("-", 100), k)
		before := total
		for id := range blocksEach {
			s := simulate(random)
			blocks, total = append(blocks, s), total+s.lanes
			fmt.Fprintf(&text, "%10d%15d%15d%20d\n", id, 100*id, 100*id+s.instructions-1, s.lanes)
			for channel, n := range s.counts {
				if n > 0 {
					fmt.Fprintf(&text, "%80s%2d]: %d\n", "chan[", channel, n)
				}
			}
		}
		fmt.Fprintf(&text, "     Total%15d\n\n", total-before)
	}
	fmt.Fprintf(&text, "Total number of kernels: %d\nTotal number of channels (SIMD operations): %d\n", kernels, total)

	stored := filepath.Join(t.TempDir(), "result")
	o := analyze(t, pipeline.Options{Output: stored}, dumpFile(t, text.String())).expect(0)
	got := rows(o, schema.ChannelBlocks)
	for i, s := range blocks {
		b := got[i]
		width, mask := float64(s.lanes)/float64(32*s.issues), float64(s.lanes)/float64(s.slots)
		holds := b.WidthUtilization.V >= width && b.MaskEfficiency.V >= mask && b.MaskEfficiency.V <= 1 && b.MaskedSlots.V <= float64(s.slots-s.lanes)
		if tight := b.WidthUtilization.V == width && b.MaskEfficiency.V == 1; !holds || s.full && !tight || !slices.Equal(b.ChannelCounts, s.counts[:]) {
			t.Fatalf("%+v gives %+v", s, b)
		}
	}
	for _, k := range rows(o, schema.Efficiencies) {
		var issues, slots float64
		for _, s := range blocks[k.KernelOrdinal*blocksEach:][:blocksEach] {
			issues, slots = issues+float64(s.issues), slots+float64(s.slots)
		}
		if lanes := float64(k.ActiveLanes.V); k.WidthUtilization.V < lanes/(32*issues) || k.MaskEfficiency.V < lanes/slots {
			t.Fatalf("%v issues of %v slots give %+v", issues, slots, k)
		}
	}

	equal(t, "report from the tables", storedReport(t, stored, false), o.says("Left out: 130 kernels").report())
	var exported strings.Builder
	check(t, pipeline.ExportSimdprof(t.Context(), &exported, stored, "", configs.Settings{}))
	equal(t, "the export is the dump", exported.String() == text.String(), true)
}

func TestSimdprofExport(t *testing.T) {
	var exported strings.Builder
	check(t, pipeline.ExportSimdprof(t.Context(), &exported, dumpFile(t, gtpinDump), "", configs.Settings{}))
	contains(t, exported.String(), "Total 12 ---", "_simd8 No channels executed Total number of kernels: 2")
	err := pipeline.ExportSimdprof(t.Context(), &exported, dumpFile(t, gtpinDump[:len(gtpinDump)-9]), "", configs.Settings{})
	contains(t, err.Error(), "is cut or inconsistent")
}

func TestTwoToolsDumpsInOneFile(t *testing.T) {
	kernels := rows(dump(t, gtpinDump+rawDump).expect(0), schema.Efficiencies)
	equal(t, "kernels", len(kernels), 3)
	equal(t, "the last", []string{string(kernels[2].Format), fmt.Sprint(kernels[2].KernelOrdinal)}, []string{"ncu-raw", "2"})
}

func TestADumpBesideARecording(t *testing.T) {
	c := copyOf(t, saxpy)
	c.edit("info.log", appending(instcountDump))
	o := c.analyze().expect(0, identical)
	equal(t, "kernels", []int64{o.Kernels, o.CountedKernels}, []int64{1, 1})
	equal(t, "extent", o.buffer("y").ExtentFrom, schema.FromLog)
	equal(t, "in a diff", diff(t, c.path, c.path, "").CountedKernels, 0)
}

// FuzzDumps wants an answer or a refusal for any text, and a report that fits the page.
func FuzzDumps(f *testing.F) {
	for _, text := range []string{gtpinDump, instcountDump, detailsDump, rawDump, sourceLaunch, longDump, "ID,0\nFunction Name,k\na__b [ns],1\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := dumpFile(t, text)
		if _, err := pipeline.Analyze(t.Context(), []string{path}, pipeline.Options{}); !errors.Is(err, pipeline.ErrNothingRecognised) {
			analyze(t, pipeline.Options{Settings: configs.Settings{MinEfficiency: new(0.5)}}, path)
		}
	})
}
