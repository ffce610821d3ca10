package textreport

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// bottleneckSection keeps the llvm-mca regions that are furthest above their limit.
type bottleneckSection struct {
	limits   limits
	regions  ranking[schema.RegionID, region]
	verdicts map[schema.Bound]int
	// awaitsDetails saves decoding the batches that have nothing for the ranking.
	awaitsDetails bool
}

type region struct {
	schema.Bottleneck
	edges []schema.CriticalEdge
	body  []schema.RegionInstruction
	busy  []schema.BusyResource
}

func newBottleneckSection(l limits) section {
	return &bottleneckSection{limits: l, regions: newRanking[schema.RegionID](l.counted, byExcess), verdicts: map[schema.Bound]int{}}
}

func (*bottleneckSection) tables() []string {
	return []string{schema.Bottlenecks.Name, schema.CriticalEdges.Name, schema.RegionInstructions.Name, schema.BusyResources.Name}
}

func (s *bottleneckSection) subject(schema.Summary) string {
	if s.regions.seen == 0 {
		return ""
	}
	return counted(s.regions.seen, "region") + " in llvm-mca reports"
}

func (s *bottleneckSection) add(record arrow.Record) {
	if schema.Bottlenecks.Holds(record) {
		s.addRegions(schema.Bottlenecks.Match(record).Rows())
	}
	if !s.awaitsDetails {
		return
	}
	for _, edge := range schema.CriticalEdges.Match(record).Rows() {
		if r := s.regions.find(edge.RegionID); r != nil {
			r.edges = append(r.edges, edge)
		}
	}
	for _, instruction := range schema.RegionInstructions.Match(record).Rows() {
		if r := s.regions.find(instruction.RegionID); r != nil {
			r.body = append(r.body, instruction)
		}
	}
	for _, resource := range schema.BusyResources.Match(record).Rows() {
		if r := s.regions.find(resource.RegionID); r != nil {
			r.busy = append(r.busy, resource)
		}
	}
}

func (s *bottleneckSection) addRegions(rows []schema.Bottleneck) {
	// A region's instructions come in one batch with its other details, so those that have theirs are complete.
	s.awaitsDetails = s.awaitsDetails && s.regions.holds(func(r *region) bool { return r.body == nil })
	for i := range rows {
		s.verdicts[rows[i].Verdict]++
		s.awaitsDetails = s.regions.add(rows[i].RegionID, &region{Bottleneck: rows[i]}) || s.awaitsDetails
	}
}

func byExcess(a, b *region) int { return cmp.Compare(b.ExcessCycles.V, a.ExcessCycles.V) }

func (s *bottleneckSection) write(p *page, _ schema.Summary) {
	regions := s.regions.top()
	p.blank()
	p.line(0, "INSTRUCTION BOTTLENECKS, by cycles per iteration above the throughput limit")
	p.paragraph(2, "These are the figures of llvm-mca's model, not measurements: it has no caches or branch misses.")
	var counts []string
	for _, verdict := range []schema.Bound{
		schema.ResourceBound, schema.RegisterBound, schema.MemoryBound, schema.DispatchBound, schema.Balanced, schema.NotAnalysed,
	} {
		if n := s.verdicts[verdict]; n > 0 {
			counts = append(counts, number(n)+" "+string(verdict))
		}
	}
	p.paragraph(2, "Verdicts: "+strings.Join(counts, ", "))
	row := func(name, cycles, limit, above, verdict string) {
		p.line(2, left(name, 33)+" "+right(cycles, 8)+" "+right(limit, 8)+" "+right(above, 8)+"  "+left(verdict, 36))
	}
	p.blank()
	row("region", "cycles", "limit", "above", "verdict")
	for _, r := range regions {
		row(r.title(), cycleFigure(r.CyclesPerIteration), cycleFigure(r.ThroughputLimit), cycleFigure(r.ExcessCycles), r.verdict())
	}
	leftOut(p, 2, s.regions.seen-len(regions), "region")
	writeDetails(p, regions, s.limits.detailed, "region detail", func(r *region) { r.writeDetail(p, s.limits.listed) })
}

func cycleFigure(v table.Null[float64]) string {
	if !v.Valid {
		return "-"
	}
	if tooWide := 99999.995; v.V >= tooWide {
		return strconv.FormatFloat(v.V, 'f', 0, 64)
	}
	return twoDecimals(v.V)
}

// twoDecimals rounds halves up, as llvm-mca does.
func twoDecimals(v float64) string { return strconv.FormatFloat(math.Round(v*100)/100, 'f', 2, 64) }

func cycleShare(share table.Null[float64]) string { return twoDecimals(share.V*100) + "%" }

func (r *region) title() string {
	if r.Name == "" && r.Region == 0 {
		return r.Source
	}
	return strings.TrimSpace(fmt.Sprintf("%s [%d] %s", r.Source, r.Region, r.Name))
}

func (r *region) verdict() string {
	if r.LimitedBy == "" {
		return string(r.Verdict)
	}
	return string(r.Verdict) + " (" + r.LimitedBy + ")"
}

func (r *region) writeDetail(p *page, maxRows int) {
	p.paragraph(0, r.title()+": "+r.verdict())
	p.paragraph(2, r.Evidence)
	if r.CyclesPerIteration.Valid {
		text := fmt.Sprintf("%s cycles per iteration against a limit of %s%s; IPC %s over %s",
			cycleFigure(r.CyclesPerIteration), cycleFigure(r.ThroughputLimit), r.ownLimit(),
			cycleFigure(r.IPC), counted(r.Iterations.V, "iteration"))
		if r.CPU != "" {
			text += " on " + r.CPU
		}
		p.paragraph(2, text+".")
	}
	if r.PressureShare.Valid {
		p.paragraph(2, r.describePressure())
	}
	r.writeListing(p, maxRows)
}

// ownLimit gives llvm-mca's figure, where it is not the limit.
func (r *region) ownLimit() string {
	if r.ThroughputLimit.V-r.BlockRThroughput.V < 0.05 {
		return ""
	}
	return " (Block RThroughput " + rounded(r.BlockRThroughput.V) + ")"
}

func (r *region) describePressure() string {
	var busy []string
	for _, b := range r.busy {
		busy = append(busy, b.Resource+" "+cycleShare(b.Share))
	}
	resources := cycleShare(r.ResourceShare)
	if len(busy) > 0 {
		resources += " (" + strings.Join(busy, ", ") + ")"
	}
	return fmt.Sprintf("Pressure rose in %s of cycles. Causes, which overlap: resources %s, registers %s, memory %s.",
		cycleShare(r.PressureShare), resources, cycleShare(r.RegisterShare), cycleShare(r.MemoryShare))
}
