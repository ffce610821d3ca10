package mcajson

import (
	"math"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// The fields are in llvm-mca's order, which is that of their keys.

type document struct {
	CodeRegions          []*codeRegion
	SimulationParameters parameters `json:",omitzero"`
	TargetInfo           targetInfo
}

type parameters struct {
	Dispatch         *int64 `json:"-dispatch,omitzero"`
	LoadQueue        *int64 `json:"-lqueue,omitzero"`
	MArch            string `json:"-march"`
	MCPU             string `json:"-mcpu"`
	MTriple          string `json:"-mtriple"`
	NoAlias          *bool  `json:"-noalias,omitzero"`
	RegisterFileSize *int64 `json:"-register-file-size,omitzero"`
	StoreQueue       *int64 `json:"-squeue,omitzero"`
}

type targetInfo struct {
	CPUName   string `json:",omitzero"`
	Resources []string
}

type codeRegion struct {
	BottleneckAnalysis   *analysis                                   `json:",omitzero"`
	DispatchStatistics   map[string]int64                            `json:",omitempty"`
	InstructionInfoView  struct{ InstructionList []instructionInfo } `json:",omitzero"`
	Instructions         []string
	Name                 string
	ResourcePressureView struct{ ResourcePressureInfo []usage } `json:",omitzero"`
	SummaryView          *summary                               `json:",omitzero"`
	TimelineView         struct{ TimelineInfo []execution }     `json:",omitzero"`
}

type analysis struct {
	DataDependencyCycles     *int64              `json:",omitzero"`
	DependencyEdge           []edge              `json:",omitzero"`
	MemoryDependencyCycles   *int64              `json:",omitzero"`
	PressureIncreaseCycles   *int64              `json:",omitzero"`
	RegisterDependencyCycles *int64              `json:",omitzero"`
	ResourcePressure         []map[string]*int64 `json:",omitzero"`
	ResourcePressureCycles   *int64              `json:",omitzero"`
	// RoundedCycles is ours. It says that some counts are only the nearest to a text report's percentages.
	RoundedCycles bool   `json:",omitzero"`
	TotalCycles   *int64 `json:",omitzero"`
}

// cycles returns a count, or failing that the nearest one to its share.
func (a *analysis) cycles(count table.Null[int64], share table.Null[float64]) *int64 {
	if count.Valid || a.TotalCycles == nil {
		return pointer(count)
	}
	a.RoundedCycles = true
	return new(int64(math.Round(share.V * float64(*a.TotalCycles))))
}

type edge struct {
	FromID          int64
	ResourceOrRegID *uint64 `json:",omitzero"`
	ToID            int64
	Type            int
}

type instructionInfo struct {
	Instruction     int64
	Latency         *int64 `json:",omitzero"`
	NumMicroOpcodes int64
	RThroughput     *float64 `json:",omitzero"`
	SideEffects     *bool    `json:"hasUnmodeledSideEffects,omitzero"`
	MayLoad         *bool    `json:"mayLoad,omitzero"`
	MayStore        *bool    `json:"mayStore,omitzero"`
}

type usage struct {
	InstructionIndex int64
	ResourceIndex    int
	ResourceUsage    float64
}

type summary struct {
	BlockRThroughput float64
	DispatchWidth    int64
	IPC              *float64 `json:",omitzero"`
	Instructions     int64
	Iterations       int64
	TotalCycles      int64
	TotalUops        int64    `json:"TotaluOps"`
	UopsPerCycle     *float64 `json:"uOpsPerCycle,omitzero"`
}

type execution struct{ CycleDispatched, CycleExecuted, CycleIssued, CycleReady, CycleRetired int64 }

func pointer[T comparable](v table.Null[T]) *T {
	if !v.Valid {
		return nil
	}
	return &v.V
}

func newParameters(p schema.SimulationParameters) parameters {
	return parameters{
		pointer(p.Dispatch), pointer(p.LoadQueue), p.MArch, p.MCPU, p.MTriple, pointer(p.NoAlias), pointer(p.RegisterFileSize), pointer(p.StoreQueue),
	}
}

func newCodeRegion(b *schema.Bottleneck) codeRegion {
	r := codeRegion{Name: b.Name, DispatchStatistics: map[string]int64{}}
	if b.Iterations.Valid {
		r.SummaryView = &summary{
			b.BlockRThroughput.V, b.DispatchWidth.V, pointer(b.IPC), b.Instructions * b.Iterations.V, b.Iterations.V,
			b.TotalCycles.V, b.TotalUops.V, pointer(b.UopsPerCycle),
		}
	}
	for _, stall := range b.Stalls() {
		if stall.Cycles.Valid {
			r.DispatchStatistics[stall.Name] = stall.Cycles.V
		}
	}
	switch b.Analysis {
	case schema.NoPressure:
		r.BottleneckAnalysis = &analysis{PressureIncreaseCycles: new(int64)}
	case schema.FullAnalysis:
		a := &analysis{DependencyEdge: []edge{}, ResourcePressure: []map[string]*int64{}, TotalCycles: pointer(b.TotalCycles)}
		a.PressureIncreaseCycles, a.ResourcePressureCycles = a.cycles(b.PressureCycles, b.PressureShare), a.cycles(b.ResourceCycles, b.ResourceShare)
		a.RegisterDependencyCycles, a.MemoryDependencyCycles = a.cycles(b.RegisterCycles, b.RegisterShare), a.cycles(b.MemoryCycles, b.MemoryShare)
		a.DataDependencyCycles, r.BottleneckAnalysis = a.cycles(b.DataCycles, b.DataShare), a
	}
	return r
}
