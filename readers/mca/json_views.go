package mca

import (
	"math"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Roughly what is held in memory for each thing read.
const (
	regionBytes   = 1024
	rowBytes      = 200
	listItemBytes = 24
)

// region reads the views in any order, and then checks them against one another.
func (d *decoder) region() *schema.Region {
	var (
		r                 = new(schema.Region)
		executed          table.Null[int64]
		listed, described int
		hasSummary        bool
	)
	d.hold(regionBytes)
	d.body, d.edges, d.usage, d.timeline = d.body[:0], d.edges[:0], d.usage[:0], d.timeline[:0]
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "Name":
			r.Name = d.string()
			d.hold(len(r.Name))
		case "Instructions":
			for d.open('['); d.more(); listed++ {
				assembly := d.string()
				d.hold(len(assembly))
				d.instruction(listed).Assembly = assembly
			}
		case "SummaryView":
			executed, hasSummary = d.summary(&r.RegionSummary), true
		case "InstructionInfoView":
			for d.openView("InstructionList"); d.viewItem(); described++ {
				d.instructionInfo(described)
			}
		case "ResourcePressureView":
			for d.openView("ResourcePressureInfo"); d.viewItem(); {
				d.unitUsage()
			}
		case "TimelineView":
			for d.openView("TimelineInfo"); d.viewItem(); {
				d.execution()
			}
		case "DispatchStatistics":
			d.stalls(&r.DispatchStalls)
		case "BottleneckAnalysis":
			d.analysis(r)
		default:
			d.skip()
		}
	}
	switch {
	case listed == 0:
		d.fail("the region lists no instructions")
	case described > 0 && described != listed:
		d.fail("InstructionInfoView does not have one entry for each instruction")
	case slices.ContainsFunc(d.usage, func(u schema.UnitUsage) bool { return int(u.Instruction) > listed }):
		d.fail("ResourcePressureView names an instruction that the region does not have")
	case hasSummary:
		if problem := checkSummary(&r.RegionSummary, executed, listed); problem != "" {
			d.fail(problem)
		}
	}
	if d.fault == nil {
		r.Instructions = int64(listed)
		r.Body, r.Edges, r.Usage, r.Timeline = slices.Clone(d.body), slices.Clone(d.edges), slices.Clone(d.usage), slices.Clone(d.timeline)
		d.placeEdges(r)
	}
	return r
}

// openView enters the one list that a view has.
func (d *decoder) openView(list string) {
	for d.open('{'); d.member(); d.skip() {
		if string(d.key) == list {
			d.open('[')
			return
		}
	}
	d.fail("the view has no " + list)
}

// viewItem moves to the list's next item, or else out of the view.
func (d *decoder) viewItem() bool {
	if d.more() {
		return true
	}
	for d.member() {
		d.skip()
	}
	return false
}

// instruction returns one of the body or the next, as two views describe each.
func (d *decoder) instruction(i int) *schema.RegionInstruction {
	if i == len(d.body) {
		d.body = append(d.body, schema.RegionInstruction{})
		d.hold(rowBytes)
	}
	return &d.body[i]
}

func (d *decoder) summary(s *schema.RegionSummary) (executed table.Null[int64]) {
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "Iterations":
			s.Iterations = table.Some(d.count())
		case "Instructions":
			executed = table.Some(d.count())
		case "TotalCycles":
			s.TotalCycles = table.Some(d.count())
		case "TotaluOps":
			s.TotalUops = table.Some(d.count())
		case "DispatchWidth":
			s.DispatchWidth = table.Some(d.count())
		case "IPC":
			s.IPC = table.Some(d.real())
		case "uOpsPerCycle":
			s.UopsPerCycle = table.Some(d.real())
		case "BlockRThroughput":
			s.BlockRThroughput = table.Some(d.real())
		default:
			d.skip()
		}
	}
	return executed
}

func (d *decoder) instructionInfo(i int) {
	row := d.instruction(i)
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "Instruction":
			if d.count() != int64(i) {
				d.fail("InstructionInfoView is out of order")
			}
		case "NumMicroOpcodes":
			row.Uops = table.Some(d.count())
		case "Latency":
			row.Latency = table.Some(int64(d.index()))
		case "RThroughput":
			row.RThroughput = table.Some(d.real())
		case "mayLoad":
			row.MayLoad = table.Some(d.boolean())
		case "mayStore":
			row.MayStore = table.Some(d.boolean())
		case "hasUnmodeledSideEffects":
			row.SideEffects = table.Some(d.boolean())
		default:
			d.skip()
		}
	}
}

func (d *decoder) unitUsage() {
	u := schema.UnitUsage{Instruction: -1, Unit: -1, Cycles: -1}
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "InstructionIndex":
			u.Instruction = d.index()
		case "ResourceIndex":
			u.Unit = d.index()
		case "ResourceUsage":
			u.Cycles = d.real()
		default:
			d.skip()
		}
	}
	if u.Instruction < 0 || u.Unit < 0 || u.Cycles < 0 {
		d.fail("an entry of ResourcePressureView lacks a figure")
		return
	}
	d.usage = append(d.usage, u)
	d.hold(listItemBytes)
}

func (d *decoder) execution() {
	e := schema.Execution{Dispatched: -1, Ready: -1, Issued: -1, Executed: -1, Retired: -1}
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "CycleDispatched":
			e.Dispatched = d.index()
		case "CycleReady":
			e.Ready = d.index()
		case "CycleIssued":
			e.Issued = d.index()
		case "CycleExecuted":
			e.Executed = d.index()
		case "CycleRetired":
			e.Retired = d.index()
		default:
			d.skip()
		}
	}
	if min(e.Dispatched, e.Ready, e.Issued, e.Executed, e.Retired) < 0 {
		d.fail("an entry of TimelineView lacks a cycle")
	}
	d.timeline = append(d.timeline, e)
	d.hold(listItemBytes)
}

func (d *decoder) stalls(counts *schema.DispatchStalls) {
	stalls := counts.Stalls()
	for d.open('{'); d.member(); {
		if i := slices.IndexFunc(stalls[:], func(s schema.Stall) bool { return s.Name == string(d.key) }); i >= 0 {
			*stalls[i].Cycles = table.Some(d.count())
		} else {
			d.skip()
		}
	}
}

func (d *decoder) analysis(r *schema.Region) {
	var total table.Null[int64]
	var rounded bool
	causes := r.Causes()
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "TotalCycles":
			total = table.Some(d.count())
		case "RoundedCycles": // an export of a text report
			rounded = d.boolean()
		case "ResourcePressure":
			for d.open('['); d.more(); {
				for d.open('{'); d.member(); {
					r.Busy = append(r.Busy, schema.BusyResource{Resource: d.name(d.key), Cycles: table.Some(d.count())})
					d.hold(rowBytes)
				}
			}
		case "DependencyEdge":
			for d.open('['); d.more(); {
				d.edge()
			}
		default:
			if i := slices.IndexFunc(causes[:], func(c schema.Cause) bool { return c.Key == string(d.key) }); i >= 0 {
				*causes[i].Cycles = table.Some(d.count())
			} else {
				d.skip()
			}
		}
	}
	if r.PressureCauses == (schema.PressureCauses{PressureCycles: table.Some[int64](0)}) && !total.Valid && len(d.edges)+len(r.Busy) == 0 {
		// This 0 is no measurement: llvm-mca also writes it when pressure rose and dispatch never stalled.
		r.Analysis, r.PressureCauses = schema.NoPressure, schema.PressureCauses{}
		return
	}
	r.Analysis = schema.FullAnalysis
	if !r.TotalCycles.Valid {
		r.TotalCycles = total
	}
	for _, cause := range causes {
		*cause.Share = d.share(*cause.Cycles, total)
	}
	for i := range r.Busy {
		r.Busy[i].Share = schema.CycleShare(r.Busy[i].Cycles.V, total.V)
	}
	if rounded {
		countFromShares(r)
	}
}

func (d *decoder) share(cycles, total table.Null[int64]) table.Null[float64] {
	if !cycles.Valid || total.V == 0 {
		d.fail("BottleneckAnalysis lacks some of its counts")
	} else if cycles.V > total.V {
		d.fail("BottleneckAnalysis counts more cycles than its TotalCycles")
	}
	return schema.CycleShare(cycles.V, total.V)
}

func (d *decoder) edge() {
	e := schema.CriticalEdge{FromID: -1, ToID: -1}
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "FromID":
			e.FromID = d.count()
		case "ToID":
			e.ToID = d.count()
		case "ResourceOrRegID":
			e.ResourceOrRegID = table.Some(d.unsigned(math.MaxUint64))
		case "Type":
			if number := d.count(); number < int64(len(schema.DependencyTypes)) {
				e.Kind = schema.DependencyTypes[number]
			}
		default:
			d.skip()
		}
	}
	if e.FromID < 0 || e.ToID < 0 || e.Kind == "" || e.Kind == schema.ResourceDependency && !e.ResourceOrRegID.Valid {
		d.fail("a DependencyEdge lacks an id, or has a Type other than 1, 2 and 3")
	}
	d.edges = append(d.edges, e)
	d.hold(rowBytes)
}

// placeEdges turns ids, which run over three copies of the loop, into instructions.
func (d *decoder) placeEdges(r *schema.Region) {
	n := r.Instructions
	for i := range r.Edges {
		e := &r.Edges[i]
		if e.FromID >= e.ToID || e.ToID >= 3*n || i > 0 && e.FromID != r.Edges[i-1].ToID {
			d.fail("the region's DependencyEdge ids do not form a path through its instructions")
		}
		e.FromInstruction, e.ToInstruction, e.LoopCarried = e.FromID%n, e.ToID%n, e.FromID/n != e.ToID/n
	}
}
