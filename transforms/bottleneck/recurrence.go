package bottleneck

import (
	"math"
	"slices"

	"kernlens/internal/schema"
)

// maxSteps bounds the search, which follows each register through the whole body.
const maxSteps = 1 << 22

// recurrence is one or more chains of equal latency, each of which takes a value from one iteration to the next.
type recurrence struct {
	registers    []string
	instructions []int
	latency      float64
	viaMemory    bool
	// exact is set if the latency is the time that an iteration takes. Otherwise it is most of
	// that time, or more, as a bypass makes an instruction's latency overstate its part.
	exact bool
}

// closestRecurrence finds the chains that best account for the time of an iteration.
// llvm-mca's critical sequence often misses them: it holds one path, which may go round another register.
func (l *loop) closestRecurrence() recurrence {
	const maxLate = 4
	flow := newDataflow(l.Body, l.mayAlias(), 0)
	best := l.closestIn(flow)
	// A chain that is too long may fit once a forwarded operand is read later.
	for late := 1.0; !best.exact && best.latency > l.cycles && flow.mayBeLate && late <= maxLate; late++ {
		if chain := l.closestIn(newDataflow(l.Body, l.mayAlias(), late)); chain.exact {
			return chain
		}
	}
	return best
}

func (l *loop) closestIn(flow *dataflow) (best recurrence) {
	const closeEnough = 0.75
	// A chain that falls short leaves time unexplained, which a longer one with a bypass does not.
	distance := func(latency float64) float64 {
		if latency < l.steady*tie {
			return math.MaxInt32 - latency
		}
		return max(latency-l.cycles, 0)
	}
	consider := func(chain recurrence) {
		mayBypass := slices.ContainsFunc(chain.instructions, func(i int) bool { return flow.steps[i].mayBypass })
		switch {
		case chain.latency < l.steady*closeEnough || chain.latency > l.cycles && !mayBypass:
		case chain.latency == best.latency:
			best.registers, best.instructions = append(best.registers, chain.registers...), append(best.instructions, chain.instructions...)
			best.viaMemory = best.viaMemory || chain.viaMemory
		case best.latency == 0 || distance(chain.latency) < distance(best.latency),
			distance(chain.latency) == distance(best.latency) && chain.latency > best.latency:
			best = chain
		}
	}
	if len(flow.names)*len(l.Body) <= maxSteps {
		for register := range flow.names {
			consider(flow.chainOf(register))
		}
	}
	if best.latency == 0 {
		consider(l.closedSequence())
	}
	best.exact = best.latency > 0 && distance(best.latency) <= l.cycles*(1-tie)
	return best
}

// mayAlias reports whether the run had -noalias=false, which a text report can only betray.
func (l *loop) mayAlias() bool {
	if l.Model.Format == schema.MCAJSONFormat {
		return l.Model.NoAlias.Valid && !l.Model.NoAlias.V
	}
	return l.MemoryShare.V > 0 || slices.ContainsFunc(l.Edges, func(e schema.CriticalEdge) bool { return e.Kind == schema.MemoryDependency })
}

// closedSequence returns the slowest stretch of the critical sequence that comes back to its start through registers alone.
// It sees the flags and implicit operands that the text of instructions does not show, and chains that take two iterations.
func (l *loop) closedSequence() (slowest recurrence) {
	// left gives the step at which the sequence last left each instruction.
	left := map[int64]int{}
	for step := range l.Edges {
		e := &l.Edges[step]
		if e.Kind != schema.RegisterDependency {
			clear(left)
			continue
		}
		left[e.FromInstruction] = step
		start, closed := left[e.ToInstruction]
		if !closed {
			continue
		}
		var chain recurrence
		for _, edge := range l.Edges[start : step+1] {
			chain.instructions = append(chain.instructions, int(edge.FromInstruction))
			chain.latency += float64(l.Body[edge.FromInstruction].Latency.V)
		}
		if chain.latency /= float64((e.ToID - l.Edges[start].FromID) / l.Instructions); chain.latency > slowest.latency {
			slowest = chain
		}
		clear(left)
	}
	return slowest
}

// chainOf returns the slowest chain from the value that a register has at the top of the loop to the one that it has at the bottom.
func (f *dataflow) chainOf(register int) (chain recurrence) {
	const incoming = -1
	// value is when a register's is ready, counted from the incoming one, and which instruction made it.
	type value struct {
		ready    float64
		producer int
	}
	type link struct{ previous, register int }
	unrelated := math.Inf(-1)
	values, links := slices.Repeat([]value{{unrelated, incoming}}, len(f.names)), make([]link, len(f.steps))
	values[register].ready = 0
	for i, step := range f.steps {
		start := unrelated
		for _, read := range step.reads {
			if v := values[read.register]; v.ready-read.cycle > start {
				start, links[i] = v.ready-read.cycle, link{v.producer, read.register}
			}
		}
		for _, write := range step.writes {
			values[write.register] = value{start + write.cycle, i}
		}
	}
	last := values[register]
	if last.ready <= 0 {
		return recurrence{}
	}
	if chain.latency = last.ready; register != memory {
		chain.registers = []string{f.spellings[register]}
	}
	for i := last.producer; i != incoming; i = links[i].previous {
		chain.instructions, chain.viaMemory = append(chain.instructions, i), chain.viaMemory || links[i].register == memory
	}
	return chain
}
