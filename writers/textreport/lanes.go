package textreport

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/dustin/go-humanize"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// laneSection keeps the kernels of counter dumps that waste most.
type laneSection struct {
	limits  limits
	ranking ranking[schema.CountedKernel, countedKernel]
}

func newLaneSection(l limits) section {
	return &laneSection{limits: l, ranking: newRanking[schema.CountedKernel](l.counted, byUrgency)}
}

func (*laneSection) tables() []string {
	return []string{schema.Efficiencies.Name, schema.HotSpots.Name}
}

func (*laneSection) subject(run schema.Summary) string {
	if run.CountedKernels == 0 {
		return ""
	}
	return counted(run.CountedKernels, "kernel") + " in counter dumps"
}

type countedKernel struct {
	schema.Efficiency
	hotSpots []schema.HotSpot
}

// byUrgency puts failures first, then idle slots, then work. Equal kernels stay in order.
func byUrgency(a, b *countedKernel) int {
	urgency := func(k *countedKernel) int {
		return count(k.Verdict.Fails()) + count(k.Verdict.Fails() && !k.KnownFailure)
	}
	return cmp.Or(urgency(b)-urgency(a), cmp.Compare(b.IdleSlots.V, a.IdleSlots.V), cmp.Compare(b.ActiveLanes.V, a.ActiveLanes.V))
}

func (s *laneSection) add(record arrow.Record) {
	for _, row := range schema.Efficiencies.Match(record).Rows() {
		s.ranking.add(row.CountedKernel, &countedKernel{Efficiency: row})
	}
	for _, spot := range schema.HotSpots.Match(record).Rows() {
		if k := s.ranking.find(spot.CountedKernel); k != nil && len(k.hotSpots) < s.limits.elements {
			k.hotSpots = append(k.hotSpots, spot)
		}
	}
}

func (s *laneSection) write(p *page, run schema.Summary) {
	kernels := s.ranking.top()
	row := func(name, width, mask, idle, verdict string) {
		p.line(2, left(name, 33)+right(width, 19)+right(mask, 17)+right(idle, 14)+"  "+verdict)
	}
	p.blank()
	p.line(0, "LANE EFFICIENCY, by idle lane slots")
	row("kernel", "width utilization", "mask efficiency", "idle slots", "")
	for _, k := range kernels {
		note := string(k.Verdict)
		if !k.Complete {
			note = "incomplete"
		}
		row(k.KernelKey, percent(k.WidthUtilization, k.IsUpperBound), percent(k.MaskEfficiency, k.IsUpperBound), slots(k.IdleSlots, k.IsUpperBound), note)
	}
	leftOut(p, 2, int(run.CountedKernels)-len(kernels), "kernel")
	// A kernel that wastes nothing needs no detail.
	notable := slices.DeleteFunc(slices.Clone(kernels), func(k *countedKernel) bool {
		return k.IdleSlots.V == 0 && len(k.hotSpots) == 0 && !k.Verdict.Fails()
	})
	writeDetails(p, notable, s.limits.detailed, "lane detail", func(k *countedKernel) { k.writeDetail(p) })
}

func percent(ratio table.Null[float64], isBound bool) string {
	if !ratio.Valid {
		return "-"
	}
	return schema.Percent(ratio.V, isBound)
}

// slots writes three digits; a bound is rounded down.
func slots(n table.Null[float64], isBound bool) string {
	if !n.Valid {
		return "-"
	}
	value, prefix := humanize.ComputeSI(math.Round(n.V))
	if !isBound {
		return strconv.FormatFloat(value, 'g', 3+count(value >= 999.5), 64) + prefix
	}
	scale := math.Pow10(2 - int(math.Log10(max(value, 1))))
	return ">= " + strconv.FormatFloat(math.Floor(value*scale+1e-9)/scale, 'g', 3, 64) + prefix
}

func (k *countedKernel) writeDetail(p *page) {
	p.paragraph(0, "LANES: "+shorten(k.KernelKey, 2*pageWidth, " ... "))
	facts := []string{string(k.Format)}
	if k.SIMDWidth.Valid {
		facts = append(facts, counted(k.SIMDWidth.V, "lane")+strings.Repeat(" assumed", count(k.WidthAssumed)))
	}
	if k.Launches.Valid {
		facts = append(facts, launchCount(k.Launches.V))
	}
	if k.DurationNS.Valid {
		facts = append(facts, duration(k.DurationNS.V))
	}
	p.paragraph(2, fmt.Sprintf("dump: %s (%s)", k.Source, strings.Join(facts, ", ")))
	for _, sentence := range []string{k.gateSentence(), k.wasteSentence(), k.launchSentence()} {
		if sentence != "" {
			p.paragraph(2, sentence)
		}
	}
	if k.Note != "" && (!k.Complete || k.IsUpperBound || k.Verdict == schema.NotMeasured) {
		p.paragraph(2, "Note: "+k.Note+".")
	}
	k.writeHotSpots(p)
}

func (k *countedKernel) gateSentence() string {
	minimum := strconv.FormatFloat(k.MinEfficiency.V*100, 'g', 10, 64) + "%"
	switch known := strings.Repeat(" It is a known failure.", count(k.KnownFailure)); k.Verdict {
	case schema.BelowMinimum:
		return "Its mask efficiency is below the minimum of " + minimum + "." + known
	case schema.NotMeasured:
		return "It cannot be held to the minimum of " + minimum + "." + known
	case schema.Unproven:
		return "An upper bound cannot prove that it meets the minimum of " + minimum + "."
	default:
		return ""
	}
}

func (k *countedKernel) wasteSentence() string {
	switch {
	case k.IdleSlots.V == 0 && k.Format.IsGTPin() && !k.MaskEfficiency.Valid:
		return "It executed " + humanize.BigComma(new(big.Int).SetUint64(k.ActiveLanes.V)) + " channels."
	case k.IdleSlots.V == 0 || !k.MaskedSlots.Valid:
		return ""
	case k.IsUpperBound && k.MaskEfficiency.V > 0.9999:
		return "Idle lane slots: " + slots(k.IdleSlots, true) + ". Narrow instructions (scalars, SENDs, half-width operations) " +
			"can explain them. The dump shows no real loss to masks, and cannot exclude one."
	case k.IsUpperBound:
		return fmt.Sprintf("Idle lane slots: %s, of which masks lose %s. Narrow instructions (scalars, SENDs, half-width operations) "+
			"can explain the rest.", slots(k.IdleSlots, true), slots(k.MaskedSlots, true))
	}
	text := fmt.Sprintf("Idle lane slots: %s, of which masks lose %s and narrow instructions %s.",
		slots(k.IdleSlots, false), slots(k.MaskedSlots, false), slots(k.NarrowSlots, false))
	if saving := k.MaskedSlots.V / (float64(k.Issues.V) * float64(k.SIMDWidth.V)); k.NarrowSlots.V == 0 && saving >= 0.01 && saving <= 1 {
		text += fmt.Sprintf(" With full masks the same work would fit in %.0f%% fewer issues.", 100*saving)
	}
	return text
}

func (k *countedKernel) launchSentence() string {
	var sentences []string
	if k.WorstLaunch != k.BestLaunch {
		sentences = append(sentences, fmt.Sprintf("Its launches range from %s to %s.", percent(k.WorstLaunch, false), percent(k.BestLaunch, false)))
	}
	if k.ActiveEfficiency.Valid && k.ActiveEfficiency != k.MaskEfficiency {
		sentences = append(sentences, "With predicated-off lanes counted as active, it has "+percent(k.ActiveEfficiency, false)+".")
	}
	return strings.Join(sentences, " ")
}

func (k *countedKernel) writeHotSpots(p *page) {
	if len(k.hotSpots) == 0 {
		return
	}
	row := func(place, what, share, mask, masked, narrow string) {
		p.line(4, left(place, 11)+left(what, 37)+right(share, 10)+right(mask, 17)+right(masked, 11)+right(narrow, 9))
	}
	if k.hotSpots[0].IdleSlots.Valid {
		row("most idle", "", "of idle", "mask efficiency", "masked", "narrow")
	} else {
		row("hottest", "", "of work", "", "", "")
	}
	for _, s := range k.hotSpots {
		place := "block " + strconv.FormatInt(s.Block.V, 10)
		if s.ByteOffset.Valid {
			place = fmt.Sprintf("%#06x", s.ByteOffset.V)
		}
		what := columns.Truncate(s.Description, 37, "...")
		if s.IdleSlots.Valid {
			row(place, what, percent(s.Share, false), percent(s.MaskEfficiency, s.IsUpperBound), slots(s.MaskedSlots, s.IsUpperBound),
				strings.Repeat("~", count(s.IsUpperBound))+slots(s.NarrowSlots, false))
		} else {
			row(place, what, percent(s.Share, false), "", "", "")
		}
	}
}
