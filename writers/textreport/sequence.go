package textreport

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/schema"
)

// The margins that draw a critical sequence.
const (
	offPath   = ""
	pathStart = "+--<"
	pathStep  = "+-->"
	passed    = "|"
)

// listingRow is an instruction beside the sequence or, with none, the place where the loop goes round.
type listingRow struct {
	margin      string
	instruction *schema.RegionInstruction
	edge        *schema.CriticalEdge
}

func (row listingRow) matters() bool {
	return row.instruction == nil || row.instruction.Limiting || row.margin == pathStart || row.margin == pathStep
}

// listing has the body once, with the start of a loop-carried first edge above it and the end of a last one below.
func (r *region) listing() (rows []listingRow) {
	next := int64(0)
	listUpTo := func(end int64, margin string) {
		for ; next < end; next++ {
			rows = append(rows, listingRow{margin: margin, instruction: &r.body[next]})
		}
	}
	n := int64(len(r.body))
	for i := range r.edges {
		edge := &r.edges[i]
		if min(edge.FromInstruction, edge.ToInstruction) < 0 || max(edge.FromInstruction, edge.ToInstruction) >= n {
			break
		}
		if i == 0 {
			if !edge.LoopCarried {
				listUpTo(edge.FromInstruction, offPath)
				next++
			}
			rows = append(rows, listingRow{margin: pathStart, instruction: &r.body[edge.FromInstruction]})
		}
		if edge.LoopCarried {
			if i > 0 {
				listUpTo(n, passed)
			}
			rows = append(rows, listingRow{margin: passed})
		}
		listUpTo(edge.ToInstruction, passed)
		rows = append(rows, listingRow{pathStep, &r.body[edge.ToInstruction], edge})
		next++
	}
	listUpTo(n, offPath)
	return rows
}

func (r *region) writeListing(p *page, maxRows int) {
	rows := r.listing()
	if len(rows) == 0 {
		return
	}
	hasWaits := slices.ContainsFunc(r.body, func(i schema.RegionInstruction) bool { return i.Executions.Valid })
	line := func(margin, index, assembly, operands, resource, note string) {
		text := left(margin, 4) + right(index, 6) + " "
		if hasWaits {
			p.line(2, text+left(assembly, 42)+right(operands, 9)+right(resource, 9)+"  "+left(note, 25))
		} else {
			p.line(2, text+left(assembly, 56)+"  "+left(note, 29))
		}
	}
	heading, sequence := "instruction", ""
	if slices.ContainsFunc(r.body, func(i schema.RegionInstruction) bool { return i.Limiting }) {
		heading += " (* limits the loop)"
	}
	if len(r.edges) > 0 {
		sequence = "critical sequence"
	}
	if hasWaits {
		line("", "", "", "cycles of", "wait for", "")
	}
	line("", "", heading, "operands", "resource", sequence)
	// A long body keeps only the rows that matter.
	written, omitted := 0, 0
	for _, row := range rows {
		switch i := row.instruction; {
		case len(rows) > maxRows && !row.matters() || written >= maxRows:
			omitted += count(i != nil)
			continue
		case i == nil:
			line(row.margin, "", "< loop carried >", "", "", "")
		default:
			index := strings.Repeat("*", count(i.Limiting)) + strconv.FormatInt(i.Instruction, 10)
			line(row.margin, index, strings.Join(strings.Fields(i.Assembly), " "), cycleFigure(i.OperandWait), cycleFigure(i.ResourceWait), edgeNote(row.edge))
		}
		written++
	}
	leftOut(p, 2, omitted, "instruction")
}

func edgeNote(edge *schema.CriticalEdge) string {
	if edge == nil {
		return ""
	}
	note := string(edge.Kind) + " " + cmp.Or(edge.Resource, edge.Register)
	if edge.Probability.Valid {
		note += fmt.Sprintf(" (%.0f%%)", edge.Probability.V*100)
	}
	return note
}
