// Package divergence judges replays against their recordings.
//
// A false pass is the worst outcome, so anything that casts doubt on a file
// makes the verdict not_comparable before a byte of it is compared.
package divergence

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kernlens/internal/diag"
	"kernlens/internal/element"
	"kernlens/internal/rules"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/window"
	"kernlens/transforms/compare"
	"kernlens/transforms/instances"
	"kernlens/transforms/layout"
)

// Analyzer holds the settings of a run. Its methods fail only when their context ends.
type Analyzer struct {
	Engine compare.Engine
	Rules  rules.Set
	// StaleAfter is how much older than its record output a replay may be; 0 allows any age.
	StaleAfter time.Duration
}

// Replays appends the rows of an instance and of each of its replays.
func (a Analyzer) Replays(ctx context.Context, instance *instances.Instance, files Files, rows *Rows) error {
	r := a.load(instance, files)
	rows.describe(r)
	judged := 0
	for _, replay := range instance.Replays {
		rows.addTimes(instance, replay)
		if replay.File == "" && replay.Problem == "" {
			continue
		}
		judged++
		if err := a.replay(ctx, r, replay, rows); err != nil {
			return err
		}
	}
	if judged > 0 {
		return nil
	}
	c := r.newComparison("")
	c.refuse(r.problem)
	return a.conclude(ctx, c, rows)
}

func (a Analyzer) replay(ctx context.Context, r *recording, replay instances.Replay, rows *Rows) error {
	c := r.newComparison(r.Place.Source(replay.File))
	c.row.ReplayTeams, c.row.ReplayThreads, c.row.ReplayedCode = replay.Teams, replay.Threads, replay.Code()
	c.refuse(r.problem)
	if replay.Problem != "" {
		c.refuse(errors.New(replay.Problem))
	}
	if r.record == nil {
		c.refuse(errNoRecordOutput)
	}
	if c.refused() {
		return a.conclude(ctx, c, rows)
	}
	output, err := r.openOutput(replay.File, "replay output")
	if c.refuse(err); c.refused() {
		return a.conclude(ctx, c, rows)
	}
	if a.isOlder(output.Modified(), r.record.Modified()) {
		c.refuse(a.stale("replay output", "record output"))
	}
	if a.isOlder(output.Modified(), r.ImageModified) && a.isOlder(r.record.Modified(), r.ImageModified) {
		r.files.Report(diag.Warning(r.Files.Image, errors.New("this image was put here after the last replay, whose verdict may not be about it")))
	}
	// LLVM 18 and 19 save from the start of the replay's arena, which may lie below the recorded one.
	padding := output.Len() - r.record.Len()
	if padding < 0 || padding > 0 && r.Launch.Layout != schema.OldLayout {
		c.refuse(unequalLengths(r.record, output))
	}
	c.row.LeadingPadding = table.If(!c.refused(), padding)
	c.snapshots.Replay = window.Skip(output, padding)
	c.watch(r.files, replay.File, output)
	c.crossCheck = func() error { return agreesWithLog(r, replay, output, c) }
	return a.conclude(ctx, c, rows)
}

func (a Analyzer) isOlder(file, than time.Time) bool {
	return a.StaleAfter > 0 && than.Sub(file) > a.StaleAfter
}

func (a Analyzer) stale(file, than string) error {
	return fmt.Errorf("the %s is stale: it is over %v older than the %s. If copying changed the files' times, set stale_after to off",
		file, a.StaleAfter, than)
}

var errNoRecordOutput = errors.New("the recording has no output to compare with: the kernel did not finish, or " +
	"it was recorded without LIBOMPTARGET_RECORD_OUTPUT=1, or LIBOMPTARGET_RR_SAVE_OUTPUT=1 before LLVM 23")

func unequalLengths(record, replay window.Source) error {
	return fmt.Errorf("the outputs have unequal lengths: %d bytes recorded, %d replayed", record.Len(), replay.Len())
}

// agreesWithLog catches an output that matches although the tool's last word
// on it was a mismatch. Whichever of the two is older is out of date.
func agreesWithLog(r *recording, replay instances.Replay, output Snapshot, c *comparison) error {
	if c.row.Verdict != schema.Identical || c.row.LeadingPadding.V > 0 {
		return nil
	}
	for _, run := range replay.LastRuns() {
		if run.Outcome != schema.Mismatched {
			continue
		}
		log, err := r.files.Open(run.File)
		if err != nil || log.Modified().After(output.Modified()) {
			return fmt.Errorf("the replay output is stale: it matches, but the later replay at %s:%d failed to verify", run.File, run.Line)
		}
		r.files.Report(diag.Warning(run.File, diag.AtLine(run.Line,
			"this replay failed to verify, but a later output matches, so the log is out of date")))
	}
	return nil
}

// RawFile is a file that holds one buffer.
type RawFile struct {
	Place schema.Place
	Name  string
	Files Files
}

// Raw appends the rows of a comparison between two raw files.
func (a Analyzer) Raw(ctx context.Context, record, replay RawFile, t element.Type, rows *Rows) error {
	settings := a.Rules.ForKernel(record.Place.Folder, schema.KernelID{})
	c := &comparison{}
	c.row.Origin, c.row.Replay = record.Place.Origin(record.Name), replay.Place.Source(replay.Name)
	c.row.RecordSnapshot, c.row.KnownFailure = c.row.Source, settings.KnownFailure()
	recorded, err := openRaw(record.Files, record.Name, "first file")
	c.refuse(err)
	replayed, err := openRaw(replay.Files, replay.Name, "second file")
	if c.refuse(err); c.refused() {
		return a.conclude(ctx, c, rows)
	}
	if recorded.Len() != replayed.Len() {
		c.refuse(unequalLengths(recorded, replayed))
	}
	c.buffers, err = layout.Whole(t, recorded.Len(), settings)
	c.refuse(err)
	c.snapshots = compare.Snapshots{Record: recorded, Replay: replayed}
	c.watch(record.Files, record.Name, recorded)
	c.watch(replay.Files, replay.Name, replayed)
	return a.conclude(ctx, c, rows)
}
