package offload

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

var cures = [len(schema.WastePatterns)]string{
	duplicateTransfer: "The same bytes are copied again. Unless the receiver overwrote them, copy them once, " +
		"in an enclosing target data region, or drop the update.",
	roundTrip: "The bytes come back unchanged. Keep them on the device in an enclosing target data region, and update only what the host reads; " +
		"map read-only data with to, not tofrom.",
	repeatedAllocation: "It is allocated and freed again and again. Allocate it once, outside the loop: target data, target enter data or one omp_target_alloc.",
	unusedAllocation:   "No kernel runs while it is allocated. Unless a library or MPI uses it on the device, remove the mapping.",
	unusedTransfer:     "No kernel runs before it is replaced or the run ends. Unless a library or MPI reads it, map it with alloc, or drop the update.",
}

// tables returns the stream's rows in every table but events.
func (s *stream) tables() []arrow.Record {
	b := &s.bill
	summary := schema.EventLog{
		Origin: s.origin, BesideRecordings: s.isRecordingLog(), Complete: s.complete(), Processes: s.process + 1, Events: s.events,
		Format:     FormatName(s.seen.has(fromCallbacks) || s.seen == 0, s.seen.has(fromRecords), s.seen.has(fromInfo)),
		Unfinished: s.unfinished.count, HostDevice: s.devices.host,
	}
	regions := func(kind schema.EventKind) table.Null[int64] {
		return table.If(s.showsAll() || s.info.showsRegions, b.regions[kind])
	}
	summary.TargetRegions, summary.UpdateRegions = regions(schema.TargetEvent), regions(schema.UpdateEvent)
	summary.EnterDataRegions, summary.ExitDataRegions = regions(schema.EnterDataEvent), regions(schema.ExitDataEvent)
	sites := slices.SortedFunc(maps.Values(b.sites), func(a, b *site) int {
		return cmp.Or(cmp.Compare(b.copied(), a.copied()), cmp.Compare(b.AllocatedBytes.V, a.AllocatedBytes.V), cmp.Compare(a.firstLine, b.firstLine))
	})
	siteRows := make([]schema.DataSite, len(sites))
	for i, at := range sites {
		siteRows[i] = schema.DataSite{Origin: s.origin, Site: at.Site, Traffic: s.show(at.Traffic)}
	}
	var waste []schema.Waste
	waste, summary.Undecided = s.wasteRows()
	findings := s.findings(sites, &summary.Saving)
	return []arrow.Record{
		schema.EventLogs.Batch([]schema.EventLog{summary}).Record(), schema.DataMovements.Batch(s.movementRows()).Record(),
		schema.Wastes.Batch(waste).Record(), schema.WasteFindings.Batch(findings).Record(), schema.DataSites.Batch(siteRows).Record(),
	}
}

func (s *site) copied() int64 { return s.ToDeviceBytes.V + s.FromDeviceBytes.V + s.FromPeerBytes.V }

// show marks as known the counts for which the log has lines.
func (s *stream) show(t schema.Traffic) schema.Traffic {
	copies, allocations := s.showsAll() || s.info.showsCopies, s.showsAll() || s.info.showsEntries
	t.ToDeviceCount.Valid, t.ToDeviceBytes.Valid, t.FromDeviceCount.Valid, t.FromDeviceBytes.Valid = copies, copies, copies, copies
	t.FromPeerCount.Valid, t.FromPeerBytes.Valid = s.showsAll(), s.showsAll()
	t.Allocations.Valid, t.AllocatedBytes.Valid, t.Deletes.Valid = allocations, allocations, allocations
	return t
}

func (s *stream) showsAllocations() bool {
	return s.showsAll() || s.info.showsEntries && !s.info.hidesAllocations
}

// lacksDevices reports whether some event could be of any device.
func (s *stream) lacksDevices() bool { return s.bill.devices[table.Null[int64]{}] != nil }

func (s *stream) movementRows() (rows []schema.DataMovement) {
	followed := s.showsAllocations() && !s.bill.strayDeletes && s.tangled.count == 0
	if unknown := s.bill.devices[table.Null[int64]{}]; unknown != nil && unknown.Allocations.V+unknown.Deletes.V > 0 {
		followed = false
	}
	for _, number := range slices.SortedFunc(maps.Keys(s.bill.devices), compareNull) {
		d := s.bill.devices[number]
		if !number.Valid && d.Operations == 0 {
			continue
		}
		row := d.DataMovement
		row.Traffic, row.Launches.Valid = s.show(row.Traffic), s.showsAll() || s.info.showsLaunches
		row.PeakBytes = table.If(followed && d.peak == d.peakBound, d.peak)
		rows = append(rows, row)
	}
	return rows
}

// lack says what a log would need in order to decide a pattern, or nothing if it does.
func (s *stream) lack(p pattern) string {
	b := &s.bill
	byHash, byAllocation := p == duplicateTransfer || p == roundTrip, p == repeatedAllocation || p == unusedAllocation
	byKernel := p == unusedAllocation || p == unusedTransfer
	switch {
	case s.tangled.count > 0:
		return "a log of one process"
	case byHash && (b.unhashed || !s.showsAll()):
		return "a hash of each copy, which `kernlens capture` records"
	case byHash && b.tooManyPayloads:
		return "a shorter run, as this one has too many distinct payloads to hold"
	case p == repeatedAllocation && b.tooManyGroups, p == unusedTransfer && b.tooManyRanges:
		return "a shorter run, as this one has too many distinct addresses to hold"
	case byAllocation && !s.showsAll() && !s.info.showsEntries:
		return "the lines for map entries (LIBOMPTARGET_INFO=-1)"
	case byAllocation && !s.showsAllocations():
		return "OMPT callbacks (`kernlens capture`), since INFO lines hide some of this run's allocations"
	case byAllocation && (b.unknownDeletes || b.strayDeletes):
		return "a whole log of EMI callbacks (`kernlens capture`), since some deletes fit no one allocation"
	case p == unusedTransfer && !s.showsAll() && !s.info.showsCopies:
		return "the lines for copies (LIBOMPTARGET_INFO=-1)"
	case byKernel && !s.showsKernels():
		return "the lines for kernels (LIBOMPTARGET_INFO=-1)"
	case !byHash && s.lacksDevices():
		return "a log that gives each operation's device (`kernlens capture`)"
	}
	return ""
}

func (s *stream) wasteRows() (rows []schema.Waste, undecided string) {
	var lacks []string
	lacking := map[string][]string{}
	for p, name := range schema.WastePatterns {
		lack := s.lack(pattern(p))
		if lack == "" {
			rows = append(rows, schema.Waste{Origin: s.origin, Pattern: name, Operations: s.bill.counts[p].operations, Bytes: s.bill.counts[p].bytes})
			continue
		}
		if lacking[lack] = append(lacking[lack], string(name)); len(lacking[lack]) == 1 {
			lacks = append(lacks, lack)
		}
	}
	for i, lack := range lacks {
		lacks[i] = strings.Join(lacking[lack], " and ") + " would take " + lack
	}
	return rows, strings.Join(lacks, "; ")
}

// findings lists what is avoidable, and sums it. A finding stands even where the log cannot show all of its pattern.
func (s *stream) findings(sites []*site, total *schema.Saving) (rows []schema.WasteFinding) {
	if s.tangled.count > 0 {
		return nil
	}
	for _, at := range sites {
		if at.findings == nil {
			continue
		}
		for p, f := range at.findings {
			if unused := pattern(p) == unusedAllocation || pattern(p) == unusedTransfer; f.Operations == 0 || unused && s.lacksDevices() {
				continue
			}
			f.Origin, f.Pattern, f.Site, f.Cure = s.origin, schema.WastePatterns[p], at.Site, cures[p]
			if f.Pattern.IsOfCopies() {
				total.AvoidableCopies, total.AvoidableCopyBytes = total.AvoidableCopies+f.Operations, total.AvoidableCopyBytes+f.Bytes
			} else {
				total.AvoidableAllocations, total.AvoidableAllocatedBytes = total.AvoidableAllocations+f.Operations, total.AvoidableAllocatedBytes+f.Bytes
			}
			addTime(&total.AvoidableNS, f.DurationNS)
			rows = append(rows, f)
		}
	}
	slices.SortStableFunc(rows, func(a, b schema.WasteFinding) int {
		switch {
		case a.Pattern.IsOfCopies() == b.Pattern.IsOfCopies():
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Line, b.Line))
		case a.Pattern.IsOfCopies():
			return -1
		}
		return 1
	})
	return rows
}
