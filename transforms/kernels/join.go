package kernels

import (
	"slices"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
)

// joinFolders joins the observations of an OpenMP kernel that lie in different folders. Its symbol
// names the very source file, but not the build or the execution: so each kind of observation must be in one folder only.
func joinFolders(rows []*row) []*row {
	type execution struct {
		symbol string
		rank   int64
	}
	alike := make(map[execution][]*row, len(rows))
	for _, r := range rows {
		if strings.HasPrefix(r.name, kernelname.Prefix) {
			key := execution{r.name, or(r.Rank, -1)}
			alike[key] = append(alike[key], r)
		}
	}
	for _, parts := range alike {
		if len(parts) == 1 || repeatsAKind(parts) {
			continue
		}
		for _, part := range parts[1:] {
			parts[0].takeObservations(part)
		}
	}
	return slices.DeleteFunc(rows, func(r *row) bool { return r.joined })
}

func repeatsAKind(parts []*row) bool {
	var seen [3]bool
	for _, part := range parts {
		for kind, source := range part.observations() {
			if source != "" && seen[kind] {
				return true
			}
			seen[kind] = seen[kind] || source != ""
		}
	}
	return false
}

func (r *row) takeObservations(part *row) {
	part.joined, r.failures = true, r.failures|part.failures
	if part.RecordingSource != "" {
		r.KernelRecording = part.KernelRecording
	}
	if part.EventSource != "" {
		r.KernelLog = part.KernelLog
	}
	if part.CounterSource != "" {
		r.KernelLanes = part.KernelLanes
	}
}

// attach gives each description to the rows that go by its name: in its own folder or, if that has none,
// anywhere, provided no other description has the name. A name that fits two different kernels joins nothing.
func attach(descriptions, rows []*row, nameOf func(*row) string, namesOf func(*row) []string, take func(r, description *row)) {
	if len(descriptions) == 0 || len(rows) == 0 {
		return
	}
	const anywhere = ""
	claims, called := map[place]int{}, map[place][]*row{}
	for _, d := range descriptions {
		claims[place{d.folder, nameOf(d)}]++
		claims[place{anywhere, nameOf(d)}]++
	}
	for _, r := range rows {
		for _, name := range namesOf(r) {
			for _, at := range [...]place{{r.folder, name}, {anywhere, name}} {
				if claims[at] == 1 {
					called[at] = append(called[at], r)
				}
			}
		}
	}
	for _, d := range descriptions {
		targets := called[place{d.folder, nameOf(d)}]
		if len(targets) == 0 {
			targets = called[place{anywhere, nameOf(d)}]
		}
		if slices.ContainsFunc(targets, func(r *row) bool { return r.symbol() != targets[0].symbol() }) {
			continue
		}
		for _, r := range targets {
			take(r, d)
		}
	}
}

func (r *row) symbol() string { return kernelname.ProfiledSymbol(r.name) }

// buildNames gives the key, as profilers often write a SYCL kernel's name demangled.
func buildNames(r *row) []string { return []string{r.KernelKey} }

func takeBuild(r, build *row) {
	if symbol := r.symbol(); symbol != build.name {
		if strings.HasPrefix(symbol, "_Z") {
			return // an overload
		}
		r.JoinedBy = schema.ByName
	}
	r.KernelBuild, r.failures, build.joined = build.KernelBuild, r.failures|build.failures, true
}

func regionNames(r *row) []string {
	return slices.Compact([]string{r.symbol(), r.KernelKey, kernelname.ParseKey(r.KernelKey).Function})
}

func takeModel(r, region *row) {
	if r.KernelModel = worseModel(r.KernelModel, region.KernelModel); r.symbol() != region.name {
		r.JoinedBy = schema.ByName
	}
}
