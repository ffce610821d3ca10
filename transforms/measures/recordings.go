package measures

import (
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/pairing"
)

type launchRow struct {
	origin
	schema.KernelID
	Folder       string            `col:"folder"`
	Device       table.Null[int64] `col:"device"`
	Teams        table.Null[int64] `col:"teams"`
	Threads      table.Null[int64] `col:"threads"`
	SharedMemory table.Null[int64] `col:"shared_memory_bytes"`
	TimeNS       table.Null[int64] `col:"time_ns"`
	Producer     string            `col:"producer"`
}

type verdictRow struct {
	Source       string            `col:"source"`
	Verdict      schema.Verdict    `col:"verdict"`
	KnownFailure bool              `col:"known_failure"`
	Teams        table.Null[int64] `col:"replay_teams"`
	Threads      table.Null[int64] `col:"replay_threads"`
}

type replayRow struct {
	Source string `col:"source"`
	Replay string `col:"replay"`
}

type replayTimeRow struct {
	replayRow
	TimeNS int64 `col:"time_ns"`
}

var (
	launchView     = table.View[launchRow](schema.Launches.Info)
	verdictView    = table.View[verdictRow](schema.Divergences.Info)
	replayView     = table.View[replayRow](schema.Divergences.Info)
	replayTimeView = table.View[replayTimeRow](schema.ReplayTimes.Info)
)

// recordings joins the tables about recorded instances.
type recordings struct {
	*extraction
	instances int
	cursor    int
	bySource  map[string]int32
	// verdicts has the worst verdict of each subject, as its place on the scale; resizedVerdicts, that of its replays at other sizes.
	verdicts, resizedVerdicts []table.Null[int64]
	// resized has the subject of each row of divergence that is a replay at another size.
	resized map[int]int32
}

func (e *extraction) recordings() error {
	// The count is only a hint, from a manifest that nothing vouches for.
	n := min(max(e.Rows(schema.Launches.Name), 0), 1<<17)
	e.Subjects, e.Measures = make([]Subject, 0, n), make([]Measure, 0, 2*n)
	r := &recordings{extraction: e, resized: map[int]int32{}}
	producer := ""
	err := each(e, launchView, func(l *launchRow) {
		id := Identity{
			Family: Recorded, Folder: l.Folder, Key: l.KernelKey, Place: l.Source,
			Device: deviceName(l.Device), Size: pairing.Size{l.Teams, l.Threads, l.SharedMemory},
		}
		// A recording's file name changes with each build.
		if l.KernelKey != "" {
			id.Place = sourceFolder(l.Source)
		}
		measure(e, e.add(Subject{Identity: id, Symbol: l.Kernel, Source: l.Source, Rank: l.Rank}), recordTime, l.TimeNS)
		if l.Producer != producer && l.Producer != "" {
			producer, e.compilers[strings.Clone(l.Producer)] = l.Producer, true
		}
	})
	if err != nil {
		return err
	}
	r.instances = len(e.Subjects)
	if err := r.readVerdicts(); err != nil {
		return err
	}
	return r.readReplayTimes()
}

// instance finds a recorded instance. The tables list them in one order, so it is nearly always the last or the next.
func (r *recordings) instance(source string) (int32, bool) {
	for at := r.cursor; at < min(r.cursor+2, r.instances); at++ {
		if r.Subjects[at].Source == source {
			r.cursor = at
			return int32(at), true
		}
	}
	if r.bySource == nil {
		r.bySource = make(map[string]int32, r.instances)
		for at := range r.Subjects[:r.instances] {
			r.bySource[r.Subjects[at].Source] = int32(at)
		}
	}
	at, found := r.bySource[source]
	r.cursor = int(at)
	return at, found
}

func (r *recordings) readVerdicts() error {
	r.verdicts, r.resizedVerdicts = make([]table.Null[int64], r.instances), make([]table.Null[int64], r.instances)
	row := -1
	err := each(r.extraction, verdictView, func(d *verdictRow) {
		row++
		place := int64(slices.Index(schema.VerdictScale, d.Verdict))
		if place < 0 {
			place = int64(slices.Index(schema.VerdictScale, schema.NotComparable)) // a later release's verdict is no pass
		}
		subject, found := r.instance(d.Source)
		switch {
		case !found: // two raw files
			subject = r.addFromFile(origin{Source: d.Source}, Identity{Family: Raw}, "")
			r.Subjects[subject].Cut, r.verdicts = false, append(r.verdicts, table.Null[int64]{})
		case d.Teams.Valid || d.Threads.Valid:
			worsen(&r.resizedVerdicts[subject], place)
			r.Subjects[subject].KnownFailure = d.KnownFailure
			replay := r.Subjects[subject]
			replay.Detail = fmt.Sprintf("replayed at %d teams x %d threads", d.Teams.V, d.Threads.V)
			subject, r.verdicts = r.add(replay), append(r.verdicts, table.Null[int64]{})
			r.resized[row] = subject
		}
		worsen(&r.verdicts[subject], place)
		r.Subjects[subject].KnownFailure = d.KnownFailure
	})
	for subject, verdict := range r.verdicts {
		// An instance that only replays at other sizes verified must still be missed when they stop.
		if !verdict.Valid {
			verdict = r.resizedVerdicts[subject]
		}
		measure(r.extraction, int32(subject), Verdict, verdict)
	}
	return err
}

func worsen(verdict *table.Null[int64], place int64) { *verdict = table.Some(max(verdict.V, place)) }

func (r *recordings) readReplayTimes() error {
	resized, err := r.resizedReplays()
	if err != nil {
		return err
	}
	// An instance's times follow one another, a replay at a time.
	var current replayRow
	var times []float64
	measured := make([]bool, len(r.Subjects))
	flush := func() {
		subject, found := resized[current]
		if !found {
			subject, found = r.instance(current.Source)
		}
		if found && !measured[subject] {
			measured[subject] = true
			r.measureRepeated(subject, replayTime, times)
		}
	}
	r.cursor = 0
	err = each(r.extraction, replayTimeView, func(t *replayTimeRow) {
		if t.replayRow != current {
			if len(times) > 0 {
				flush()
			}
			current, times = t.replayRow, times[:0]
		}
		times = append(times, float64(t.TimeNS))
	})
	flush()
	return err
}

// resizedReplays returns the subject of each replay at another size.
func (r *recordings) resizedReplays() (map[replayRow]int32, error) {
	if len(r.resized) == 0 {
		return nil, nil
	}
	subjects, row := map[replayRow]int32{}, 0
	return subjects, each(r.extraction, replayView, func(replay *replayRow) {
		if subject, found := r.resized[row]; found {
			subjects[*replay] = subject
		}
		row++
	})
}
