package instances

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Replay is an output of the replay tool, or an attempt that left none.
type Replay struct {
	File string
	// Teams and Threads are set for a launch size other than the recorded one.
	Teams, Threads table.Null[int64]
	// Problem says why the output must not be compared.
	Problem string
	// Runs are the logged runs of the tool that wrote, or should have written, the output.
	Runs []schema.ReplayRun

	stem string
}

// pairReplays gives each instance its replays. In the new layout a stem is a
// hash of the kernel's name and a hash of the launch size, so a replay at
// another size has a stem of its own and no descriptor.
func (a *assembly) pairReplays(runs []schema.ReplayRun) {
	strays := map[string][]*Instance{}
	for _, instance := range a.all {
		f := instance.Files
		if f == (schema.FileSet{Stem: f.Stem, Layout: schema.NewLayout, Replay: f.Replay}) && instance.Launch.Kernel == "" {
			strays[kernelHash(f.Stem)] = append(strays[kernelHash(f.Stem)], instance)
		} else if f.Replay != "" {
			instance.Replays = []Replay{{File: f.Replay, stem: f.Stem}}
		}
	}
	if len(strays) > 0 {
		a.adopt(strays)
	}
	var unclaimed []schema.ReplayRun
	for _, run := range runs {
		if instance := a.byStem[stemOf(run.Descriptor)]; instance == nil {
			unclaimed = append(unclaimed, run)
		} else if instance.Descriptor != nil {
			a.attribute(run, instance)
		}
	}
	a.reportUnclaimed(unclaimed)
	a.reportWarnings(runs)
	for _, instance := range a.all {
		for i := range instance.Replays {
			r := &instance.Replays[i]
			r.Problem = cmp.Or(r.Problem, a.judgeRuns(r, instance))
			a.dropTimesOfRanks(r)
		}
	}
}

// reportUnclaimed fails a log for a crash that cannot be laid at any kernel's
// door, since that kernel could otherwise pass on an earlier output.
func (a *assembly) reportUnclaimed(runs []schema.ReplayRun) {
	type key struct {
		file, descriptor string
		rank             table.Null[int64]
	}
	last := map[key]int64{}
	for _, run := range runs {
		last[key{run.File, run.Descriptor, run.Rank}] = run.Line
	}
	for i, run := range runs {
		what := "no line before this replay names its descriptor"
		if run.Descriptor != "" {
			what = "this replay is of " + run.Descriptor + ", which is not in the log's folder"
		}
		superseded := run.Descriptor != "" && last[key{run.File, run.Descriptor, run.Rank}] != run.Line
		if run.Outcome == schema.Crashed && !superseded {
			a.findings = append(a.findings, diag.Failure(run.File, diag.AtLine(run.Line,
				fmt.Sprintf("%s, and it crashed or was refused (%s), so an output may be stale", what, run.Evidence))))
		} else if i == 0 || runs[i-1].File != run.File {
			a.findings = append(a.findings, diag.Warning(run.File, diag.AtLine(run.Line, what+", so it is not used")))
		}
	}
}

// reportWarnings gives each once, at the first run that has it.
func (a *assembly) reportWarnings(runs []schema.ReplayRun) {
	seen := map[string]bool{}
	for _, run := range runs {
		if run.Warning != "" && !seen[run.Warning] {
			seen[run.Warning] = true
			a.findings = append(a.findings, diag.Warning(run.File, diag.AtLine(run.Line, run.Warning)))
		}
	}
}

// nameHash differs from the stem's kernel hash if the descriptor was edited to replay another build.
func (i *Instance) nameHash() string { return strconv.FormatUint(xxh3.HashString(i.Launch.Kernel), 10) }

func kernelHash(stem string) string {
	hash, _, _ := strings.Cut(stem, "_")
	return hash
}

// adopt moves each stray output to the instance with its kernel hash.
func (a *assembly) adopt(strays map[string][]*Instance) {
	owners, adopted := map[string][]*Instance{}, map[*Instance]bool{}
	for _, instance := range a.all {
		for _, hash := range slices.Compact([]string{kernelHash(instance.Files.Stem), instance.nameHash()}) {
			if strays[hash] != nil && !slices.Contains(strays[hash], instance) {
				owners[hash] = append(owners[hash], instance)
			}
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(owners)) {
		candidates := owners[hash]
		for _, stray := range strays[hash] {
			replay := Replay{File: stray.Files.Replay, stem: stray.Files.Stem}
			if len(candidates) > 1 {
				replay.Problem = fmt.Sprintf("the pairing is ambiguous: this replay ran at another launch size, "+
					"and could have started from any of the kernel's %d recorded instances", len(candidates))
			} else if d := candidates[0].Descriptor; d != nil {
				replay.Teams, replay.Threads = decodeLaunchSize(stray.Files.Stem, d)
			}
			candidates[0].Replays = append(candidates[0].Replays, replay)
			adopted[stray], a.byStem[replay.stem] = true, candidates[0]
		}
	}
	a.all = slices.DeleteFunc(a.all, func(i *Instance) bool { return adopted[i] })
}

// attribute files a logged run under the output that its options name.
func (a *assembly) attribute(run schema.ReplayRun, from *Instance) {
	d, stem := from.Descriptor, from.Files.Stem
	teams, threads := cmp.Or(run.Teams, d.Teams), cmp.Or(run.Threads, d.Threads)
	resized := teams != d.Teams || threads != d.Threads
	if d.Layout == schema.NewLayout {
		size := "_" + strconv.FormatUint(launchHash(teams.V, threads.V, d.SharedMemory.V), 10)
		if renamed := from.nameHash() + size; a.byStem[renamed] != nil {
			stem = renamed
		} else if resized {
			stem = kernelHash(stem) + size
		}
	}
	owner := cmp.Or(a.byStem[stem], from)
	at := slices.IndexFunc(owner.Replays, func(r Replay) bool { return r.stem == stem })
	if at < 0 {
		at, owner.Replays = len(owner.Replays), append(owner.Replays, Replay{stem: stem})
	}
	replay := &owner.Replays[at]
	replay.Runs = append(replay.Runs, run)
	if owner == from {
		replay.Teams, replay.Threads = table.If(resized && teams.Valid, teams.V), table.If(resized && threads.Valid, threads.V)
	}
}

// LastRuns returns the last run of each log and rank, since their order is unknown.
func (r *Replay) LastRuns() []schema.ReplayRun {
	var last []schema.ReplayRun
	for i, run := range r.Runs {
		if i+1 == len(r.Runs) || r.Runs[i+1].File != run.File || r.Runs[i+1].Rank != run.Rank {
			last = append(last, run)
		}
	}
	return last
}

// Code is unknown if several logs ran the kernel, as any of them may have been the last.
func (r *Replay) Code() schema.ReplayedCode {
	if last := r.LastRuns(); len(last) == 1 {
		return last[0].ReplayedCode
	}
	return schema.ReplayedCode{}
}

func (a *assembly) judgeRuns(r *Replay, owner *Instance) (problem string) {
	for _, run := range r.LastRuns() {
		where := fmt.Sprintf("%s:%d", run.File, run.Line)
		switch {
		case run.Outcome == schema.Crashed && r.File == "":
			return fmt.Sprintf("the replay at %s crashed or was refused (%s)", where, run.Evidence)
		case run.Outcome == schema.Crashed:
			return fmt.Sprintf("the replay output is stale: the replay at %s crashed or was refused (%s)", where, run.Evidence)
		case run.Outcome == schema.Mismatched && r.File == "":
			return fmt.Sprintf("the replay at %s failed to verify, and its output is missing", where)
		case run.Outcome == schema.Saved && r.File == "":
			return fmt.Sprintf("the replay at %s saved an output, which is missing", where)
		case r.File != "" && stemOf(run.Descriptor) != owner.Files.Stem:
			return fmt.Sprintf("the pairing is ambiguous: the replay of another instance at %s wrote over this output", where)
		}
	}
	return ""
}

// dropTimesOfRanks keeps the times of several ranks, which ran at once and perhaps on other folders, from passing as one series.
func (a *assembly) dropTimesOfRanks(r *Replay) {
	last := r.LastRuns()
	for i := 1; i < len(last); i++ {
		file := last[i].File
		if file != last[i-1].File || i > 1 && file == last[i-2].File {
			continue
		}
		a.findings = append(a.findings, diag.Warning(file, diag.AtLine(last[i].Line,
			fmt.Sprintf("ranks %d and %d both replay %s, so their times are not used", last[i-1].Rank.V, last[i].Rank.V, last[i].Descriptor))))
		for j := range r.Runs {
			if r.Runs[j].File == file {
				r.Runs[j].TimesNS = nil
			}
		}
	}
}

func launchHash(teams, threads, sharedMemory int64) uint64 {
	var key [24]byte
	for i, v := range [...]int64{teams, threads, sharedMemory} {
		binary.LittleEndian.PutUint64(key[8*i:], uint64(v))
	}
	return xxh3.Hash(key[:])
}

// decodeLaunchSize tries the sizes that people replay at, in some milliseconds at worst.
func decodeLaunchSize(stem string, d *schema.Descriptor) (teams, threads table.Null[int64]) {
	const maxTeams, maxTeamsWithOtherThreads, maxThreads = 1 << 16, 1 << 10, 1 << 10
	_, text, _ := strings.Cut(stem, "_")
	hash, _ := strconv.ParseUint(text, 10, 64)
	if launchHash(d.Teams.V, d.Threads.V, d.SharedMemory.V) == hash {
		return teams, threads
	}
	try := func(teamCount, threadCount int64) bool {
		found := launchHash(teamCount, threadCount, d.SharedMemory.V) == hash
		teams, threads = table.If(found, teamCount), table.If(found, threadCount)
		return found
	}
	for n := int64(1); n <= maxTeams; n++ {
		if try(n, d.Threads.V) || n <= maxThreads && try(d.Teams.V, n) {
			return teams, threads
		}
	}
	for n := range int64(maxTeamsWithOtherThreads * maxThreads) {
		if try(1+n/maxThreads, 1+n%maxThreads) {
			break
		}
	}
	return teams, threads
}
