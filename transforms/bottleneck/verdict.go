package bottleneck

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/schema"
)

const (
	// slack is how far above a limit a loop may run and still be held by it.
	slack = 1.1
	// packingSlack takes its place if nothing waits: micro-operations seldom fill every dispatch group.
	packingSlack = 1.3
	// tie is how near to the busiest unit another must be to share the blame.
	tie = 0.95
	// telling is the share of cycles from which a cause counts as evidence by itself.
	telling = 0.1
	// maxStartUp is the share of a simulation that may go on filling the pipeline.
	maxStartUp = 0.25
)

// loop is a region with the figures that its verdict rests on, in cycles per iteration.
//
// The verdict starts from what bounds an iteration, and not from llvm-mca's pressure and critical
// sequence: those show where instructions queued, which need not be what made the loop slow.
type loop struct {
	*schema.Region
	cycles float64
	// steady leaves out an estimate of the cycles that fill the pipeline.
	steady float64
	// busiest is the use of the busiest unit, dispatch the time to dispatch, and limit the greatest of those and llvm-mca's own.
	busiest, dispatch, limit float64
}

func measure(r *schema.Region) loop {
	iterations := float64(r.Iterations.V)
	l := loop{Region: r, cycles: r.CyclesPerIteration.V, dispatch: float64(r.TotalUops.V) / iterations / float64(r.DispatchWidth.V)}
	for _, u := range r.Usage {
		if l.isTotal(u) {
			l.busiest = max(l.busiest, u.Cycles)
		}
	}
	l.limit = max(l.busiest, l.dispatch, r.BlockRThroughput.V)
	var sum, longest float64
	for i := range r.Body {
		latency := float64(r.Body[i].Latency.V)
		sum, longest = sum+latency, max(longest, latency)
	}
	// The first iteration's longest chain is taken to be at most four of the slowest instruction.
	const stages, depth = 3, 4
	l.steady = l.cycles - (stages+min(sum, depth*longest))/iterations
	return l
}

func (l *loop) isTotal(u schema.UnitUsage) bool { return int64(u.Instruction) == l.Instructions }

func (l *loop) judge() {
	switch {
	case l.Model.AMDGPU:
		l.unexplained("llvm-mca has no bottleneck analysis for AMDGPU, which it models in order.")
	case l.cycles <= l.limit*slack:
		l.atLimit()
	case l.steady < l.cycles*(1-maxStartUp):
		l.conclude(schema.NotAnalysed, "", "Too few iterations to tell the loop from the filling of the pipeline; raise -iterations.")
	case l.steady <= l.limit*slack:
		l.atLimit()
		l.Evidence += " Filling the pipeline adds to a run this short."
	default:
		l.aboveLimit()
	}
}

func (l *loop) conclude(verdict schema.Bound, limitedBy string, evidence ...string) {
	l.Verdict, l.LimitedBy, l.Evidence = verdict, limitedBy, strings.Join(evidence, "")
}

func (l *loop) atLimit() {
	unitsAtLimit, dispatchAtLimit := l.busiest >= l.limit*tie, l.dispatch >= l.limit*tie
	pressed := l.ResourceShare.V > 0
	switch {
	case !pressed && l.limit <= 1:
		l.conclude(schema.Balanced, "", "It runs at its throughput limit, which is at most one cycle.")
	case !pressed && unitsAtLimit && dispatchAtLimit:
		l.conclude(schema.Balanced, "", "It runs at its throughput limit, with dispatch and the busiest unit both in full use.")
	case unitsAtLimit:
		l.blameUnits()
	case dispatchAtLimit:
		l.conclude(schema.DispatchBound, "width", "Dispatching ", figure(float64(l.TotalUops.V)/float64(l.Iterations.V)), " micro-operations, ",
			strconv.FormatInt(l.DispatchWidth.V, 10), " a cycle, takes ", figure(l.dispatch), " of its ", figure(l.cycles), " cycles.")
	case pressed:
		l.blameContention()
	default:
		l.conclude(schema.ResourceBound, "", "It runs at a throughput limit that dispatch does not set. The report does not show which resource does.")
	}
}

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

func (l *loop) aboveLimit() {
	chain := l.closestRecurrence()
	carriedByMemory := slices.ContainsFunc(l.Edges, func(e schema.CriticalEdge) bool { return e.LoopCarried && e.Kind == schema.MemoryDependency })
	stall := l.worstStall()
	switch {
	case chain.exact:
		l.blameRecurrence(chain)
	case carriedByMemory || l.MemoryShare.V >= max(telling, l.RegisterShare.V, l.ResourceShare.V):
		l.blameMemory()
	case chain.latency > 0 && l.DataShare.V > 0:
		l.blameRecurrence(chain)
	case l.RegisterShare.V >= max(telling, l.ResourceShare.V):
		l.blameRegisters()
	case l.ResourceShare.V >= telling && len(l.Busy) > 0:
		l.blameContention()
	case l.Analysis != "" && l.steady <= l.limit*packingSlack:
		l.atLimit()
	case l.stallShare(stall) >= telling && (stall.Name == "GROUP" || l.Analysis != "" && stall.Name != "SCHEDQ" && l.DataShare.V == 0):
		// A queue also fills behind a dependency, so it takes the analysis to rule that out.
		l.conclude(schema.DispatchBound, stall.Name, l.describeStall(stall))
	case l.Analysis == "":
		l.unexplained("The report has no bottleneck analysis: that takes -bottleneck-analysis, and for JSON, LLVM 20.")
	case l.Analysis == schema.NoPressure:
		l.unexplained("llvm-mca names no cause, which does not mean that there is none: it names one only once dispatch stalls.")
	default:
		l.unexplained("llvm-mca finds too little pressure to explain it.")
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

func (l *loop) blameRegisters() {
	l.markSequence()
	l.conclude(schema.RegisterBound, "", "Instructions wait for their operands, and no unit is in full use.", l.pressureFrom("Register", l.RegisterShare.V))
	if l.mayAlias() {
		l.Evidence += " Loads may also wait for stores, as with -noalias=false."
	}
}

// markSequence marks the ends of the critical sequence's data dependencies.
func (l *loop) markSequence() {
	for i := range l.Edges {
		if e := &l.Edges[i]; e.Kind != schema.ResourceDependency {
			l.Body[e.FromInstruction].Limiting, l.Body[e.ToInstruction].Limiting = true, true
		}
	}
}

// unexplained gives what can be said without an analysis.
func (l *loop) unexplained(why string) {
	stall := l.worstStall()
	switch {
	case l.steady <= l.limit*slack:
		l.atLimit()
		l.conclude(schema.NotAnalysed, l.LimitedBy, why, " ", l.Evidence)
	case l.stallShare(stall) >= telling:
		l.conclude(schema.NotAnalysed, stall.Name, why, " ", l.describeStall(stall), l.blameLatency())
	case !stall.Cycles.Valid:
		l.conclude(schema.NotAnalysed, "", why, " It runs above its limit; -dispatch-stats would show the stalls.", l.blameLatency())
	default:
		l.conclude(schema.NotAnalysed, "", why, " It runs above its limit, with few stalls counted.", l.blameLatency())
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

func (l *loop) worstStall() schema.Stall {
	stalls := l.Stalls()
	return slices.MaxFunc(stalls[:], func(a, b schema.Stall) int { return cmp.Compare(a.Cycles.V, b.Cycles.V) })
}

func (l *loop) stallShare(stall schema.Stall) float64 {
	return schema.CycleShare(stall.Cycles.V, l.TotalCycles.V).V
}

func (l *loop) describeStall(stall schema.Stall) string {
	return "Dispatch stalled in " + strconv.FormatInt(stall.Cycles.V, 10) + " of " + strconv.FormatInt(l.TotalCycles.V, 10) + " cycles (" +
		percent(l.stallShare(stall)) + ") on " + stall.Name + ": " + stall.Meaning + "."
}

// figure has up to two decimals.
func figure(v float64) string { return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64) }

func percent(share float64) string { return strconv.FormatFloat(share*100, 'f', 2, 64) + "%" }
