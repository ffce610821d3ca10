package htmlreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/textreport"
)

const (
	picturedRegions = 1000
	drawnEdges      = 40
	// A longer region shows only the instructions that matter.
	listedInstructions = 32
)

type sequence struct {
	Instructions []instruction `json:"instructions"`
	Edges        []edge        `json:"edges,omitzero"`
}

type instruction struct {
	Index    int64  `json:"index"`
	Assembly string `json:"assembly"`
	Limiting bool   `json:"limiting,omitzero"`
}

type edge struct {
	From        int64             `json:"from"`
	To          int64             `json:"to"`
	Kind        schema.Dependency `json:"kind"`
	On          string            `json:"on"`
	LoopCarried bool              `json:"loopCarried"`
}

type region struct {
	*schema.Bottleneck
	sequence  sequence
	edgeCount int
	limiting  int
}

func bottleneckSections(source *table.Source) []*section {
	bottlenecks, total := mostUrgent(schema.Bottlenecks.From(source), func(a, b *schema.Bottleneck) int {
		return cmp.Or(trueFirst(hasCause(a), hasCause(b)),
			descending(a.ExcessCycles.V, b.ExcessCycles.V), descending(a.CyclesPerIteration.V, b.CyclesPerIteration.V))
	})
	regions, pictured := make([]region, len(bottlenecks)), map[schema.RegionID]*region{}
	for i, b := range bottlenecks {
		if regions[i].Bottleneck = b; i < picturedRegions {
			pictured[b.RegionID] = &regions[i]
		}
	}
	for e := range schema.CriticalEdges.From(source) {
		if r := pictured[e.RegionID]; r != nil {
			r.addEdge(e)
		}
	}
	for i := range schema.RegionInstructions.From(source) {
		if r := pictured[i.RegionID]; r != nil {
			r.addInstruction(i)
		}
	}
	s := &section{
		ID: "bottlenecks", Title: "Bottlenecks", total: total,
		Lead: "llvm-mca's model, not measurements. Regions with a known cause come first, by cycles above the limit.",
		columns: []column{
			{"verdict", verdictColumn}, {"region", nameColumn}, {"report", pathColumn}, {"cycles per iteration", numberColumn},
			{"throughput limit", numberColumn}, {"IPC", numberColumn}, {"limited by", textColumn},
		},
	}
	for i := range regions {
		s.rows = append(s.rows, regions[i].row())
	}
	s.keepDetails(picturedRegions)
	return []*section{s}
}

func hasCause(b *schema.Bottleneck) bool {
	return b.Verdict != schema.Balanced && b.Verdict != schema.NotAnalysed
}

func (r *region) addEdge(e *schema.CriticalEdge) {
	if r.edgeCount++; r.edgeCount <= drawnEdges {
		on := textreport.Fit(cmp.Or(e.Resource, e.Register), 40)
		r.sequence.Edges = append(r.sequence.Edges, edge{e.FromInstruction, e.ToInstruction, e.Kind, on, e.LoopCarried})
	}
}

func (r *region) addInstruction(i *schema.RegionInstruction) {
	onSequence := slices.ContainsFunc(r.sequence.Edges, func(e edge) bool { return e.From == i.Instruction || e.To == i.Instruction })
	if i.Limiting {
		r.limiting++
	}
	if onSequence || r.Instructions <= listedInstructions || i.Limiting && r.limiting <= listedInstructions {
		assembly := textreport.Fit(strings.Join(strings.Fields(i.Assembly), " "), 100)
		r.sequence.Instructions = append(r.sequence.Instructions, instruction{i.Instruction, assembly, i.Limiting})
	}
}

func (r *region) row() row {
	d := &detail{}
	if listed := len(r.sequence.Instructions); listed > 0 {
		f := figure{Sequence: &r.sequence}
		if r.edgeCount == 0 {
			f = figure{Listing: &r.sequence, Note: "The report gives no critical sequence."}
		} else if r.edgeCount > drawnEdges {
			f.Note = fmt.Sprintf("Only the first %d of %s are drawn.", drawnEdges, textreport.Counted(r.edgeCount, "edge"))
		}
		if int64(listed) < r.Instructions {
			f.Note += fmt.Sprintf(" Only %d of %s are listed.", listed, textreport.Counted(r.Instructions, "instruction"))
		}
		d.Figures = append(d.Figures, f)
	}
	if r.PressureShare.Valid {
		share := func(label string, v table.Null[float64]) bar {
			return bar{label, finite(v.V), textreport.Percent(v, false)}
		}
		d.Figures = append(d.Figures, figure{Note: "Shares of all cycles. The causes overlap, so they do not add up.", Bars: &bars{
			"Cycles in which back-end pressure rose", []bar{
				share("any cause", r.PressureShare), share("busy resource", r.ResourceShare),
				share("register dependency", r.RegisterShare), share("memory dependency", r.MemoryShare),
			},
		}})
	}
	d.fact("evidence", r.Evidence)
	d.fact("CPU", r.CPU)
	t := notable
	if !hasCause(r.Bottleneck) {
		t = measured
	}
	return row{t, []cell{
		text(string(r.Verdict)), text(cmp.Or(r.Name, fmt.Sprintf("region %d", r.Region))), text(r.Source),
		amount(r.CyclesPerIteration), amount(r.ThroughputLimit), amount(r.IPC), text(r.LimitedBy),
	}, d}
}
