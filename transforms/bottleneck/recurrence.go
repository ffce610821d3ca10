package bottleneck

import (
	"math"
	"slices"

	"kernlens/internal/schema"
)

// maxSteps bounds the search, which follows each register through the whole body.
const maxSteps = 1 << 22

// recurrence is one or more chains of equal latency, each of which takes a register from one iteration to the next.
type recurrence struct {
	registers    []string
	instructions []int
	latency      float64
	// exact is set if the latency is the time that an iteration takes. Otherwise it is most of
	// that time, or more: a load or a bypass can make an instruction's latency overstate its part.
	exact bool
}

// closestRecurrence finds the chains that best account for the time of an iteration.
// llvm-mca's critical sequence often misses them: it holds one path, which may go round another register.
func (l *loop) closestRecurrence() (best recurrence) {
	const closeEnough = 0.75
	flow := newDataflow(l.Body)
	distance := func(latency float64) float64 { return max(l.steady-latency, latency-l.cycles, 0) }
	consider := func(latency float64, chain []int, register ...string) {
		if latency < l.steady*closeEnough || latency > l.cycles && !slices.ContainsFunc(chain, func(i int) bool { return flow.steps[i].mayBypass }) {
			return
		}
		if best.latency == 0 || distance(latency) < distance(best.latency) {
			best = recurrence{latency: latency, exact: distance(latency) <= l.cycles*(1-tie)}
		}
		if latency == best.latency {
			best.registers, best.instructions = append(best.registers, register...), append(best.instructions, chain...)
		}
	}
	if len(flow.names)*len(l.Body) <= maxSteps {
		for register := range flow.names {
			if latency, chain := flow.chainOf(register, l.Body); len(chain) > 0 {
				consider(latency, chain, flow.spellings[register])
			}
		}
	}
	if best.latency == 0 {
		consider(l.closedSequence())
	}
	return best
}

// closedSequence returns a stretch of the critical sequence that comes back to its start through registers alone.
// It sees the flags and implicit operands that the text of instructions does not show.
func (l *loop) closedSequence() (latency float64, chain []int) {
	for i := range l.Edges {
		e := &l.Edges[i]
		if e.Kind != schema.RegisterDependency {
			chain = chain[:0]
			continue
		}
		chain = append(chain, int(e.FromInstruction))
		if start := slices.Index(chain, int(e.ToInstruction)); start >= 0 {
			for _, instruction := range chain[start:] {
				latency += float64(l.Body[instruction].Latency.V)
			}
			return latency, chain[start:]
		}
	}
	return 0, nil
}

// chainOf returns the slowest chain from the value that a register has at the top of the loop to the one that it has at the bottom.
func (f *dataflow) chainOf(register int, body []schema.RegionInstruction) (latency float64, chain []int) {
	const unrelated, incoming = -2, -1
	// producer says which instruction made each register's value from the incoming one.
	producer := slices.Repeat([]int{unrelated}, len(f.names))
	producer[register] = incoming
	finish, previous := make([]float64, len(body)), make([]int, len(body))
	for i, step := range f.steps {
		start, made := math.Inf(-1), unrelated
		for _, read := range step.reads {
			switch p := producer[read]; {
			case p == incoming && start < 0:
				start, previous[i], made = 0, p, i
			case p >= 0 && finish[p] > start:
				start, previous[i], made = finish[p], p, i
			}
		}
		finish[i] = start + float64(body[i].Latency.V)
		for _, write := range step.writes {
			producer[write] = made
		}
	}
	for i := producer[register]; i >= 0; i = previous[i] {
		latency, chain = max(latency, finish[i]), append(chain, i)
	}
	return latency, chain
}
