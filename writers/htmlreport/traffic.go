package htmlreport

import (
	"cmp"
	"fmt"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

const picturedDevices = 200

type logDevice struct {
	source string
	device table.Null[int64]
}

func trafficSections(source *table.Source) []*section {
	logs := map[string]schema.EventLog{}
	for log := range schema.EventLogs.From(source) {
		logs[log.Source] = *log
	}
	devices, total := mostUrgent(schema.DataMovements.From(source), func(a, b *schema.DataMovement) int {
		return cmp.Or(trueFirst(!logs[a.Source].BesideRecordings, !logs[b.Source].BesideRecordings),
			descending(a.ToDeviceBytes.V+a.FromDeviceBytes.V, b.ToDeviceBytes.V+b.FromDeviceBytes.V))
	})
	pictured := map[logDevice]*operations{}
	for _, m := range devices[:min(len(devices), picturedDevices)] {
		pictured[logDevice{m.Source, m.Device}] = &operations{}
	}
	for e := range schema.Events.From(source) {
		if o := pictured[logDevice{e.Source, e.Device}]; o != nil {
			o.add(e)
		}
	}
	s := &section{
		ID: "traffic", Title: "Data movement", Lead: "Offload logs by device, by bytes copied. Recordings' own logs come last.", total: total,
		columns: []column{
			{"log", nameColumn}, {"device", numberColumn}, {"timeline", glanceColumn}, {"launches", numberColumn}, {"to device", numberColumn},
			{"from device", numberColumn}, {"allocations", numberColumn}, {"peak memory", numberColumn}, {"note", textColumn},
		},
	}
	for _, m := range devices {
		s.rows = append(s.rows, trafficRow(m, logs[m.Source], pictured[logDevice{m.Source, m.Device}]))
	}
	s.keepDetails(picturedDevices)
	return []*section{s, wasteSection(source, logs)}
}

func trafficRow(m *schema.DataMovement, log schema.EventLog, o *operations) row {
	d, note := &detail{}, ""
	if o != nil && o.count > 0 {
		d.Figures = append(d.Figures, o.figure())
	}
	if log.AvoidableCopies > 0 {
		note = fmt.Sprintf("%s of this log's copies could be avoided", bytesText(log.AvoidableCopyBytes))
	}
	if !log.Complete {
		note = "the log is cut or damaged, so this is only a part of the run"
	}
	d.fact("format", log.Format)
	d.fact("undecided", log.Undecided)
	return row{measured, []cell{
		text(m.Source), count(m.Device), {Key: float64(m.Operations)}, count(m.Launches), size(m.ToDeviceBytes), size(m.FromDeviceBytes),
		count(m.Allocations), size(m.PeakBytes), text(note),
	}, d}
}

func wasteSection(source *table.Source, logs map[string]schema.EventLog) *section {
	findings, total := mostUrgent(schema.WasteFindings.From(source), func(a, b *schema.WasteFinding) int {
		return cmp.Or(trueFirst(!logs[a.Source].BesideRecordings, !logs[b.Source].BesideRecordings), descending(a.Bytes, b.Bytes))
	})
	s := &section{
		ID: "waste", Title: "Avoidable transfers", total: total,
		Lead: "Copies and allocations that the logs show to be avoidable. None is in two rows. Open a row for its cure.",
		columns: []column{
			{"pattern", verdictColumn}, {"data", nameColumn}, {"place", wordColumn}, {"log", pathColumn},
			{"operations", numberColumn}, {"bytes", numberColumn}, {"time", numberColumn},
		},
	}
	for _, f := range findings {
		d := &detail{}
		d.fact("cure", f.Cure)
		s.rows = append(s.rows, row{notable, []cell{
			text(string(f.Pattern)), text(dataName(&f.Site)), text(f.Place), text(fmt.Sprintf("%s:%d", f.Source, f.Line)),
			count(table.Some(f.Operations)), size(table.Some(f.Bytes)), duration(f.DurationNS),
		}, d})
	}
	return s
}

func dataName(site *schema.Site) string {
	if site.Variable == "" && site.HostAddress.Valid {
		return fmt.Sprintf("%#x", site.HostAddress.V)
	}
	return site.Variable
}
