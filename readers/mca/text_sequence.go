package mca

import (
	"bytes"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// drawing follows the critical sequence down the page.
type drawing struct {
	started bool
	// from is where the next edge starts, and last the instruction in the last row.
	from, last int64
	// wrapped is set if the last row is the end of an edge that went back to the top, after which llvm-mca lists no more.
	wrapped bool
	// marked is set after "< loop carried >".
	marked bool
}

func (r *textRegion) readSequence(line []byte) bool {
	d := &r.sequence
	rest, starts := cutWords(line, "+----<")
	rest, ends := cutWords(rest, "+---->")
	rest, _ = cutWords(rest, "|")
	if _, ok := cutWords(rest, "< loop carried >"); ok {
		d.marked, d.wrapped = true, false
		return true
	}
	number, rest, ok := bytes.Cut(rest, []byte("."))
	index := parseCount(number)
	if !ok || !index.Valid {
		return false
	}
	if index.V >= maxInstructions || r.Instructions > 0 && index.V >= r.Instructions {
		r.fail("the critical sequence names an instruction that the region does not have")
		return true
	}
	assembly, note, _ := bytes.Cut(rest, []byte("## "))
	r.instruction(int(index.V), bytes.TrimSpace(assembly))
	switch {
	case starts:
		d.started, d.from = true, index.V
	case ends:
		edge := schema.CriticalEdge{FromInstruction: d.from, ToInstruction: index.V, LoopCarried: d.from >= index.V}
		if !d.started || !readNote(&edge, note) || edge.LoopCarried != d.marked {
			r.fail("this edge of the critical sequence is cut short or damaged")
		}
		d.wrapped = d.marked && len(r.Edges) > 0
		r.Edges, d.from, d.marked = append(r.Edges, edge), index.V, false
	}
	d.last = index.V
	return true
}

// readNote reads why an edge is there.
func readNote(edge *schema.CriticalEdge, note []byte) bool {
	if register, ok := cutWords(note, "REGISTER dependency:"); ok {
		edge.Kind, edge.Register = schema.RegisterDependency, string(register)
		return len(register) > 0
	}
	if _, ok := cutWords(note, "MEMORY dependency."); ok {
		edge.Kind, edge.ResourceOrRegID = schema.MemoryDependency, table.Some[uint64](0)
		return true
	}
	rest, ok := cutWords(note, "RESOURCE interference:")
	name, rest := cutField(rest)
	rest, _ = cutWords(rest, "[ probability:")
	edge.Kind, edge.Resource, edge.Probability = schema.ResourceDependency, string(name), parseShare(rest)
	return ok && edge.Probability.Valid
}

func (r *textRegion) endSequence() {
	d := r.sequence
	if len(r.Edges) == 0 || d.marked || !d.wrapped && d.last < r.Instructions-1 {
		r.fail("the critical sequence is cut short")
	}
}

// numberEdges gives the edges the ids that they have in JSON, where only the first may start in the first of the loop's three copies.
func (r *textRegion) numberEdges() {
	n := max(r.Instructions, int64(len(r.Body)))
	if r.Instructions = n; len(r.Edges) == 0 {
		return
	}
	resources, copyOfLoop := resourcesOf(r.units), int64(1)
	if r.Edges[0].LoopCarried {
		copyOfLoop = 0
	}
	for i := range r.Edges {
		edge := &r.Edges[i]
		edge.FromID = copyOfLoop*n + edge.FromInstruction
		if edge.LoopCarried {
			copyOfLoop++
		}
		edge.ToID = copyOfLoop*n + edge.ToInstruction
		if edge.Kind == schema.ResourceDependency {
			edge.ResourceOrRegID = maskOfResource(resources, edge.Resource)
		}
	}
	if copyOfLoop > 2 {
		r.fail("the critical sequence goes round the loop more than twice")
	}
}
