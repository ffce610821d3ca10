package measures

import (
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/pairing"
)

// dumpKernel identifies a kernel within a run's counter dumps.
type dumpKernel struct {
	Source  string `col:"source"`
	Ordinal int64  `col:"kernel_ordinal"`
}

type efficiencyRow struct {
	dumpKernel
	schema.KernelID
	Rank             table.Null[int64]   `col:"rank"`
	Complete         bool                `col:"complete"`
	Width            table.Null[int64]   `col:"simd_width"`
	WidthUtilization table.Null[float64] `col:"width_utilization"`
	MaskEfficiency   table.Null[float64] `col:"mask_efficiency"`
	IsUpperBound     bool                `col:"is_upper_bound"`
}

// launchKind is the launches of a kernel whose durations are alike.
type launchKind struct {
	dumpKernel
	Device    string            `col:"device"`
	Blocks    table.Null[int64] `col:"grid_blocks"`
	WorkItems table.Null[int64] `col:"grid_work_items"`
	Threads   table.Null[int64] `col:"block_threads"`
}

type counterLaunchRow struct {
	launchKind
	Launches   int64             `col:"launches"`
	DurationNS table.Null[int64] `col:"duration_ns"`
}

var (
	efficiencyView    = table.View[efficiencyRow](schema.Efficiencies.Info)
	counterLaunchView = table.View[counterLaunchRow](schema.CounterLaunches.Info)
)

func (e *extraction) counterDumps() error {
	kernels := map[dumpKernel]int32{}
	err := each(e, efficiencyView, func(k *efficiencyRow) {
		subject := e.addFromFile(origin{k.Source, k.Rank}, Identity{Family: Counted, Key: k.KernelKey, Size: pairing.Size{k.Width}}, k.Kernel)
		// The kernels before the damage in a dump are whole.
		kernels[k.dumpKernel], e.Subjects[subject].Cut = subject, !k.Complete
		e.note(Measure{k.MaskEfficiency.V, subject, maskEfficiency, k.IsUpperBound}, k.MaskEfficiency.Valid)
		e.note(Measure{k.WidthUtilization.V, subject, widthUtilization, k.IsUpperBound}, k.WidthUtilization.Valid)
	})
	if err != nil {
		return err
	}
	var durations timings[launchKind]
	devices := map[int32][]string{}
	err = each(e, counterLaunchView, func(l *counterLaunchRow) {
		kernel, found := kernels[l.dumpKernel]
		if found && l.Device != "" && !slices.Contains(devices[kernel], l.Device) {
			devices[kernel] = append(devices[kernel], l.Device)
		}
		if !found || !l.DurationNS.Valid {
			return
		}
		durations.add(l.launchKind, float64(l.DurationNS.V)/float64(max(l.Launches, 1)), func() int32 {
			launches := e.Subjects[kernel]
			launches.Family, launches.Device, launches.Size = Profiled, l.Device, pairing.Size{l.Blocks, l.WorkItems, l.Threads}
			return e.add(launches)
		})
	})
	durations.measure(e, launchTime)
	// A kernel's ratios cover all the devices that it ran on.
	for kernel, names := range devices {
		slices.Sort(names)
		e.Subjects[kernel].Device = strings.Join(names, deviceJoiner)
		for _, name := range names {
			e.devices[strings.Clone(name)] = true
		}
	}
	return err
}
