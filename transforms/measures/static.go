package measures

import (
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/pairing"
)

type argumentRow struct {
	origin
	schema.KernelID
	Targets   string            `col:"targets"`
	IsTwin    bool              `col:"is_twin"`
	LiveBytes table.Null[int64] `col:"live_bytes"`
}

var argumentView = table.View[argumentRow](schema.DeadArguments.Info)

func (e *extraction) arguments() error {
	return each(e, argumentView, func(k *argumentRow) {
		id := Identity{Family: Compiled, Key: k.KernelKey, Device: k.Targets}
		if k.IsTwin {
			id.Detail = "range-rounding twin"
		}
		subject := e.addFromFile(k.origin, id, k.Kernel)
		// A build's files are read together, and the one that shows a kernel first may be a temporary.
		e.Subjects[subject].Place = sourceFolder(k.Source)
		measure(e, subject, liveBytes, k.LiveBytes)
	})
}

type regionRow struct {
	origin
	Name        string            `col:"name"`
	CPU         string            `col:"cpu"`
	Iterations  table.Null[int64] `col:"iterations"`
	TotalCycles table.Null[int64] `col:"total_cycles"`
}

var regionView = table.View[regionRow](schema.Bottlenecks.Info)

func (e *extraction) models() error {
	return each(e, regionView, func(r *regionRow) {
		subject := e.addFromFile(r.origin, Identity{Family: Modelled, Key: r.Name, Device: r.CPU, Size: pairing.Size{r.Iterations}}, r.Name)
		measure(e, subject, totalCycles, r.TotalCycles)
	})
}
