package efficiency

import (
	"cmp"
	"math/bits"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// quotient is a ratio whose two sides are summed apart, so that ratios are never averaged.
type quotient struct {
	lanes, slots float64
	known        bool
}

func (q quotient) plus(other quotient) quotient {
	return quotient{q.lanes + other.lanes, q.slots + other.slots, q.known && other.known}
}

func (q quotient) ratio() table.Null[float64] {
	return table.If(q.known && q.slots > 0, q.lanes/q.slots)
}
func (q quotient) idle() table.Null[float64] { return table.If(q.known, max(q.slots-q.lanes, 0)) }

// tally is the lanes of a block, an instruction, a launch or a sum of those.
type tally struct {
	schema.LaneCounters
	slots               table.Null[uint64]
	width, mask, active quotient
	isBound             bool
}

func (t tally) plus(other tally) tally {
	return tally{
		LaneCounters: t.Plus(other.LaneCounters), slots: table.Sum(t.slots, other.slots),
		width: t.width.plus(other.width), mask: t.mask.plus(other.mask), active: t.active.plus(other.active),
		isBound: t.isBound || other.isBound,
	}
}

func (t tally) lanes() schema.Lanes {
	idle, masked := t.width.idle(), t.mask.idle()
	return schema.Lanes{
		Issues: t.Issues, ActiveLanes: t.Active, PredOnLanes: t.PredOn, LaneSlots: t.slots,
		WidthUtilization: t.width.ratio(), MaskEfficiency: t.mask.ratio(), ActiveEfficiency: t.active.ratio(), IsUpperBound: t.isBound,
		IdleSlots: idle, MaskedSlots: masked, NarrowSlots: table.If(idle.Valid && masked.Valid, max(idle.V-masked.V, 0)),
	}
}

func times(n table.Null[uint64], factor table.Null[int64]) table.Null[uint64] {
	high, low := bits.Mul64(n.V, uint64(factor.V))
	return table.If(n.Valid && factor.Valid && high == 0, low)
}

// over returns lanes over issues times a size.
func over(lanes, issues table.Null[uint64], size table.Null[int64]) quotient {
	return quotient{float64(lanes.V), float64(issues.V) * float64(size.V), lanes.Valid && issues.Valid && size.Valid}
}

// blockTally bounds a GTPin block, which does not say how often it ran.
//
// An issue adds at most 1 to a channel, so the busiest channel over the number
// of instructions is the least number of executions. Sizes are powers of two,
// and only an instruction wider than j reaches channel j or above, so the
// busiest of those channels is the least number of issues wider than j.
func blockTally(b *schema.ReadBlock) (t tally, executions table.Null[uint64]) {
	t.Active = table.Some(b.Channels)
	counts := b.ChannelCounts
	switch {
	case b.Channels == 0 && !b.Sound:
		counts = make([]uint64, schema.GTPinChannelCount) // it came before the first channel row of the file
	case !b.Sound:
		return t, executions
	}
	instructions, busiest := uint64(b.Tail-b.Head+1), slices.Max(counts)
	executions = table.Some(busiest/instructions + min(busiest%instructions, 1))
	t.Issues = times(executions, table.Some(int64(instructions)))
	t.slots = t.Issues
	for j, wider := len(counts)/2, uint64(0); j >= 1; j /= 2 {
		wider = max(wider, slices.Max(counts[j:2*j]))
		t.slots = table.Sum(t.slots, times(table.Some(wider), table.Some(int64(j))))
	}
	t.width, t.mask = over(t.Active, t.Issues, b.Width), over(t.Active, t.slots, table.Some[int64](1))
	t.isBound = b.Sound
	return t, executions
}

func instructionTally(i *schema.ReadInstruction, format schema.DumpFormat) tally {
	t := tally{LaneCounters: i.LaneCounters, slots: times(i.Issues, i.ExecutionSize)}
	working := i.Active
	if format.IsNVIDIA() {
		working, t.active = i.PredOn, over(i.Active, i.Issues, i.ExecutionSize)
	}
	t.width, t.mask = over(working, i.Issues, i.Width), over(working, i.Issues, i.ExecutionSize)
	return t
}

// assumedWaveSize is that of gfx9, the only family for which AMD defines the metric.
const assumedWaveSize = 64

// launchLanes prefers counts to the profiler's rounded ratios, which are weighted by the issues.
func launchLanes(l *schema.ReadLaunch, format schema.DumpFormat) (tally, schema.Lanes) {
	size := cmp.Or(l.Width, table.Some[int64](assumedWaveSize))
	best := func(lanes table.Null[uint64], share table.Null[float64]) (quotient, table.Null[float64]) {
		q := over(lanes, l.Issues, size)
		if q.known {
			return q, q.ratio()
		}
		return quotient{share.V * q.slots, q.slots, share.Valid && l.Issues.Valid}, share
	}
	t := tally{LaneCounters: l.LaneCounters, slots: times(l.Issues, size)}
	var active, mask table.Null[float64]
	t.active, active = best(l.Active, l.ActiveShare)
	if t.mask, mask = t.active, active; format.IsNVIDIA() {
		t.mask, mask = best(l.PredOn, l.PredOnShare)
	}
	// Every instruction of a warp or wave is as wide as it.
	t.width = t.mask
	lanes := t.lanes()
	lanes.WidthUtilization, lanes.MaskEfficiency, lanes.ActiveEfficiency = mask, mask, active
	return t, lanes
}
