package checks

import (
	"cmp"
	"fmt"
	"path"
	"strconv"

	"kernlens/internal/schema"
	"kernlens/writers/textreport"
)

func about(kind string, origin schema.Origin, kernel schema.KernelID) Check {
	return Check{Kind: kind, Name: cmp.Or(kernel.KernelKey, path.Base(origin.Source)), Folder: path.Dir(origin.Source), Source: origin.Source}
}

// Replay is the check of one replay against its recording.
func (r *Report) Replay(d *schema.Divergence) Check {
	c := about("replay", d.Origin, d.KernelID)
	c.Verdict = string(d.Verdict)
	c.Message, c.Detail = r.explainer.Explain(d)
	if d.ReplayTeams.Valid {
		c.Name += fmt.Sprintf(" (replayed at %d x %d)", d.ReplayTeams.V, d.ReplayThreads.V)
	}
	switch {
	case d.Verdict == schema.Identical || d.Verdict == schema.WithinTolerance:
		c.Outcome = Passed
	case d.Verdict == schema.Diverged:
		c.Outcome = Failed
	case d.Verdict != schema.NotReplayed:
		c.Outcome = Incomplete
	case r.Run.ReplayRequired.V:
		c.Outcome, c.Message = Failed, joined(c.Message, "the settings require a replay")
	default:
		c.Outcome = Unverified
	}
	c.Outcome = c.Outcome.unlessKnown(d.KnownFailure)
	return c
}

// Lanes is the check of a kernel's mask efficiency against its minimum.
func Lanes(e *schema.Efficiency) Check {
	c := about("lane_efficiency", e.Origin, e.KernelID)
	c.Folder, c.Verdict = e.Source, string(e.Verdict)
	if c.Outcome = LanesOutcome(e); c.Outcome == Measured {
		return c
	}
	c.Message = "the minimum is " + strconv.FormatFloat(e.MinEfficiency.V*100, 'g', 10, 64) + "%"
	if e.MaskEfficiency.Valid {
		c.Message = "mask efficiency is " + textreport.Percent(e.MaskEfficiency, e.IsUpperBound) + ", and " + c.Message
	}
	if e.Verdict == schema.NotMeasured {
		c.Message = joined(c.Message, e.Note)
	}
	return c
}

// LanesOutcome is the outcome of [Lanes].
func LanesOutcome(e *schema.Efficiency) Outcome {
	switch e.Verdict {
	case "":
		return Measured
	case schema.MeetsMinimum:
		return Passed
	case schema.BelowMinimum:
		return Failed.unlessKnown(e.KnownFailure)
	case schema.NotMeasured:
		return Incomplete.unlessKnown(e.KnownFailure)
	default:
		return Unverified
	}
}

// Arguments is the check of a SYCL kernel's live argument bytes against the limit.
func Arguments(k *schema.KernelArguments) Check {
	c := about("argument_limit", k.Origin, k.KernelID)
	if k.IsTwin {
		c.Name += " (range-rounding twin)"
	}
	c.Outcome, c.Verdict = ArgumentsOutcome(k), "within_limit"
	if !k.OverLimit.Valid {
		c.Verdict = "undecided"
	} else if k.OverLimit.V {
		c.Verdict = "over_limit"
	}
	c.Message = "the files do not give its live bytes"
	if k.LiveBytes.Valid {
		c.Message = textreport.Counted(k.LiveBytes.V, "live byte")
	}
	c.Message += ", and the limit is " + textreport.Number(k.LimitBytes)
	if k.SizesFrom == schema.FromSignatures {
		c.Message += "; the sizes are inferred"
	}
	return c
}

// ArgumentsOutcome is the outcome of [Arguments].
func ArgumentsOutcome(k *schema.KernelArguments) Outcome {
	switch {
	case !k.OverLimit.Valid:
		return Unverified
	case k.OverLimit.V:
		return Failed.unlessKnown(k.KnownFailure)
	}
	return Passed
}

func problem(d *schema.Diagnostic) string {
	switch {
	case d.Line.Valid:
		return fmt.Sprintf("line %d: %s", d.Line.V, d.Message)
	case d.ByteOffset.Valid:
		return fmt.Sprintf("byte %d: %s", d.ByteOffset.V, d.Message)
	}
	return d.Message
}

func joined(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}
