package schema

import (
	"math"
	"strings"

	"kernlens/internal/table"
)

// The forms of an llvm-mca report, as the inputs table names them.
const (
	MCAJSONFormat = "mca-json"
	MCATextFormat = "mca-text"
)

// ModelRun is what holds for all the regions of one llvm-mca report.
type ModelRun struct {
	ModelReport
	// Units are the resources' units in the model's order.
	Units []string
	// AMDGPU marks the models whose main stalls llvm-mca's bottleneck analysis does not see.
	AMDGPU bool
}

// Region is a code region as a report gives it. A report has a few dozen rows,
// too few for Arrow batches of its own, so readers hand on these instead.
type Region struct {
	Bottleneck
	Model *ModelRun
	// OpensReport is set for the first region that is read from its report.
	OpensReport bool

	Body     []RegionInstruction
	Edges    []CriticalEdge
	Busy     []BusyResource
	Usage    []UnitUsage
	Timeline []Execution
}

// UnitUsage is the cycles per iteration for which an instruction uses a unit.
type UnitUsage struct {
	// Instruction is the length of the body for the whole iteration.
	Instruction, Unit int32
	Cycles            float64
}

// Execution is an entry of a timeline. Retired is 0 past the cycle limit.
type Execution struct{ Dispatched, Ready, Issued, Executed, Retired int32 }

// ResourceOfUnit drops the number from a unit such as Zn3LSU.1.
func ResourceOfUnit(unit string) string {
	resource, _, _ := strings.Cut(unit, ".")
	return resource
}

// CycleShare rounds as llvm-mca does, to a hundredth of a percent.
func CycleShare(cycles, total int64) table.Null[float64] {
	percent := float64(cycles) * 100 / float64(total)
	// The conversion keeps the product from being fused with the sum.
	return table.If(total > 0, math.Floor(float64(percent*100)+0.5)/1e4)
}

// Stall is a kind of dispatch stall.
type Stall struct {
	// Name is llvm-mca's.
	Name, Meaning string
	Cycles        *table.Null[int64]
}

// Stalls lists the counts in the order of the text report.
func (d *DispatchStalls) Stalls() [7]Stall {
	return [...]Stall{
		{"RAT", "register unavailable", &d.StallRAT},
		{"RCU", "reorder buffer full", &d.StallRCU},
		{"SCHEDQ", "scheduler full", &d.StallSchedQ},
		{"LQ", "load queue full", &d.StallLQ},
		{"SQ", "store queue full", &d.StallSQ},
		{"GROUP", "dispatch group rules", &d.StallGroup},
		{"USH", "other hazards, such as s_waitcnt", &d.StallUSH},
	}
}

// Cause is a line of the bottleneck analysis.
type Cause struct {
	// Key names it in JSON, and Label in text.
	Key, Label string
	Share      *table.Null[float64]
	Cycles     *table.Null[int64]
}

// Causes lists the figures in the order of the text report.
func (p *PressureCauses) Causes() [5]Cause {
	return [...]Cause{
		{"PressureIncreaseCycles", "Cycles with backend pressure increase", &p.PressureShare, &p.PressureCycles},
		{"ResourcePressureCycles", "Resource Pressure", &p.ResourceShare, &p.ResourceCycles},
		{"DataDependencyCycles", "Data Dependencies:", &p.DataShare, &p.DataCycles},
		{"RegisterDependencyCycles", "- Register Dependencies", &p.RegisterShare, &p.RegisterCycles},
		{"MemoryDependencyCycles", "- Memory Dependencies", &p.MemoryShare, &p.MemoryCycles},
	}
}

// DependencyTypes gives the kind of edge for each of llvm-mca's Type numbers.
var DependencyTypes = [...]Dependency{1: RegisterDependency, 2: MemoryDependency, 3: ResourceDependency}
