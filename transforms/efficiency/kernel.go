package efficiency

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

const hotSpotsKept = 10

// kernel sums a kernel's rows.
type kernel struct {
	id    schema.CountedKernel
	width table.Null[int64]

	// spots are its blocks or instructions, over all launches.
	spots         []spot
	byOffset      map[uint64]int
	channelCounts []uint64

	launches       int64
	launched       tally
	duration       table.Null[uint64]
	mask, active   spread
	mixedWidths    bool
	widthIsAssumed bool
}

type spot struct {
	tally
	block       table.Null[int64]
	offset      table.Null[uint64]
	head, tail  int64
	instruction string
}

// spread is the range of a ratio over launches.
type spread struct {
	low, high      float64
	known, missing int
}

func (s *spread) add(low, high table.Null[float64]) {
	if !low.Valid {
		s.missing++
		return
	}
	if s.known++; s.known == 1 {
		s.low, s.high = low.V, high.V
	}
	s.low, s.high = min(s.low, low.V), max(s.high, high.V)
}

func (s spread) whole() bool { return s.known > 0 && s.missing == 0 }

// single returns the ratio if every launch has the same, for which no weights are needed.
func (s spread) single() table.Null[float64] { return table.If(s.whole() && s.low == s.high, s.low) }

func (k *kernel) addBlock(b *schema.ReadBlock) schema.ChannelBlock {
	t, executions := blockTally(b)
	k.spots = append(k.spots, spot{tally: t, block: table.Some(b.Block), head: b.Head, tail: b.Tail})
	if k.channelCounts == nil && b.ChannelCounts != nil {
		k.channelCounts = make([]uint64, len(b.ChannelCounts))
	}
	for channel, n := range b.ChannelCounts {
		k.channelCounts[channel] += n
	}
	return schema.ChannelBlock{CountedKernel: k.id, BlockCounts: b.BlockCounts, Instructions: b.Tail - b.Head + 1, Executions: executions, Lanes: t.lanes()}
}

func (k *kernel) addInstruction(i *schema.ReadInstruction, format schema.DumpFormat) schema.CounterInstruction {
	t := instructionTally(i, format)
	if at, seen := k.byOffset[i.ByteOffset]; seen {
		k.spots[at].tally = k.spots[at].plus(t)
	} else {
		if k.byOffset == nil {
			k.byOffset = map[uint64]int{}
		}
		k.byOffset[i.ByteOffset] = len(k.spots)
		k.spots = append(k.spots, spot{tally: t, block: i.Block, offset: table.Some(i.ByteOffset), instruction: strings.Clone(i.Instruction)})
	}
	return schema.CounterInstruction{CountedKernel: k.id, InstructionFacts: i.InstructionFacts, Lanes: t.lanes()}
}

func (k *kernel) addLaunch(l *schema.ReadLaunch, format schema.DumpFormat) schema.CounterLaunch {
	t, lanes := launchLanes(l, format)
	duration := table.If(l.DurationNS.Valid, uint64(l.DurationNS.V))
	if k.launches == 0 {
		k.launched, k.duration, k.width = t, duration, l.Width
	} else {
		k.launched, k.duration = k.launched.plus(t), table.Sum(k.duration, duration)
	}
	k.launches += l.Launches
	k.mixedWidths, k.widthIsAssumed = k.mixedWidths || l.Width != k.width, k.widthIsAssumed || !l.Width.Valid
	// A launch that issued nothing has no ratio, and does not need one.
	if l.Issues != table.Some[uint64](0) || lanes.MaskEfficiency.V > 0 {
		k.mask.add(cmp.Or(l.LowShare, lanes.MaskEfficiency), cmp.Or(l.HighShare, lanes.MaskEfficiency))
		k.active.add(lanes.ActiveEfficiency, lanes.ActiveEfficiency)
	}
	return schema.CounterLaunch{CountedKernel: k.id, LaunchFacts: l.LaunchFacts, Lanes: lanes}
}

func (k *kernel) sumOfSpots() tally {
	none := table.Some[uint64](0)
	if len(k.spots) == 0 {
		return tally{LaneCounters: schema.LaneCounters{Issues: none, Active: none}}
	}
	sum := k.spots[0].tally
	for i := range k.spots[1:] {
		sum = sum.plus(k.spots[1+i].tally)
	}
	return sum
}

func (k *kernel) row(ended schema.ReadKernel, format schema.DumpFormat) schema.Efficiency {
	row := schema.Efficiency{CountedKernel: k.id, Format: format, Complete: ended.Complete, SIMDWidth: k.width, Launches: ended.Runs}
	if k.launches > 0 {
		row.Launches, row.Lanes = table.Some(k.launches), k.launched.lanes()
		row.DurationNS = table.If(k.duration.Valid && k.duration.V < 1<<63, int64(k.duration.V))
		row.SIMDWidth, row.WidthAssumed = table.If(!k.mixedWidths, cmp.Or(k.width.V, assumedWaveSize)), k.widthIsAssumed
		row.MaskEfficiency, row.ActiveEfficiency = cmp.Or(row.MaskEfficiency, k.mask.single()), cmp.Or(row.ActiveEfficiency, k.active.single())
		row.WidthUtilization = row.MaskEfficiency
		row.WorstLaunch, row.BestLaunch = table.If(k.mask.whole(), k.mask.low), table.If(k.mask.whole(), k.mask.high)
		return row
	}
	sum := k.sumOfSpots()
	// Part of a kernel's code bounds nothing about the whole.
	if !ended.Complete {
		sum = tally{LaneCounters: schema.LaneCounters{Active: sum.Active}}
	}
	row.Lanes, row.ChannelCounts, row.Blocks = sum.lanes(), k.channelCounts, table.If(format.IsGTPin(), int64(len(k.spots)))
	return row
}

// appendHotSpots ranks by idle slots or, in a dump that cannot give those, by work.
func (k *kernel) appendHotSpots(rows []schema.HotSpot) []schema.HotSpot {
	weight := func(s *spot) float64 { return s.width.idle().V }
	for i := range k.spots {
		if !k.spots[i].width.known {
			weight = func(s *spot) float64 { return float64(cmp.Or(s.Active, s.Issues).V) }
		}
	}
	var total float64
	var hottest []*spot
	for i := range k.spots {
		s, at := &k.spots[i], len(hottest)
		total += weight(s)
		for at > 0 && weight(s) > weight(hottest[at-1]) {
			at--
		}
		if at < hotSpotsKept && weight(s) > 0 {
			hottest = slices.Insert(hottest[:min(len(hottest), hotSpotsKept-1)], at, s)
		}
	}
	for ordinal, s := range hottest {
		row := schema.HotSpot{
			CountedKernel: k.id, Ordinal: int64(ordinal), Block: s.block, ByteOffset: s.offset, Description: s.instruction,
			Share: table.Some(weight(s) / total), Lanes: s.lanes(),
		}
		if !s.offset.Valid {
			row.Description = fmt.Sprintf("instructions %d to %d", s.head, s.tail)
		}
		rows = append(rows, row)
	}
	return rows
}
