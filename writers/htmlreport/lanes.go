package htmlreport

import (
	"cmp"
	"fmt"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

const (
	picturedKernels = 1000
	mappedBlocks    = 40
)

type heatMap struct {
	Blocks []heatRow `json:"blocks"`
}

type heatRow struct {
	Block int64 `json:"block"`
	// Channels is the block's work, and Counts that of each channel.
	Channels uint64   `json:"channels"`
	Counts   []uint64 `json:"counts"`
}

type countedKernel struct {
	blocks     []heatRow
	blockCount int
	hotSpots   []bar
}

func laneSections(source *table.Source) []*section {
	kernels, total := mostUrgent(schema.Efficiencies.From(source), func(a, b *schema.Efficiency) int {
		return cmp.Or(cmp.Compare(min(checks.LanesOutcome(a), checks.Passed), min(checks.LanesOutcome(b), checks.Passed)),
			descending(a.IdleSlots.V, b.IdleSlots.V), descending(a.ActiveLanes.V, b.ActiveLanes.V))
	})
	pictured := map[schema.CountedKernel]*countedKernel{}
	for _, k := range kernels[:min(len(kernels), picturedKernels)] {
		pictured[k.CountedKernel] = &countedKernel{}
	}
	for block := range schema.ChannelBlocks.From(source) {
		if k := pictured[block.CountedKernel]; k != nil && len(block.ChannelCounts) > 0 {
			k.addBlock(block)
		}
	}
	for spot := range schema.HotSpots.From(source) {
		if k := pictured[spot.CountedKernel]; k != nil && spot.Share.Valid && spot.IdleSlots.Valid {
			k.hotSpots = append(k.hotSpots, hotSpot(spot))
		}
	}
	s := &section{
		ID: "lanes", Title: "Lane efficiency", Lead: "Kernels in counter dumps, by idle lane slots.", total: total,
		columns: []column{
			{"verdict", verdictColumn}, {"kernel", nameColumn}, {"dump", pathColumn}, {"width utilization", numberColumn},
			{"mask efficiency", numberColumn}, {"idle slots", numberColumn}, {"launches", numberColumn}, {"time", numberColumn}, {"finding", textColumn},
		},
	}
	for _, k := range kernels {
		s.rows = append(s.rows, laneRow(k, pictured[k.CountedKernel]))
	}
	s.keepDetails(picturedKernels)
	return []*section{s}
}

func (k *countedKernel) addBlock(block *schema.ChannelBlock) {
	k.blockCount++
	if k.blocks = append(k.blocks, heatRow{block.Block, block.Channels, slices.Clone(block.ChannelCounts)}); len(k.blocks) == 2*mappedBlocks {
		k.trim()
	}
}

func (k *countedKernel) trim() {
	slices.SortStableFunc(k.blocks, func(a, b heatRow) int { return descending(a.Channels, b.Channels) })
	k.blocks = k.blocks[:min(len(k.blocks), mappedBlocks)]
}

func hotSpot(spot *schema.HotSpot) bar {
	label := fmt.Sprintf("block %d  %s", spot.Block.V, spot.Description)
	if spot.ByteOffset.Valid {
		label = fmt.Sprintf("%#06x  %s", spot.ByteOffset.V, spot.Description)
	}
	return bar{textreport.Fit(label, 100), finite(spot.Share.V), textreport.Percent(spot.Share, false)}
}

func laneRow(e *schema.Efficiency, k *countedKernel) row {
	check, d := checks.Lanes(e), &detail{}
	if k != nil {
		d.Figures = k.figures(e)
	}
	d.fact("note", e.Note)
	d.identify(e.Origin, e.KernelID)
	d.fact("format", string(e.Format))
	if !e.Complete {
		check.Message = "its part of the dump is cut or inconsistent. " + check.Message
	}
	return row{tone(check.Outcome), []cell{
		text(check.Verdict), text(check.Name), text(e.Source), percent(e.WidthUtilization, e.IsUpperBound), percent(e.MaskEfficiency, e.IsUpperBound),
		shown(e.IdleSlots, textreport.Slots(e.IdleSlots, e.IsUpperBound)), count(e.Launches), duration(e.DurationNS), text(check.Message),
	}, d}
}

func (k *countedKernel) figures(e *schema.Efficiency) (figures []figure) {
	if k.trim(); len(k.blocks) > 0 {
		slices.SortStableFunc(k.blocks, func(a, b heatRow) int { return cmp.Compare(a.Block, b.Block) })
		f := figure{HeatMap: &heatMap{k.blocks}}
		if k.blockCount > len(k.blocks) {
			f.Note = fmt.Sprintf("Only the %d busiest of %s are drawn.", len(k.blocks), textreport.Counted(k.blockCount, "block"))
		}
		figures = append(figures, f)
	}
	if len(k.hotSpots) > 0 {
		f := figure{Bars: &bars{"Where lanes idle most", k.hotSpots}, Note: "Shares of the kernel's idle lane slots."}
		if e.IsUpperBound {
			f.Note = "Shares of the idle lane slots that the dump can prove; there may be more."
		}
		figures = append(figures, f)
	}
	return figures
}
