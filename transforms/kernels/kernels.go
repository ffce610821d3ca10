// Package kernels joins what the analyses of a run say about each kernel.
//
// Recordings, logs and counter dumps are observations of a kernel as it ran.
// Those of one folder and symbol are one row. SYCL builds and llvm-mca regions
// describe code, so each may go with several rows. The result depends on the
// order of rows within each table, and not on how the tables interleave.
package kernels

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Joiner gathers batches of any stored table. The zero Joiner is ready.
type Joiner struct {
	observed, built, modelled group
	logs                      map[loggedKernel]*launches
	logOrder                  []*launches
}

// group holds a row for each name in each folder.
type group struct {
	rows    []*row
	byPlace map[place]*row
}

type place struct{ folder, name string }

type row struct {
	schema.Kernel
	place
	// joined is set once it is part of another row.
	joined   bool
	failures failures

	lastDump         string
	lastDumpLaunches table.Null[int64]
}

// failures is the set of the kinds of failure that a kernel has.
type failures uint8

const (
	newFailure failures = 1 << iota
	knownFailure
)

func failureIf(fails, isKnown bool) failures {
	switch {
	case !fails:
		return 0
	case isKnown:
		return knownFailure
	}
	return newFailure
}

func (g *group) row(origin schema.Origin, id schema.KernelID, name string) (r *row, isNew bool) {
	at := place{path.Dir(origin.Source), name}
	if r := g.byPlace[at]; r != nil {
		return r, false
	}
	if g.byPlace == nil {
		g.byPlace = map[place]*row{}
	}
	r = &row{Kernel: schema.Kernel{Origin: origin, KernelID: id}, place: at}
	g.rows, g.byPlace[at] = append(g.rows, r), r
	return r, true
}

func (j *Joiner) observation(origin schema.Origin, id schema.KernelID) *row {
	if strings.HasPrefix(id.Kernel, kernelname.Prefix) {
		id.Kernel = kernelname.ProfiledSymbol(id.Kernel)
	}
	r, _ := j.observed.row(origin, id, id.Kernel)
	return r
}

// Add takes in one batch.
func (j *Joiner) Add(record arrow.Record) {
	switch {
	case schema.Divergences.Holds(record):
		for _, d := range schema.ReplayOutcomes.Narrow(record).Rows() {
			j.addVerdict(&d)
		}
	case schema.Events.Holds(record):
		j.addEvents(record)
	case schema.Efficiencies.Holds(record):
		for _, k := range schema.Efficiencies.Match(record).Rows() {
			j.addLanes(&k)
		}
	case schema.DeadArguments.Holds(record):
		for _, k := range schema.DeadArguments.Match(record).Rows() {
			j.addBuild(&k)
		}
	case schema.Bottlenecks.Holds(record):
		for _, b := range schema.RegionOutcomes.Narrow(record).Rows() {
			j.addRegion(&b)
		}
	}
}

// Emit joins what was added and passes on the rows, by folder and key.
func (j *Joiner) Emit(emit func(table.Batch[schema.Kernel]) error) error {
	for _, l := range j.logOrder {
		j.addLog(l)
	}
	rows := joinFolders(j.observed.rows)
	for _, r := range slices.Concat(rows, j.built.rows) {
		r.settle()
	}
	attach(j.built.rows, rows, func(r *row) string { return r.KernelKey }, buildNames, takeBuild)
	rows = append(rows, slices.DeleteFunc(j.built.rows, func(r *row) bool { return r.joined })...)
	attach(j.modelled.rows, rows, func(r *row) string { return r.name }, regionNames, takeModel)
	for _, r := range rows {
		r.complete()
	}
	slices.SortFunc(rows, func(a, b *row) int {
		if a.folder != b.folder {
			return cmp.Compare(a.folder, b.folder)
		}
		return cmp.Or(cmp.Compare(a.KernelKey, b.KernelKey), cmp.Compare(a.name, b.name), cmp.Compare(a.Source, b.Source))
	})
	const rowsAtOnce = 1024
	batch := make([]schema.Kernel, 0, min(len(rows), rowsAtOnce))
	for part := range slices.Chunk(rows, rowsAtOnce) {
		batch = batch[:0]
		for _, r := range part {
			batch = append(batch, r.Kernel)
		}
		if err := emit(schema.Kernels.Batch(batch)); err != nil {
			return err
		}
	}
	return nil
}

func (r *row) observations() [3]string {
	return [...]string{r.RecordingSource, r.EventSource, r.CounterSource}
}

// settle puts a row where its first kind of input is, whichever came first.
func (r *row) settle() {
	r.Source = cmp.Or(r.RecordingSource, r.EventSource, r.CounterSource, r.ArgumentSource)
	r.folder = path.Dir(r.Source)
}

func (r *row) complete() {
	observations := r.observations()
	for _, source := range append(observations[:], r.ArgumentSource, r.ModelSource) {
		if source != "" {
			r.Analyses++
		}
	}
	if r.Analyses > 1 {
		r.JoinedBy = cmp.Or(r.JoinedBy, schema.BySymbol)
	}
	r.KnownFailure = r.failures == knownFailure
	launches := r.CountedLaunches
	r.SavedArgs = table.If(launches.Valid && r.DeadArgs.Valid, launches.V*r.DeadArgs.V)
	r.SavedBytes = table.If(r.SavedArgs.Valid && (r.DeadBytes.Valid || r.DeadArgs.V == 0), launches.V*r.DeadBytes.V)
}
