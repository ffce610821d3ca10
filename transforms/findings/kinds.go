package findings

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Advice is given only where the loss is large enough to be worth an engineer's time.
const (
	maxMaskEfficiency = 0.8
	minCyclesToLimit  = 1.25
	minWastedBytes    = 64 << 10
)

func about(origin schema.Origin, id schema.KernelID, message string) schema.Priority {
	return schema.Priority{Origin: origin, KernelID: id, Subject: cmp.Or(id.KernelKey, path.Base(origin.Source)), Message: message}
}

func (c *Chooser) addVerdict(d *schema.ReplayOutcome) {
	offer := func(kind schema.Concern, weight float64, message string) bool {
		return c.offer(kind, weight, func() schema.Priority { return about(d.Origin, d.KernelID, message) })
	}
	switch {
	case d.KnownFailure:
	case d.Verdict == schema.Diverged:
		// Later kernels may only pass on what this one got wrong.
		weight := 0.0
		if d.FirstDifference {
			weight = 1
		}
		if offer(schema.DivergedConcern, weight, "diverged") {
			c.diverged, c.failed = d.Comparison, 0
		}
	case d.Verdict == schema.NotComparable:
		offer(schema.NotComparableConcern, 0, "not comparable: "+d.Reason)
	case d.Verdict == schema.NotReplayed && c.RequireReplay:
		offer(schema.NotReplayedConcern, 0, "not replayed, and the settings require it")
	}
}

// addProblem counts a file once. Its problems come together.
func (c *Chooser) addProblem(d *schema.Diagnostic) {
	if d.Severity != schema.Error || d.Source == c.lastFailed {
		return
	}
	c.lastFailed = d.Source
	c.offer(schema.FailedInputConcern, 0, func() schema.Priority { return about(d.Origin, schema.KernelID{}, d.Message) })
}

type buffer struct {
	schema.Comparison
	Buffer         string            `col:"buffer"`
	Elements       int64             `col:"elements"`
	OutOfTolerance table.Null[int64] `col:"out_of_tolerance"`
}

var buffers = table.View[buffer](schema.Buffers.Info)

func (c *Chooser) addBuffer(b *buffer) {
	if b.OutOfTolerance.V > c.failed && b.Comparison == c.diverged {
		c.failed = b.OutOfTolerance.V
		c.leaders[schema.DivergedConcern].Message = fmt.Sprintf("diverged in %s of %s elements of %s", humanize.Comma(c.failed), humanize.Comma(b.Elements), b.Buffer)
	}
}

func (c *Chooser) addLanes(k *schema.Efficiency) {
	describe := func(rest string) func() schema.Priority {
		return func() schema.Priority {
			return about(k.Origin, k.KernelID, "mask efficiency is "+schema.Percent(k.MaskEfficiency.V, k.IsUpperBound)+rest)
		}
	}
	switch {
	case k.KnownFailure:
	case k.Verdict == schema.BelowMinimum:
		c.offer(schema.BelowMinimumConcern, k.MinEfficiency.V-k.MaskEfficiency.V, describe(fmt.Sprintf(", below the minimum of %.6g%%", 100*k.MinEfficiency.V)))
	case k.Verdict == schema.NotMeasured:
		c.offer(schema.NotMeasuredConcern, 0, func() schema.Priority {
			return about(k.Origin, k.KernelID, "its mask efficiency is not known, and the settings give a minimum")
		})
	case k.Complete && k.MaskEfficiency.Valid && k.MaskEfficiency.V < maxMaskEfficiency:
		c.offer(schema.MaskedLanesConcern, cmp.Or(k.MaskedSlots.V, 1-k.MaskEfficiency.V), describe(""))
	}
}

func (c *Chooser) addBuild(k *schema.KernelArguments) {
	offer := func(kind schema.Concern, relation string) {
		c.offer(kind, float64(k.LiveBytes.V-k.LimitBytes), func() schema.Priority {
			live, limit := humanize.Comma(k.LiveBytes.V), humanize.Comma(k.LimitBytes)
			return about(k.Origin, k.KernelID, fmt.Sprintf("%s bytes of live arguments, %s the limit of %s", live, relation, limit))
		})
	}
	switch {
	case k.KnownFailure:
	case k.OverLimit.V:
		offer(schema.OverLimitConcern, "over")
	case k.IsNearLimit():
		offer(schema.NearLimitConcern, "within 10% of")
	}
}

func (c *Chooser) addWaste(w *schema.WasteFinding) {
	if w.Bytes < minWastedBytes {
		return
	}
	// A byte copied costs more than a byte allocated.
	weight, verb := -1/float64(w.Bytes), "allocated"
	if w.Pattern.IsOfCopies() {
		weight, verb = float64(w.Bytes), "copied"
	}
	c.offer(schema.WasteConcern, weight, func() schema.Priority {
		finding := about(w.Origin, schema.KernelID{}, fmt.Sprintf("%s %s needlessly (%s)", humanize.IBytes(uint64(w.Bytes)), verb, w.Pattern))
		if finding.Subject = cmp.Or(w.Variable, finding.Subject); w.Place != "" {
			finding.Message += " at " + w.Place
		}
		return finding
	})
}

func (c *Chooser) addRegion(b *schema.RegionOutcome) {
	cycles, limit := b.CyclesPerIteration.V, b.ThroughputLimit.V
	if b.Verdict == schema.Balanced || b.Verdict == schema.NotAnalysed || cycles < minCyclesToLimit*limit {
		return
	}
	c.offer(schema.StalledLoopConcern, cycles-limit, func() schema.Priority {
		cause := strings.TrimSuffix(string(b.Verdict)+" by "+b.LimitedBy, " by ")
		finding := about(b.Origin, schema.KernelID{}, fmt.Sprintf("%s; the model gives %.2f cycles per iteration where %.2f would do", cause, cycles, limit))
		finding.Subject = cmp.Or(b.Name, finding.Subject)
		return finding
	})
}
