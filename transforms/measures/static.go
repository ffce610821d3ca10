package measures

import (
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/pairing"
)

func (e *extraction) arguments() error { return nil }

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
