package measures

import (
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/pairing"
)

type logRow struct {
	origin
	Complete bool `col:"complete"`
}

type wasteRow struct {
	Source  string              `col:"source"`
	Pattern schema.WastePattern `col:"pattern"`
	Bytes   int64               `col:"bytes"`
}

type movementRow struct {
	origin
	Device          table.Null[int64] `col:"device"`
	KernelNS        table.Null[int64] `col:"kernel_ns"`
	ToDeviceBytes   table.Null[int64] `col:"to_device_bytes"`
	FromDeviceBytes table.Null[int64] `col:"from_device_bytes"`
	FromPeerBytes   table.Null[int64] `col:"from_peer_bytes"`
	ToDeviceCount   table.Null[int64] `col:"to_device_count"`
	FromDeviceCount table.Null[int64] `col:"from_device_count"`
	AllocatedBytes  table.Null[int64] `col:"allocated_bytes"`
	PeakBytes       table.Null[int64] `col:"peak_bytes"`
}

// loggedKernel is a kernel's launches of one size on one device of one log.
type loggedKernel struct {
	origin
	schema.KernelID
	Device table.Null[int64] `col:"device"`
	Teams  table.Null[int64] `col:"teams"`
}

type eventRow struct {
	loggedKernel
	Kind       schema.EventKind  `col:"kind"`
	DurationNS table.Null[int64] `col:"duration_ns"`
}

var (
	logView      = table.View[logRow](schema.EventLogs.Info)
	wasteView    = table.View[wasteRow](schema.Wastes.Info)
	movementView = table.View[movementRow](schema.DataMovements.Info)
	eventView    = table.View[eventRow](schema.Events.Info)
)

func (e *extraction) offloadLogs() error {
	logs := map[string]int32{}
	err := each(e, logView, func(l *logRow) {
		if !l.Complete {
			e.markCut(l.Source)
		}
		logs[l.Source] = e.addFromFile(l.origin, Identity{Family: Logged}, "")
	})
	if err != nil {
		return err
	}
	err = each(e, wasteView, func(w *wasteRow) {
		log, logged := logs[w.Source]
		if metric, known := wastedBytes[w.Pattern]; known && logged {
			measure(e, log, metric, table.Some(w.Bytes))
		}
	})
	if err != nil {
		return err
	}
	timed := false
	err = each(e, movementView, func(m *movementRow) {
		subject := e.addFromFile(m.origin, Identity{Family: Offloaded, Device: deviceName(m.Device)}, "")
		measure(e, subject, kernelTime, m.KernelNS)
		measure(e, subject, toDeviceBytes, m.ToDeviceBytes)
		measure(e, subject, fromDeviceBytes, m.FromDeviceBytes)
		measure(e, subject, fromPeerBytes, m.FromPeerBytes)
		measure(e, subject, toDeviceCount, m.ToDeviceCount)
		measure(e, subject, fromDeviceCount, m.FromDeviceCount)
		measure(e, subject, allocatedBytes, m.AllocatedBytes)
		measure(e, subject, peakBytes, m.PeakBytes)
		timed = timed || m.KernelNS.Valid
	})
	if err != nil || !timed {
		return err
	}
	return e.loggedLaunches()
}

// loggedLaunches times the launches whose kernel the log names.
func (e *extraction) loggedLaunches() error {
	var durations timings[loggedKernel]
	err := each(e, eventView, func(l *eventRow) {
		if l.Kind == schema.LaunchEvent && l.KernelKey != "" && l.DurationNS.Valid {
			durations.add(l.loggedKernel, float64(l.DurationNS.V), func() int32 {
				id := Identity{Family: Launched, Key: l.KernelKey, Device: deviceName(l.Device), Size: pairing.Size{l.Teams}}
				return e.addFromFile(l.origin, id, l.Kernel)
			})
		}
	})
	durations.measure(e, launchTime)
	return err
}
