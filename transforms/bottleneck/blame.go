package bottleneck

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/schema"
)

func (l *loop) blameUnits() {
	var resources []string
	for _, u := range l.Usage {
		if l.isTotal(u) && u.Cycles >= l.busiest*tie {
			resources = append(resources, schema.ResourceOfUnit(l.Model.Units[u.Unit]))
		}
	}
	resources = slices.Compact(resources)
	l.markUsers(resources)
	names, verb := strings.Join(resources, ", "), " is busy for "
	if len(resources) > 1 {
		verb = " are each busy for up to "
	}
	l.conclude(schema.ResourceBound, names, names, verb, figure(l.busiest), " of its ", figure(l.cycles), " cycles.")
}

// blameContention names the resources that llvm-mca found busy most often.
func (l *loop) blameContention() {
	var most float64
	for i := range l.Busy {
		most = max(most, l.Busy[i].Share.V)
	}
	var resources []string
	for i := range l.Busy {
		if l.Busy[i].Share.V >= most*tie {
			resources = append(resources, l.Busy[i].Resource)
		}
	}
	l.markUsers(resources)
	names := strings.Join(resources, ", ")
	l.conclude(schema.ResourceBound, names, "Instructions that were ready waited for ", names, " in ", percent(most), " of the cycles.")
}

// markUsers marks the instructions that use the resources, but for those that only stray onto them.
func (l *loop) markUsers(resources []string) {
	const stray = 0.1
	for _, u := range l.Usage {
		if int(u.Instruction) < len(l.Body) && u.Cycles >= stray && slices.Contains(resources, schema.ResourceOfUnit(l.Model.Units[u.Unit])) {
			l.Body[u.Instruction].Limiting = true
		}
	}
}

func (l *loop) blameRecurrence(chain recurrence) {
	for _, i := range chain.instructions {
		l.Body[i].Limiting = true
	}
	names, latency := strings.Join(chain.registers, ", "), ""
	if chain.exact {
		latency = ", in a chain of about " + figure(chain.latency) + " cycles"
	}
	if chain.viaMemory {
		l.conclude(schema.MemoryBound, "", "Each iteration waits for the one before it through memory", latency,
			": a load may not pass an earlier store.", l.pressureFrom("Memory", l.MemoryShare.V))
		return
	}
	l.conclude(schema.RegisterBound, names, "Each iteration waits for the one before it through ", cmp.Or(names, "registers"), latency, ".",
		l.pressureFrom("Register", l.RegisterShare.V))
}

func (l *loop) pressureFrom(kind string, share float64) string {
	if share == 0 {
		return ""
	}
	return " " + kind + " dependencies raised pressure in " + percent(share) + " of the cycles."
}

func (l *loop) blameMemory() {
	l.markSequence()
	l.conclude(schema.MemoryBound, "", "Memory operations wait for earlier ones that they may not pass, and what needs their results waits in turn.",
		l.pressureFrom("Memory", l.MemoryShare.V))
}

// blameRegisters is for waits that no chain round the loop explains: a slow iteration may fill the model's queues, or stall it if it runs in order.
func (l *loop) blameRegisters() {
	l.conclude(schema.RegisterBound, "", "Instructions wait for their operands, and no unit is in full use.", l.blameSlowProducers(),
		l.pressureFrom("Register", l.RegisterShare.V))
	if l.mayAlias() {
		l.Evidence += " Loads may also wait for stores, as with -noalias=false."
	}
}

// blameSlowProducers marks the instructions whose results the critical sequence waits for, but for the quick ones.
func (l *loop) blameSlowProducers() string {
	const quick = 0.25
	var producers []*schema.RegionInstruction
	for i := range l.Edges {
		if e := &l.Edges[i]; e.Kind == schema.RegisterDependency {
			producers = append(producers, &l.Body[e.FromInstruction])
		}
	}
	if len(producers) == 0 {
		return ""
	}
	slowest := slices.MaxFunc(producers, func(a, b *schema.RegionInstruction) int { return cmp.Compare(a.Latency.V, b.Latency.V) })
	for _, producer := range producers {
		producer.Limiting = float64(producer.Latency.V) >= float64(slowest.Latency.V)*quick
	}
	if !slowest.Latency.Valid {
		return ""
	}
	return " The slowest that they wait for is instruction " + strconv.FormatInt(slowest.Instruction, 10) + ", with a latency of " +
		strconv.FormatInt(slowest.Latency.V, 10) + "."
}

// markSequence marks the ends of the critical sequence's data dependencies.
func (l *loop) markSequence() {
	for i := range l.Edges {
		if e := &l.Edges[i]; e.Kind != schema.ResourceDependency {
			l.Body[e.FromInstruction].Limiting, l.Body[e.ToInstruction].Limiting = true, true
		}
	}
}

// blameLatency marks the slowest instructions of a GPU loop, if waiting for one would account for much of the excess.
func (l *loop) blameLatency() string {
	var longest int64
	for i := range l.Body {
		longest = max(longest, l.Body[i].Latency.V)
	}
	if !l.Model.AMDGPU || float64(longest) < (l.steady-l.limit)/2 {
		return ""
	}
	for i := range l.Body {
		row := &l.Body[i]
		row.Limiting = row.Latency.V == longest && (row.MayLoad.V || !row.MayStore.V)
	}
	return " The slowest instructions have a latency of " + strconv.FormatInt(longest, 10) + " cycles."
}

func (l *loop) describeStall(stall schema.Stall) string {
	return "Dispatch stalled in " + strconv.FormatInt(stall.Cycles.V, 10) + " of " + strconv.FormatInt(l.TotalCycles.V, 10) + " cycles (" +
		percent(l.stallShare(stall)) + ") on " + stall.Name + ": " + stall.Meaning + "."
}

// figure has up to two decimals.
func figure(v float64) string { return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64) }

func percent(share float64) string { return schema.Percent(share, false) }
