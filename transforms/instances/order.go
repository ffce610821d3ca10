package instances

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/mappings"
)

func stemOf(descriptor string) string { return strings.TrimSuffix(descriptor, schema.DescriptorSuffix) }

// applyReports takes order, times and counts from the report that covers most
// of the folder, and makes an instance of whatever any report lists. It reports
// whether that gave an order.
func (a *assembly) applyReports(entries []schema.ReportEntry) (ordered bool) {
	var best []schema.ReportEntry
	bestCover := -1
	for len(entries) > 0 {
		n := slices.IndexFunc(entries, func(e schema.ReportEntry) bool { return e.File != entries[0].File || e.Start != entries[0].Start })
		if n < 0 {
			n = len(entries)
		}
		// Of two equal reports in one file, the later run wrote the files.
		if cover := a.list(entries[:n]); cover > bestCover || cover == bestCover && entries[0].File == best[0].File {
			best, bestCover = entries[:n], cover
		}
		entries = entries[n:]
	}
	for _, e := range best {
		l := &a.byStem[stemOf(e.Descriptor)].Launch
		if l.Kernel == e.Kernel && l.OrderFrom == "" {
			l.Ordinal, l.TimeNS, l.Occurrences, l.RecordedIn, l.OrderFrom = e.Ordinal, e.TimeNS, e.Occurrences, e.Directory, schema.FromReport
			ordered = ordered || e.Ordinal.Valid
		}
	}
	for _, instance := range a.all {
		if best != nil && instance.Descriptor != nil && instance.Launch.OrderFrom == "" {
			a.findings = append(a.findings, diag.Warning(instance.Files.Descriptor,
				fmt.Errorf("the record report in %s does not list this instance, which may be left from another recording", best[0].File)))
		}
	}
	return ordered
}

// list checks one report against the folder, and counts the descriptors that it covers.
func (a *assembly) list(report []schema.ReportEntry) (cover int) {
	for _, e := range report {
		instance := a.byStem[stemOf(e.Descriptor)]
		if instance == nil {
			instance = a.add(schema.FileSet{Stem: stemOf(e.Descriptor), Layout: schema.NewLayout})
		}
		if instance.Launch.Kernel == "" {
			instance.setKernel(e.Kernel)
		}
		switch {
		case instance.Files.Descriptor == "":
			a.findings = append(a.findings, diag.Failure(e.File, diag.AtLine(e.Line,
				fmt.Sprintf("the record report lists %s (%s), which is missing", e.Descriptor, instance.Launch.KernelKey))))
		case instance.Launch.Kernel != e.Kernel:
			a.findings = append(a.findings, diag.Failure(e.File, diag.AtLine(e.Line,
				fmt.Sprintf("the record report and %s name different kernels", e.Descriptor))))
		default:
			cover++
		}
	}
	return cover
}

// applyLogs finds each instance's saved launch, and can take the order from there.
func (a *assembly) applyLogs(logs []*mappings.Log, takeOrder bool) {
	if len(logs) == 0 {
		return
	}
	byKernel := map[string][]*schema.Descriptor{}
	for _, instance := range a.all {
		if d := instance.Descriptor; d != nil {
			byKernel[d.Kernel] = append(byKernel[d.Kernel], d)
		}
	}
	warned := ""
	for _, log := range logs {
		if kernel, line := log.FirstUnrecorded(); kernel != "" && len(byKernel) > 0 && log.File != warned {
			warned = log.File
			a.findings = append(a.findings, diag.Warning(log.File, diag.AtLine(line,
				fmt.Sprintf("the log launches %s, of which this folder has no recording", kernelname.Parse(kernel).Key()))))
		}
	}
	var logged []*Instance
	for _, instance := range a.all {
		d := instance.Descriptor
		if d == nil {
			continue
		}
		if instance.Logged = a.findLaunch(logs, d, byKernel[d.Kernel]); instance.Logged.Log == nil {
			continue
		}
		logged = append(logged, instance)
		l := &instance.Launch
		if !l.BaseAddress.Valid {
			l.BaseAddress = instance.Logged.Base(d.InputBytes.V)
		}
		if takeOrder && !l.Occurrences.Valid && !instance.Logged.OfAnyRank {
			l.Occurrences, l.OrderFrom = table.Some(instance.Logged.Count), schema.FromLog
		}
	}
	if !takeOrder || slices.ContainsFunc(logged, func(i *Instance) bool { return i.Logged.Log != logged[0].Logged.Log || i.Logged.OfAnyRank }) {
		return
	}
	slices.SortStableFunc(logged, func(x, y *Instance) int { return cmp.Compare(x.Logged.Line(), y.Logged.Line()) })
	for ordinal, instance := range logged {
		instance.Launch.Ordinal = table.Some(int64(ordinal))
	}
}

// findLaunch prefers a log that shows entries, and trusts neither of two that disagree.
func (a *assembly) findLaunch(logs []*mappings.Log, d *schema.Descriptor, instances []*schema.Descriptor) mappings.Launch {
	var chosen mappings.Launch
	for _, log := range logs {
		launch := log.Find(d, instances)
		if chosen.Log == nil {
			chosen = launch
			continue
		}
		old, entries := chosen.Entries(), launch.Entries()
		agree := slices.EqualFunc(old, entries, func(x, y mappings.Entry) bool { return x.Address == y.Address && x.Bytes == y.Bytes })
		switch isOtherRank := launch.Log != nil && log.File == chosen.Log.File; {
		case isOtherRank && agree:
			chosen.OfAnyRank = true
		case isOtherRank:
			a.findings = append(a.findings, diag.Warning(log.File, diag.AtLine(launch.Line(), "the ranks in this log show different buffers at this launch, "+
				"so the log is not used for it; name the folder rank-N after the rank that made it, or give each rank its own log")))
			return mappings.Launch{}
		case len(entries) == 0:
		case len(old) == 0:
			chosen = launch
		case !agree:
			a.findings = append(a.findings, diag.Warning(log.File, diag.AtLine(launch.Line(),
				fmt.Sprintf("this log and %s show different buffers at this launch, so neither is used for it", chosen.Log.File))))
			return mappings.Launch{}
		}
	}
	return chosen
}
