package textreport

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/dustin/go-humanize"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// trafficSection keeps the offload logs with most to save.
type trafficSection struct {
	limits limits
	logs   ranking[schema.Origin, trafficLog]
	// beside counts the logs that are left out for being a recording's own.
	beside int
}

type trafficLog struct {
	schema.EventLog
	devices                 []schema.DataMovement
	waste                   []schema.Waste
	findings                []schema.WasteFinding
	sites                   []schema.DataSite
	moreFindings, moreSites int
}

func newTrafficSection(l limits) section {
	return &trafficSection{limits: l, logs: newRanking[schema.Origin](l.detailed, bySaving)}
}

func (*trafficSection) tables() []string {
	return []string{schema.EventLogs.Name, schema.DataMovements.Name, schema.Wastes.Name, schema.WasteFindings.Name, schema.DataSites.Name}
}

func (s *trafficSection) subject(schema.Summary) string {
	if s.logs.seen == 0 {
		return ""
	}
	return counted(s.logs.seen, "offload log")
}

func (s *trafficSection) add(record arrow.Record) {
	for _, row := range schema.EventLogs.Match(record).Rows() {
		// A recording's log is about its kernels. Only a report that leaves nothing out bills it.
		if row.BesideRecordings && !s.limits.leavesNothingOut() {
			s.beside++
			continue
		}
		s.logs.add(row.Origin, &trafficLog{EventLog: row})
	}
	if s.logs.seen > 0 {
		s.addDetails(record)
	}
}

func (l limits) leavesNothingOut() bool { return l.detailed == math.MaxInt }

func (s *trafficSection) addDetails(record arrow.Record) {
	for _, row := range schema.DataMovements.Match(record).Rows() {
		if log := s.logs.find(row.Origin); log != nil {
			log.devices = append(log.devices, row)
		}
	}
	for _, row := range schema.Wastes.Match(record).Rows() {
		if log := s.logs.find(row.Origin); log != nil {
			log.waste = append(log.waste, row)
		}
	}
	for _, row := range schema.WasteFindings.Match(record).Rows() {
		if log := s.logs.find(row.Origin); log != nil {
			log.findings = keepFirst(log.findings, row, s.limits.elements, &log.moreFindings)
		}
	}
	for _, row := range schema.DataSites.Match(record).Rows() {
		if log := s.logs.find(row.Origin); log != nil && row.ToDeviceCount.V+row.FromDeviceCount.V+row.FromPeerCount.V > 0 {
			log.sites = keepFirst(log.sites, row, s.limits.elements, &log.moreSites)
		}
	}
}

func keepFirst[Row any](rows []Row, row Row, limit int, more *int) []Row {
	if len(rows) < limit {
		return append(rows, row)
	}
	*more++
	return rows
}

// bySaving puts damaged logs first, then those with most to save.
func bySaving(a, b *trafficLog) int {
	return cmp.Or(count(a.Complete)-count(b.Complete),
		cmp.Compare(b.AvoidableCopyBytes, a.AvoidableCopyBytes), cmp.Compare(b.AvoidableAllocatedBytes, a.AvoidableAllocatedBytes))
}

func (s *trafficSection) write(p *page, _ schema.Summary) {
	logs := s.logs.top()
	for _, log := range logs {
		p.blank()
		log.writeSummary(p)
		log.writeDevices(p)
		log.writeSites(p)
		log.writeWaste(p)
	}
	if omitted := s.logs.seen - len(logs) + s.beside; omitted > 0 {
		p.blank()
		leftOut(p, 0, omitted, "offload log")
	}
}

func byteSize(n int64) string { return humanize.IBytes(uint64(n)) }

func (l *trafficLog) writeSummary(p *page) {
	title := "DATA MOVEMENT: " + l.Source
	if l.Rank.Valid {
		title += ", rank " + strconv.FormatInt(l.Rank.V, 10)
	}
	p.paragraph(0, title)
	text := l.Format + ": " + counted(l.Events, "event")
	if l.Processes > 1 {
		text += " of " + counted(l.Processes, "run")
	}
	if l.TargetRegions.Valid {
		text += fmt.Sprintf("; regions: %s target, %s enter data, %s exit data, %s update",
			number(l.TargetRegions.V), number(l.EnterDataRegions.V), number(l.ExitDataRegions.V), number(l.UpdateRegions.V))
	}
	p.paragraph(2, text)
	if !l.Complete {
		p.paragraph(2, "INCOMPLETE: the figures cover only what the log holds. The problems below say what is wrong.")
	}
}

// traffic writes a count and its bytes.
func traffic(operations, bytes table.Null[int64]) string {
	if operations.V == 0 {
		return known(operations, number)
	}
	return number(operations.V) + " / " + byteSize(bytes.V)
}

func (l *trafficLog) writeDevices(p *page) {
	if len(l.devices) == 0 {
		return
	}
	row := func(device, launches, to, from, allocations, peak string) {
		p.line(2, left(device, 6)+right(launches, 13)+right(to, 22)+right(from, 22)+right(allocations, 22)+right(peak, 13))
	}
	allocations := "allocations"
	if l.Format == "info-log" {
		allocations = "map entries"
	}
	row("device", "launches", "to device", "from device", allocations, "peak memory")
	var operations, timed int64
	for _, d := range l.devices {
		row(known(d.Device, number), known(d.Launches, number), traffic(d.ToDeviceCount, d.ToDeviceBytes), traffic(d.FromDeviceCount, d.FromDeviceBytes),
			traffic(d.Allocations, d.AllocatedBytes), known(d.PeakBytes, byteSize))
		if d.TimedOperations > 0 {
			row("  time", known(d.KernelNS, duration), known(d.ToDeviceNS, duration), known(d.FromDeviceNS, duration), known(d.AllocNS, duration), "")
		}
		if d.FromPeerCount.V > 0 {
			p.paragraph(4, "from devices: "+traffic(d.FromPeerCount, d.FromPeerBytes))
		}
		operations, timed = operations+d.Operations, timed+d.TimedOperations
	}
	if timed > 0 && timed < operations {
		p.paragraph(2, fmt.Sprintf("The times cover only %s of %s.", number(timed), counted(operations, "operation")))
	}
}

// dataName and constructName fall back on addresses, which a debugger and addr2line can resolve.
func dataName(s schema.Site) string {
	switch {
	case s.Variable != "":
		return s.Variable
	case s.HostAddress.Valid:
		return fmt.Sprintf("host %#x", s.HostAddress.V)
	}
	return "unnamed memory"
}

func constructName(s schema.Site) string {
	if s.Place == "" && s.Code.Valid {
		return fmt.Sprintf("code %#x", s.Code.V)
	}
	return cmp.Or(s.Place, "an unknown place")
}

func (l *trafficLog) writeSites(p *page) {
	if len(l.sites) == 0 {
		return
	}
	row := func(data, construct, to, from string) {
		p.line(2, left(data, 25)+" "+left(construct, 28)+right(to, 22)+right(from, 22))
	}
	row("most copied", "at", "to device", "from device")
	for _, s := range l.sites {
		row(dataName(s.Site)+l.onDevice(s.Site), constructName(s.Site), traffic(s.ToDeviceCount, s.ToDeviceBytes), traffic(s.FromDeviceCount, s.FromDeviceBytes))
	}
	if l.moreSites > 0 {
		p.line(2, "and "+number(l.moreSites)+" more in data_sites")
	}
	if slices.ContainsFunc(l.sites, func(s schema.DataSite) bool { return s.Place != "" }) {
		return
	}
	if strings.Contains(l.Format, "info-log") {
		p.paragraph(2, "For variables and source lines, build with -g.")
	} else {
		p.paragraph(2, "For variables, source lines and kernels, build with -g and use kernlens capture --names.")
	}
}

func (l *trafficLog) onDevice(s schema.Site) string {
	if len(l.devices) < 2 || !s.Device.Valid {
		return ""
	}
	return " (dev " + number(s.Device.V) + ")"
}

func (l *trafficLog) writeWaste(p *page) {
	var found, clean []string
	for _, w := range l.waste {
		if w.Operations > 0 {
			found = append(found, fmt.Sprintf("%s %s (%s)", number(w.Operations), w.Pattern, byteSize(w.Bytes)))
		} else {
			clean = append(clean, string(w.Pattern))
		}
	}
	if len(found) > 0 {
		p.paragraph(2, "Patterns, which overlap: "+strings.Join(found, ", ")+".")
	}
	if len(clean) > 0 {
		p.paragraph(2, "Not found: "+strings.Join(clean, ", ")+".")
	}
	if l.Undecided != "" {
		p.paragraph(2, "Not decided: "+l.Undecided+".")
	}
	switch {
	case len(l.findings) > 0 && l.Undecided != "":
		p.paragraph(2, "Avoidable, each counted once: at least "+l.saving()+".")
	case len(l.findings) > 0:
		p.paragraph(2, "Avoidable, each counted once: "+l.saving()+".")
	case len(found) > 0:
		p.paragraph(2, "None of these is shown to be avoidable: equal bytes or sizes may be those of different arrays.")
	}
	cured := map[schema.WastePattern]bool{}
	for _, f := range l.findings {
		p.paragraph(4, fmt.Sprintf("%s: %s%s at %s, %s (%s%s)", f.Pattern, dataName(f.Site), l.onDevice(f.Site), constructName(f.Site),
			operationCount(f.Operations, f.Pattern.IsOfCopies()), byteSize(f.Bytes), andTime(f.DurationNS)))
		if !cured[f.Pattern] {
			p.paragraph(6, f.Cure)
		}
		cured[f.Pattern] = true
	}
	if l.moreFindings > 0 {
		p.line(4, "and "+number(l.moreFindings)+" more in waste_findings")
	}
}

func (l *trafficLog) saving() string {
	var parts []string
	if l.AvoidableCopies > 0 {
		parts = append(parts, operationCount(l.AvoidableCopies, true)+" ("+byteSize(l.AvoidableCopyBytes)+")")
	}
	if l.AvoidableAllocations > 0 {
		parts = append(parts, operationCount(l.AvoidableAllocations, false)+" ("+byteSize(l.AvoidableAllocatedBytes)+")")
	}
	return strings.Join(parts, " and ") + andTime(l.AvoidableNS)
}

func operationCount(n int64, ofCopies bool) string {
	switch {
	case !ofCopies:
		return counted(n, "allocation")
	case n == 1:
		return "1 copy"
	}
	return number(n) + " copies"
}

func andTime(ns table.Null[int64]) string {
	if !ns.Valid {
		return ""
	}
	return ", " + duration(ns.V)
}
