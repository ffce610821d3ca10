// Package summary counts a run's verdicts and decides its exit code.
package summary

import (
	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
)

// Counter adds up batches of any stored table. The zero Counter is ready.
type Counter struct {
	// RequireReplay makes not_replayed a failure.
	RequireReplay bool

	summary                 schema.Summary
	checkFailed, incomplete bool
}

// Add takes in one batch.
func (c *Counter) Add(record arrow.Record) {
	s := &c.summary
	if schema.Launches.Holds(record) {
		s.Kernels += record.NumRows()
	}
	for _, row := range schema.Divergences.Match(record).Rows() {
		c.addVerdict(row.Verdict, row.KnownFailure)
	}
	for _, row := range schema.Efficiencies.Match(record).Rows() {
		c.addGate(row.Verdict, row.KnownFailure)
	}
	for _, row := range schema.DeadArguments.Match(record).Rows() {
		c.addLimit(&row)
	}
	for _, row := range schema.Inputs.Match(record).Rows() {
		switch row.Status {
		case schema.Read:
			s.FilesRead++
		case schema.Skipped:
			s.FilesSkipped++
		case schema.Failed:
			s.FilesFailed++
		}
	}
	for _, row := range schema.Diagnostics.Match(record).Rows() {
		if row.Severity == schema.Error {
			s.Errors++
		} else {
			s.Warnings++
		}
	}
}

func (c *Counter) addVerdict(verdict schema.Verdict, knownFailure bool) {
	s := &c.summary
	switch verdict {
	case schema.Identical:
		s.Identical++
	case schema.WithinTolerance:
		s.WithinTolerance++
	case schema.Diverged:
		s.Diverged++
		c.checkFailed = c.checkFailed || !knownFailure
	case schema.NotComparable:
		s.NotComparable++
		c.incomplete = c.incomplete || !knownFailure
	case schema.NotReplayed:
		s.NotReplayed++
		c.checkFailed = c.checkFailed || c.RequireReplay && !knownFailure
	}
	if knownFailure && (verdict.Fails() || c.RequireReplay && verdict == schema.NotReplayed) {
		s.KnownFailures++
	}
}

func (c *Counter) addGate(verdict schema.Gate, knownFailure bool) {
	s := &c.summary
	s.CountedKernels++
	switch verdict {
	case schema.MeetsMinimum:
		s.MeetsMinimum++
	case schema.Unproven:
		s.Unproven++
	case schema.BelowMinimum:
		s.BelowMinimum++
		c.checkFailed = c.checkFailed || !knownFailure
	case schema.NotMeasured:
		s.NotMeasured++
		c.incomplete = c.incomplete || !knownFailure
	}
	if knownFailure && verdict.Fails() {
		s.KnownFailures++
	}
}

func (c *Counter) addLimit(k *schema.KernelArguments) {
	s := &c.summary
	switch {
	case !k.OverLimit.Valid:
		s.LimitUnknown++
	case !k.OverLimit.V && k.IsTwin:
	case !k.OverLimit.V:
		s.WithinLimit++
	case k.KnownFailure:
		s.OverLimit++
		s.KnownFailures++
	default:
		s.OverLimit++
		c.checkFailed = true
	}
}

// Summary returns the counts so far.
func (c *Counter) Summary() schema.Summary {
	s := c.summary
	switch {
	case c.checkFailed:
		s.ExitCode = schema.ExitCheckFailed
	case c.incomplete || s.FilesFailed > 0 || s.Errors > 0:
		s.ExitCode = schema.ExitIncomplete
	}
	return s
}
