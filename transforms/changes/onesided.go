package changes

import (
	"fmt"
	"slices"

	"kernlens/internal/schema"
	"kernlens/transforms/measures"
	"kernlens/transforms/pairing"
	"kernlens/transforms/tracks"
)

// strays notes the tracks that only one side has, to tell those that were added or removed from those that could not be paired.
type strays struct {
	functions map[strayFunction]bool
	kernels   map[strayKernel]bool
	// verified holds the functions that lost a verified kernel.
	verified map[*tracks.Track]bool
	// newVerdicts is set if the new side has any verdict at all.
	newVerdicts bool
}

// strayFunction is a function, by its first track, on one side.
type strayFunction struct {
	first *tracks.Track
	side  schema.Side
}

type strayKernel struct {
	strayFunction
	key  string
	size pairing.Size
}

func (c *comparison) findStrays() {
	c.strays = strays{functions: map[strayFunction]bool{}, kernels: map[strayKernel]bool{}, verified: map[*tracks.Track]bool{}}
	for _, t := range c.Tracks.Tracks {
		c.strays.newVerdicts = c.strays.newVerdicts || t.Last >= c.firstNew && hasVerdict(t)
		function := strayFunction{t.Relatives()[0], schema.NewSide}
		if t.Last < c.firstNew {
			function.side = schema.BaseSide
			c.strays.verified[function.first] = c.strays.verified[function.first] || isVerified(t)
		} else if t.First < c.firstNew {
			continue
		}
		c.strays.functions[function], c.strays.kernels[strayKernel{function, t.Key, t.Size}] = true, true
	}
}

func hasVerdict(t *tracks.Track) bool {
	return len(t.Series) > 0 && t.Series[0].Metric == measures.Verdict
}

func isVerified(t *tracks.Track) bool {
	return hasVerdict(t) && !slices.ContainsFunc(t.Series[0].Points, func(p tracks.Point) bool { return !verified(p.Value) })
}

// judgeOneSided explains a metric that one side lacks, and says whether that leaves the comparison incomplete.
func (c *comparison) judgeOneSided(t *tracks.Track, lacksNew bool) (j judgement, incomplete bool) {
	lacking, verdict, failures, absent := schema.BaseSide, schema.Added, c.Tracks.Failures[:c.firstNew], t.First >= c.firstNew
	if lacksNew {
		lacking, verdict, failures, absent = schema.NewSide, schema.Removed, c.Tracks.Failures[c.firstNew:], t.Last < c.firstNew
	}
	cut := slices.ContainsFunc(t.CutIn, func(run int32) bool { return run >= c.firstNew == lacksNew })
	other := strayFunction{t.Relatives()[0], lacking}
	switch {
	case cut:
		return judgement{schema.Inconclusive, fmt.Sprintf("its input on the %s side is cut or damaged", lacking)}, true
	case slices.ContainsFunc(failures, func(f measures.Failures) bool { return f.Reach(t.Folder) }):
		return judgement{schema.Inconclusive, fmt.Sprintf("the %s side lacks it, and failed to read an input in its folder", lacking)}, true
	case !absent:
		return judgement{schema.Inconclusive, fmt.Sprintf("the %s side did not measure it", lacking)}, false
	case c.strays.kernels[strayKernel{other, t.Key, t.Size}]:
		return judgement{schema.Inconclusive, "the pairing is ambiguous: several are alike, and their files, devices or symbols changed"}, true
	case c.strays.functions[other]:
		// What was verified must not leave as removed and come back unverified as added.
		hidden := !lacksNew && c.strays.verified[other.first] && !isVerified(t)
		return judgement{verdict, fmt.Sprintf("it may be one of its function's that only the %s side has", lacking)}, hidden
	// A capture step that crashed looks just like kernels that were removed.
	case lacksNew && isVerified(t) && !c.strays.newVerdicts:
		return judgement{verdict, "it was verified, and the new side has no recording at all"}, true
	case lacksNew && isVerified(t) && c.RequireReplay:
		return judgement{verdict, "it was verified, and the settings require a replay"}, true
	}
	return judgement{verdict: verdict}, false
}
