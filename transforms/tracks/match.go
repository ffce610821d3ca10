package tracks

import (
	"slices"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/table"
	"kernlens/transforms/measures"
	"kernlens/transforms/pairing"
)

// groupKey is what subjects must share to be paired at all.
type groupKey struct {
	family                   measures.Family
	folder, function, detail string
}

// group is the tracks of one function.
type group struct {
	tracks []*Track
	// last is the latest run that has any of them.
	last int32
	// doubts lists the subjects of the run at hand, if any of them is not plainly a track.
	doubts  []int
	inDoubt bool
}

type repeat struct{ index, count int64 }

// match returns a track for each subject, and makes those that are new.
func (s *Set) match(subjects []measures.Subject, run int32) []*Track {
	if s.exact == nil {
		s.exact = make(map[measures.Identity]*Track, len(subjects))
	}
	tracks, groups := make([]*Track, len(subjects)), make([]*group, len(subjects))
	var doubted []*group
	next := 0
	for i := range subjects {
		t := s.plainly(&subjects[i].Identity, &next)
		if t != nil && t.claimedIn <= run {
			t.claimedIn, t.position = run+1, i
			tracks[i], groups[i] = t, t.group
			continue
		}
		if groups[i] = s.groupOf(&subjects[i].Identity); !groups[i].inDoubt {
			groups[i].inDoubt, doubted = true, append(doubted, groups[i])
		}
	}
	if len(doubted) == 0 {
		return tracks
	}
	// One kernel that is new or has moved puts the lines of its whole function in doubt.
	for i, g := range groups {
		if g.inDoubt {
			tracks[i], g.doubts = nil, append(g.doubts, i)
		}
	}
	repeats := make([]repeat, len(subjects))
	for _, g := range doubted {
		g.pair(subjects, repeats, tracks)
		for _, t := range g.tracks {
			delete(s.exact, t.Identity)
		}
	}
	for i, g := range groups {
		if !g.inDoubt {
			continue
		}
		if tracks[i] == nil {
			tracks[i] = &Track{First: run, group: g}
			s.Tracks, g.tracks = append(s.Tracks, tracks[i]), append(g.tracks, tracks[i])
		}
		tracks[i].become(&subjects[i].Identity, run)
		tracks[i].repeat, tracks[i].position = repeats[i], i
	}
	for _, g := range doubted {
		s.index(g)
		g.inDoubt, g.doubts = false, nil
	}
	return tracks
}

// plainly returns the one track with this identity, if there is one. It first tries the one that came next in the run before.
func (s *Set) plainly(id *measures.Identity, next *int) *Track {
	var t *Track
	if *next < len(s.previous) && s.previous[*next].Identity == *id && !s.previous[*next].shared {
		t = s.previous[*next]
	} else if t = s.exact[*id]; t == nil || t.shared {
		return nil
	}
	*next = t.position + 1
	return t
}

func (s *Set) index(g *group) {
	for _, t := range g.tracks {
		twin := s.exact[t.Identity]
		if t.shared = twin != nil; t.shared {
			twin.shared = true
		}
		s.exact[t.Identity] = t
	}
}

func (s *Set) groupOf(id *measures.Identity) *group {
	key := groupKey{id.Family, id.Folder, kernelname.ParseKey(id.Key).Function, id.Detail}
	// A recording whose kernel is unknown is known only by its file.
	if id.Family == measures.Recorded && id.Key == "" {
		key.detail = id.Place
	}
	g := s.groups[key]
	if g == nil {
		g = new(group)
		s.groups[groupKey{key.family, strings.Clone(key.folder), strings.Clone(key.function), strings.Clone(key.detail)}] = g
	}
	return g
}

// become gives the track its identity in a run.
func (t *Track) become(id *measures.Identity, run int32) {
	if t.First < run && t.Identity != *id {
		t.Earlier = append(t.Earlier, Former{t.Identity, t.Last})
	}
	t.Family, t.Size = id.Family, id.Size
	keep(&t.Folder, id.Folder)
	keep(&t.Key, id.Key)
	keep(&t.Detail, id.Detail)
	keep(&t.Place, id.Place)
	keep(&t.Device, id.Device)
}

// candidate is a track or a subject on its way to being paired.
type candidate struct {
	*measures.Subject
	name   kernelname.Name
	repeat repeat
	track  *Track
}

var matcher = pairing.Matcher[*candidate]{
	Name: func(c *candidate) kernelname.Name { return c.name },
	Traits: []func(*candidate) pairing.Trait{
		func(c *candidate) pairing.Trait { return pairing.Trait{Text: c.Place} },
		func(c *candidate) pairing.Trait { return pairing.Trait{Size: c.Size} },
		func(c *candidate) pairing.Trait { return pairing.Trait{Text: c.Device} },
		func(c *candidate) pairing.Trait { return pairing.Trait{Text: c.Symbol} },
		// Nameless regions, and a kernel that one dump lists twice, pair in order if their number agrees.
		func(c *candidate) pairing.Trait {
			return pairing.Trait{Size: pairing.Size{table.Some(c.repeat.index), table.Some(c.repeat.count)}}
		},
	},
}

// pair sets the tracks of the group's subjects that have one.
func (g *group) pair(subjects []measures.Subject, repeats []repeat, tracks []*Track) {
	g.countRepeats(subjects, repeats)
	if len(g.tracks) == 0 {
		return
	}
	arrivals := make([]*candidate, len(g.doubts))
	for i, at := range g.doubts {
		arrivals[i] = &candidate{Subject: &subjects[at], name: kernelname.ParseKey(subjects[at].Key), repeat: repeats[at]}
	}
	var current, dormant []*candidate
	for _, t := range g.tracks {
		c := &candidate{Subject: &t.Subject, name: kernelname.ParseKey(t.Key), repeat: t.repeat, track: t}
		if t.Last == g.last {
			current = append(current, c)
		} else {
			dormant = append(dormant, c)
		}
	}
	// Lines are judged to have moved against the last run that had the function. A track that missed
	// that run comes back only as exactly what it was.
	partners, _ := matcher.Match(current, arrivals)
	returning := map[measures.Identity][]*candidate{}
	for _, c := range dormant {
		returning[c.Identity] = append(returning[c.Identity], c)
	}
	for i, c := range arrivals {
		partner := partners[c]
		alike := returning[c.Identity]
		if at := slices.IndexFunc(alike, c.resumes); partner == nil && at >= 0 {
			partner = alike[at]
			returning[c.Identity] = slices.Delete(alike, at, at+1)
		}
		if partner != nil {
			tracks[g.doubts[i]] = partner.track
		}
	}
}

// resumes reports whether the subject is a dormant track that has its identity.
func (c *candidate) resumes(dormant *candidate) bool {
	return !dormant.track.shared || c.Symbol == dormant.Symbol && c.repeat == dormant.repeat
}

func (g *group) countRepeats(subjects []measures.Subject, repeats []repeat) {
	if len(g.doubts) == 1 {
		repeats[g.doubts[0]] = repeat{0, 1}
		return
	}
	type twin struct {
		measures.Identity
		symbol string
	}
	counts := make(map[twin]int64, len(g.doubts))
	for _, at := range g.doubts {
		key := twin{subjects[at].Identity, subjects[at].Symbol}
		repeats[at].index = counts[key]
		counts[key]++
	}
	for _, at := range g.doubts {
		repeats[at].count = counts[twin{subjects[at].Identity, subjects[at].Symbol}]
	}
}
