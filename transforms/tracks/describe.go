package tracks

import (
	"fmt"
	"slices"
	"strings"

	"kernlens/transforms/measures"
)

// Relatives returns the tracks of the same function, this one among them.
func (t *Track) Relatives() []*Track { return t.group.tracks }

// Variants returns, for each track, what tells it from the others with its folder and key.
func (s *Set) Variants() []string {
	type kernel struct {
		group *group
		key   string
	}
	siblings := map[kernel][]*Track{}
	for _, t := range s.Tracks {
		if len(t.group.tracks) > 1 {
			siblings[kernel{t.group, t.Key}] = append(siblings[kernel{t.group, t.Key}], t)
		}
	}
	varying := map[kernel]traits{}
	for k, tracks := range siblings {
		if len(tracks) > 1 {
			varying[k] = varyingTraits(tracks)
		}
	}
	variants := make([]string, len(s.Tracks))
	for i, t := range s.Tracks {
		variants[i] = t.variant(varying[kernel{t.group, t.Key}])
	}
	return variants
}

// traits says in what some tracks differ.
type traits struct{ place, device, size bool }

func varyingTraits(tracks []*Track) (v traits) {
	for _, t := range tracks {
		v.place = v.place || t.Place != tracks[0].Place
		v.device = v.device || t.Device != tracks[0].Device
		v.size = v.size || t.Size != tracks[0].Size
	}
	return v
}

func (t *Track) variant(varying traits) string {
	var parts []string
	// A subject with no kernel, or a region, goes by its file.
	switch {
	case varying.place:
		parts = append(parts, t.Place)
	case t.Key == "" || t.Family == measures.Modelled:
		parts = append(parts, t.File())
	}
	if varying.device || t.Family == measures.Offloaded || t.SpansDevices() {
		parts = append(parts, t.DeviceText())
	}
	if varying.size {
		parts = append(parts, t.SizeText())
	}
	if t.repeat.count > 1 {
		parts = append(parts, fmt.Sprintf("%d of %d", t.repeat.index+1, t.repeat.count))
	}
	if t.Detail != "" {
		parts = append(parts, t.Detail)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// Unlike says how the track's device, size or file differs among the runs from first to last, or is empty.
func (t *Track) Unlike(first, last int32) string {
	if len(t.Earlier) == 0 {
		return ""
	}
	var notes []string
	for _, describe := range []func(*measures.Identity) string{
		(*measures.Identity).DeviceText, (*measures.Identity).SizeText, (*measures.Identity).File,
	} {
		if values := t.distinct(first, last, describe); len(values) > 1 {
			notes = append(notes, strings.Join(values, " and "))
		}
	}
	if len(notes) == 0 {
		return ""
	}
	return "the runs differ: " + strings.Join(notes, "; ")
}

// Resized reports whether the track's size differs among the runs from first to last.
func (t *Track) Resized(first, last int32) bool {
	return len(t.Earlier) > 0 && len(t.distinct(first, last, (*measures.Identity).SizeText)) > 1
}

// Relocated returns the tracks whose device is not the same in all their runs.
func (s *Set) Relocated() (relocated []*Track) {
	for _, t := range s.Tracks {
		if len(t.Earlier) > 0 && len(t.distinct(0, t.Last, (*measures.Identity).DeviceText)) > 1 {
			relocated = append(relocated, t)
		}
	}
	return relocated
}

// distinct returns the first few known values.
func (t *Track) distinct(first, last int32, describe func(*measures.Identity) string) (values []string) {
	const enough = 3
	add := func(id *measures.Identity) {
		if value := describe(id); value != "" && len(values) < enough && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	for i := range t.Earlier {
		if former := &t.Earlier[i]; former.Until >= first && former.Until < last {
			add(&former.Identity)
		}
	}
	add(t.IdentityIn(last))
	return values
}
