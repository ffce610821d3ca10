package bottleneck_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/bottleneck"
)

// region is a loop of 100 iterations with a throughput limit of one cycle. Each line is a latency, L or S for a load or store, and an instruction.
func region(t *testing.T, totalCycles int64, lines ...string) *schema.Region {
	t.Helper()
	r := &schema.Region{Model: &schema.ModelRun{ModelReport: schema.ModelReport{Format: schema.MCAJSONFormat}}}
	for _, line := range lines {
		figures, assembly, _ := strings.Cut(line, " ")
		latency, err := strconv.ParseInt(strings.TrimRight(figures, "LS"), 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		r.Body = append(r.Body, schema.RegionInstruction{
			Assembly: assembly, Latency: table.Some(latency),
			MayLoad: table.Some(strings.Contains(figures, "L")), MayStore: table.Some(strings.Contains(figures, "S")),
		})
	}
	r.Instructions = int64(len(lines))
	r.RegionSummary = schema.RegionSummary{
		Iterations: table.Some[int64](100), TotalCycles: table.Some(totalCycles), TotalUops: table.Some(100 * r.Instructions),
		DispatchWidth: table.Some[int64](6), BlockRThroughput: table.Some(1.0),
	}
	return r
}

func expect(t *testing.T, r *schema.Region, verdict schema.Bound, limitedBy string, limiting ...int64) {
	t.Helper()
	bottleneck.Judge(r, schema.Origin{})
	var marked []int64
	for _, row := range r.Body {
		if row.Limiting {
			marked = append(marked, row.Instruction)
		}
	}
	if r.Verdict != verdict || r.LimitedBy != limitedBy || !slices.Equal(marked, limiting) {
		t.Errorf("%s (%s) at %v, want %s (%s) at %v: %s", r.Verdict, r.LimitedBy, marked, verdict, limitedBy, limiting, r.Evidence)
	}
}

func TestChainsInEachDialect(t *testing.T) {
	for name, c := range map[string]struct {
		cycles    int64
		body      []string
		registers string
		limiting  []int64
	}{
		"an accumulator is read after the load": {505, []string{"5L addq 8(%rdi), %rax", "5L movq (%rdi), %rdi"}, "%rdi", []int64{1}},
		"Intel syntax":                          {505, []string{"5L add rax, qword ptr [rdi + 8]", "5L mov rdi, qword ptr [rdi]"}, "rdi", []int64{1}},
		"widths are one register":               {403, []string{"3 imull %ebx, %eax", "1 addq %rcx, %rax", "1 incq %rsi"}, "%rax", []int64{0, 1}},
		"equal chains share the blame":          {403, []string{"4 vaddps %ymm4, %ymm0, %ymm0", "4 vaddps %ymm4, %ymm1, %ymm1"}, "%ymm0, %ymm1", []int64{0, 1}},
		"zeroing breaks a chain":                {303, []string{"0 xorl %eax, %eax", "3 imull %ebx, %eax", "3 imull %ebx, %ecx"}, "%ecx", []int64{2}},
		"an address moves on at once": {
			1105, []string{"6L ldr q1, [x10]", "11L ldr q2, [x9], #16", "4 fmla v1.4s, v2.4s, v0.4s", "2S str q1, [x10], #16"}, "x10", []int64{0, 2, 3},
		},
		"a vector load takes longer":  {408, []string{"9L vfmadd231ss (%rsi), %xmm1, %xmm0", "1 incq %rax"}, "%xmm0", []int64{0}},
		"an accumulator is forwarded": {211, []string{"4 fmadd d0, d1, d2, d0", "1 subs x2, x2, #1"}, "d0", []int64{0}},
		"a conversion merges":         {2303, []string{"5 cvtsi2sd %rax, %xmm0", "18 sqrtsd %xmm0, %xmm0"}, "%xmm0", []int64{0, 1}},
		"RISC-V":                      {404, []string{"4L ld a2, 8(a0)", "4L ld a0, 0(a0)", "1 add a1, a1, a2"}, "a0", []int64{1}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, region(t, c.cycles, c.body...), schema.RegisterBound, c.registers, c.limiting...)
		})
	}
}

func TestAChainThroughMemoryNeedsAliasing(t *testing.T) {
	spill := func() *schema.Region {
		return region(t, 603, "1S movq %rax, (%rsp)", "5L movq (%rsp), %rax", "1 incq %rcx")
	}
	expect(t, spill(), schema.NotAnalysed, "")
	aliased := spill()
	aliased.Model.NoAlias = table.Some(false)
	expect(t, aliased, schema.MemoryBound, "", 0, 1)
}

func TestNoPressureAboveTheLimitIsNotBalanced(t *testing.T) {
	r := region(t, 900, "1 adcq %rbx, %rax")
	r.Analysis = schema.NoPressure
	expect(t, r, schema.NotAnalysed, "")
}

func TestAShortRunIsNotJudged(t *testing.T) {
	r := region(t, 9, "3 imulq %rbx, %rax")
	r.Iterations = table.Some[int64](2)
	r.TotalUops = r.Iterations
	expect(t, r, schema.NotAnalysed, "")
}

func TestAFullQueueIsBlamedOnlyIfNothingWaitsForData(t *testing.T) {
	loads := func() *schema.Region {
		r := region(t, 1400, "5L movq (%rdi), %rax", "5L movq 8(%rdi), %rbx")
		r.StallLQ = table.Some[int64](1300)
		return r
	}
	expect(t, loads(), schema.NotAnalysed, "LQ")
	analysed := loads()
	analysed.Analysis = schema.NoPressure
	expect(t, analysed, schema.DispatchBound, "LQ")
}

func TestWithoutAChainTheSlowProducerIsBlamed(t *testing.T) {
	r := region(t, 4000, "1 movl %ecx, %eax", "76 divl %r15d", "1 leal 1(%rax), %r9d")
	r.Analysis, r.RegisterShare = schema.FullAnalysis, table.Some(0.6)
	for i := range int64(2) {
		r.Edges = append(r.Edges, schema.CriticalEdge{FromInstruction: i, ToInstruction: i + 1, FromID: 3 + i, ToID: 4 + i, Kind: schema.RegisterDependency})
	}
	expect(t, r, schema.RegisterBound, "", 1)
}

func TestAGPUAtItsLimitIsStillNotAnalysed(t *testing.T) {
	r := region(t, 101, "1 v_add_f32 v1, v2, v3")
	r.Model.AMDGPU, r.Analysis = true, schema.NoPressure
	expect(t, r, schema.NotAnalysed, "")
}

func TestWaitsAreSplit(t *testing.T) {
	r := region(t, 303, "3 imulq %rbx, %rax", "1 incq %rcx")
	r.Timeline = []schema.Execution{{Dispatched: 0, Ready: 0, Issued: 1}, {Dispatched: 0, Ready: 0, Issued: 2}, {Dispatched: 1, Ready: 4, Issued: 4}}
	bottleneck.Judge(r, schema.Origin{})
	for i, want := range [][3]float64{{2, 1.5, 0.5}, {1, 0, 2}} {
		if row := r.Body[i]; [3]float64{float64(row.Executions.V), row.OperandWait.V, row.ResourceWait.V} != want {
			t.Errorf("instruction %d: %+v, want %v", i, row, want)
		}
	}
}

func TestTheBusiestUnitRaisesTheLimit(t *testing.T) {
	r := region(t, 250, "1 addq %rbx, %rax")
	r.Model.Units, r.Usage = []string{"Port0"}, []schema.UnitUsage{{Instruction: 1, Cycles: 2.375}}
	if expect(t, r, schema.ResourceBound, "Port0"); r.ThroughputLimit.V != 2.375 || r.ExcessCycles.V != 0.125 {
		t.Errorf("%v cycles above a limit of %v", r.ExcessCycles, r.ThroughputLimit)
	}
}

func TestCallsAndReturnsGetACaveat(t *testing.T) {
	for line, want := range map[string]string{"100 callq sin": "has a call", "1 blr x1": "has a call", "1 retq": "has a return"} {
		r := region(t, 403, line, "4 addsd %xmm0, %xmm1")
		if bottleneck.Judge(r, schema.Origin{}); !strings.Contains(r.Evidence, want) {
			t.Errorf("%s: %s", line, r.Evidence)
		}
	}
}
