package bottleneck

import (
	"cmp"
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
	// Text has Block RThroughput to one decimal, and the other two more finely.
	const rounding = 0.051
	if l.limit = max(l.busiest, l.dispatch); r.BlockRThroughput.V > l.limit+rounding {
		l.limit = r.BlockRThroughput.V
	}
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

func (l *loop) worstStall() schema.Stall {
	stalls := l.Stalls()
	return slices.MaxFunc(stalls[:], func(a, b schema.Stall) int { return cmp.Compare(a.Cycles.V, b.Cycles.V) })
}

func (l *loop) stallShare(stall schema.Stall) float64 {
	return schema.CycleShare(stall.Cycles.V, l.TotalCycles.V).V
}
