package checks

import (
	"cmp"
	"fmt"
	"math"
	"path"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/textreport"
)

// SubjectName tells a kernel, region or log from others in its folder.
func SubjectName(s *schema.Subject) string {
	if s.KernelKey != "" && s.Variant != "" {
		return s.KernelKey + " (" + s.Variant + ")"
	}
	return cmp.Or(s.KernelKey, s.Variant, path.Base(s.Source))
}

// Change is the check of one metric of one kernel against the base.
func Change(c *schema.Change) Check {
	message := Step(&c.Step, c.Unit)
	if c.PValue.Valid {
		message += fmt.Sprintf(", p = %.3g", c.PValue.V)
	}
	return Check{
		Kind: c.Metric, Outcome: ChangeOutcome(c), Verdict: string(c.Verdict),
		Name: SubjectName(&c.Subject), Folder: c.Folder, Source: c.Source, Message: joined(message, ChangeNote(c)),
	}
}

// ChangeOutcome is the outcome of [Change].
func ChangeOutcome(c *schema.Change) Outcome {
	switch {
	case c.Verdict == schema.Regressed:
		return Failed.unlessKnown(c.KnownFailure)
	case c.Incomplete:
		return Incomplete.unlessKnown(c.KnownFailure)
	case c.Verdict == schema.Improved || c.Verdict == schema.Unchanged:
		return Passed
	}
	return Unverified
}

// ChangeNote says what the figures of a change do not.
func ChangeNote(c *schema.Change) string {
	if c.SamplesNeeded.Valid && c.Reason == "" {
		return "each side needs " + textreport.Counted(c.SamplesNeeded.V, "sample")
	}
	return c.Reason
}

// Step writes "1.2 ms to 1.5 ms (+25%)".
func Step(s *schema.Step, unit string) string {
	before, after := Sides(s, unit)
	text := cmp.Or(before, "none") + " to " + cmp.Or(after, "none")
	if s.RelativeChange.V != 0 {
		text += " (" + Relative(s.RelativeChange.V) + ")"
	}
	return text
}

// Sides writes the values before and after a step. One that is unknown is empty.
func Sides(s *schema.Step, unit string) (before, after string) {
	return cmp.Or(s.BaseText, Value(s.Base, unit, s.BaseIsBound)), cmp.Or(s.NewText, Value(s.New, unit, s.NewIsBound))
}

// Relative writes a relative change with its sign.
func Relative(change float64) string {
	if math.Abs(change) >= 9.99 {
		return fmt.Sprintf("%+.0f%%", change*100)
	}
	return fmt.Sprintf("%+.3g%%", change*100)
}

// Value writes a metric's value with its unit, or nothing if it is unknown.
func Value(v table.Null[float64], unit string, isBound bool) string {
	switch {
	case !v.Valid:
		return ""
	case unit == "ratio":
		return textreport.Percent(v, isBound)
	case unit == "ns":
		return textreport.Duration(int64(math.Round(v.V)))
	}
	text := fmt.Sprintf("%.6g", v.V)
	if whole := int64(v.V); float64(whole) == v.V {
		text = textreport.Number(whole)
	}
	if unit == "" {
		return text
	}
	return text + " " + unit
}
