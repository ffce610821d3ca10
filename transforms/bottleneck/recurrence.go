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

// closestRecurrence finds the chains that best account for an iteration that takes between least and most cycles.
// llvm-mca's critical sequence often misses them: it holds one path, which may go round another register.
func closestRecurrence(body []schema.RegionInstruction, least, most float64) recurrence {
	const closeEnough = 0.75
	flow := newDataflow(body)
	if len(flow.names)*len(body) > maxSteps {
		return recurrence{}
	}
	var best recurrence
	distance := func(latency float64) float64 { return max(least-latency, latency-most, 0) }
	for register := range flow.names {
		latency, chain := flow.chainOf(register, body)
		if latency < least*closeEnough || latency > most && !slices.ContainsFunc(chain, func(i int) bool { return flow.steps[i].mayBypass }) {
			continue
		}
		if best.latency == 0 || distance(latency) < distance(best.latency) {
			best = recurrence{latency: latency, exact: distance(latency) <= most*(1-tie)}
		}
		if latency == best.latency {
			best.registers, best.instructions = append(best.registers, flow.spellings[register]), append(best.instructions, chain...)
		}
	}
	return best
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
		if step.write >= 0 {
			producer[step.write] = made
		}
	}
	for i := producer[register]; i >= 0; i = previous[i] {
		latency, chain = max(latency, finish[i]), append(chain, i)
	}
	return latency, chain
}
