// Package bottleneck says what limits each loop in an llvm-mca report, and makes the rows.
package bottleneck

import (
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Judge completes a region from a reader: its rows' keys, its waits and its verdict.
func Judge(r *schema.Region, origin schema.Origin) {
	r.Origin, r.Report, r.CPU = origin, r.Model.Report, r.Model.CPU
	for i := range r.Body {
		r.Body[i].RegionID, r.Body[i].Instruction = r.RegionID, int64(i)
	}
	for i := range r.Edges {
		r.Edges[i].RegionID, r.Edges[i].Step = r.RegionID, int64(i)
	}
	for i := range r.Busy {
		r.Busy[i].RegionID = r.RegionID
	}
	splitWaits(r)
	if !r.Iterations.Valid {
		r.Verdict, r.Evidence = schema.NotAnalysed, "The report has no summary, so it does not say how long an iteration takes."
		return
	}
	r.CyclesPerIteration = table.Some(float64(r.TotalCycles.V) / float64(r.Iterations.V))
	l := measure(r)
	r.ThroughputLimit, r.ExcessCycles = table.Some(l.limit), table.Some(max(l.cycles-l.limit, 0))
	l.judge()
	r.Evidence += unmodelledFlow(r.Body)
}

// unmodelledFlow repeats what llvm-mca says only on stderr.
func unmodelledFlow(body []schema.RegionInstruction) (caveat string) {
	for i := range body {
		switch mnemonic, operands := cutMnemonic(body[i].Assembly); mnemonic {
		case "ret", "retq", "retl":
			caveat = " The region has a return, so it may not be one loop; LLVM-MCA-BEGIN and LLVM-MCA-END mark one."
		case "call", "callq", "calll", "bl", "blr", "jal", "jalr", "s_swappc_b64":
			// On PowerPC, a bare blr returns.
			if operands != "" {
				return " The region has a call, which llvm-mca does not model: the figures leave out the function called."
			}
		}
	}
	return caveat
}

// splitWaits averages each instruction's waits over the timeline.
func splitWaits(r *schema.Region) {
	for i := range min(len(r.Body), len(r.Timeline)) {
		var executions, forOperands, forResource int64
		for k := i; k < len(r.Timeline); k += len(r.Body) {
			e := r.Timeline[k]
			executions++
			forOperands += int64(max(e.Ready-e.Dispatched, 0))
			forResource += int64(max(e.Issued-max(e.Ready, e.Dispatched), 0))
		}
		row := &r.Body[i]
		row.Executions = table.Some(executions)
		row.OperandWait = table.Some(float64(forOperands) / float64(executions))
		row.ResourceWait = table.Some(float64(forResource) / float64(executions))
	}
}
