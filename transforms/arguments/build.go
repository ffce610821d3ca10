package arguments

import (
	"cmp"
	"slices"
	"strings"

	"kernlens/internal/schema"
)

// build is a kernel as one compilation left it.
type build struct {
	// shown are the files that show this build, of which there is at least one.
	shown []*sighting
	// launched is false if no file is from after elimination.
	launched bool
	mask     string
	// live and whole give the sizes of the arguments after and before elimination.
	live, whole *sighting
	// described are the files from before elimination that fit this build, best first.
	described []*sighting
	// doubted is a file whose sizes were set aside.
	doubted *sighting
}

// buildsOf divides one kernel's sightings. Equal masks are one build, unless
// the live sizes differ: then one could pass the limit and hide the other.
func buildsOf(sightings []*sighting) []*build {
	var outcomes, descriptions []*sighting
	for _, s := range sightings {
		if s.Stage == schema.AfterElimination {
			outcomes = append(outcomes, s)
		} else {
			descriptions = append(descriptions, s)
		}
	}
	if len(outcomes) == 0 {
		outcomes = slices.DeleteFunc(slices.Clone(sightings), func(s *sighting) bool { return s.Stage != schema.EitherStage })
	}
	var builds []*build
	for _, s := range outcomes {
		at := slices.IndexFunc(builds, func(b *build) bool { return b.admits(s) })
		if at < 0 {
			at, builds = len(builds), append(builds, &build{launched: true, mask: s.Mask})
		}
		b := builds[at]
		if b.shown = append(b.shown, s); b.live == nil && s.SizesFrom != "" {
			b.live = s
		}
	}
	if len(builds) == 0 {
		builds = []*build{{shown: sightings}}
	}
	slices.SortStableFunc(descriptions, func(a, b *sighting) int { return cmp.Compare(rank(a.SizesFrom), rank(b.SizesFrom)) })
	for _, b := range builds {
		b.describe(descriptions, len(builds) == 1)
	}
	return builds
}

func rank(from schema.SizeSource) int {
	return slices.Index([]schema.SizeSource{schema.FromOptRecord, schema.FromHeader, schema.FromIR, ""}, from)
}

func (b *build) admits(s *sighting) bool {
	return s.Mask == b.mask && (b.live == nil || s.SizesFrom == "" || slices.Equal(s.Sizes, b.live.Sizes))
}

// describe finds the sizes from before elimination. Exact ones that disagree with one another give none.
func (b *build) describe(descriptions []*sighting, isOnlyBuild bool) {
	var misfit *sighting
	inferred := b.inferred()
	// Only the host code can show that a dead argument has changed since a file was written.
	isStale := func(s *sighting) bool {
		return b.live != nil && inferred != nil && !slices.Equal(s.Sizes, inferred.Sizes)
	}
	for _, s := range descriptions {
		switch {
		case s.SizesFrom == "":
		case !b.fits(s.Sizes) || isStale(s):
			misfit = cmp.Or(misfit, s)
		case len(b.described) > 0 && !slices.Equal(s.Sizes, b.described[0].Sizes):
			b.doubted = s
		default:
			b.described = append(b.described, s)
		}
	}
	switch {
	case b.doubted != nil:
		b.described = nil
	case len(b.described) > 0:
		b.whole = b.described[0]
		return
	case isOnlyBuild:
		b.doubted = misfit
	}
	if b.live != nil && !strings.Contains(b.mask, string(schema.DeadMark)) {
		b.whole = b.live
	} else {
		b.whole = inferred
	}
}

// inferred returns what the binaries' kernel_signatures give, if they agree.
func (b *build) inferred() (agreed *sighting) {
	for _, s := range b.shown {
		switch {
		case s.inferred == nil || !b.fits(s.inferred.Sizes):
		case agreed == nil:
			agreed = s.inferred
		case !slices.Equal(agreed.Sizes, s.inferred.Sizes):
			return nil
		}
	}
	return agreed
}

// fits reports whether the build could have come from arguments of these sizes.
func (b *build) fits(sizes []int64) bool {
	if b.mask == "" {
		return b.live == nil || slices.Equal(sizes, b.live.Sizes)
	}
	return len(sizes) == len(b.mask) && (b.live == nil || leaves(b.mask, sizes, b.live.Sizes))
}

// leaves reports whether the mask turns the sizes, of which it has as many, into the live ones.
func leaves(mask string, sizes, live []int64) bool {
	for i, size := range sizes {
		if mask[i] == schema.DeadMark {
			continue
		}
		if len(live) == 0 || live[0] != size {
			return false
		}
		live = live[1:]
	}
	return len(live) == 0
}
