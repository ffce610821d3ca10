// Package efficiency computes how well kernels fill their SIMD lanes, from any vendor's counters.
package efficiency

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/kernelname"
	"kernlens/internal/rules"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Dump turns the counts of one file into rows. It holds only the kernels that have not ended.
type Dump struct {
	place    schema.Place
	file     string
	settings rules.Set
	kernels  map[int64]*kernel
	// ended counts the file's kernels, and earlier those of the dumps before this one.
	ended, earlier int64
	// notes are the distinct notes on its kernels, for the diagnostics.
	notes []string
}

// NewDump starts on a file.
func NewDump(place schema.Place, file string, settings rules.Set) *Dump {
	return &Dump{place: place, file: file, settings: settings, kernels: map[int64]*kernel{}}
}

// End returns each distinct reason for which a figure is missing or in doubt.
// Another tool's dump in the same file may follow, and its kernels are numbered on.
func (d *Dump) End() (notes []string) {
	notes, d.notes, d.earlier = d.notes, nil, d.ended
	return notes
}

func (d *Dump) kernel(id schema.DumpKernel) *kernel {
	k := d.kernels[id.Ordinal]
	if k == nil {
		k = &kernel{id: schema.CountedKernel{
			Origin: d.place.Origin(d.file), KernelOrdinal: d.earlier + id.Ordinal,
			KernelID: schema.KernelID{Kernel: id.Name, KernelKey: kernelname.ProfiledKey(id.Name)},
		}, width: id.Width}
		d.kernels[id.Ordinal] = k
	}
	return k
}

// Add takes the next part of the dump, and returns its rows in the order of [schema.Stored].
func (d *Dump) Add(counts schema.Counts) []arrow.Record {
	read := counts.Blocks.Rows()
	blocks := make([]schema.ChannelBlock, len(read))
	for i := range read {
		k := d.kernel(read[i].DumpKernel)
		if k.spots == nil {
			k.spots = make([]spot, 0, max(slices.IndexFunc(read[i:], func(b schema.ReadBlock) bool { return b.Ordinal != read[i].Ordinal }), 0))
		}
		blocks[i] = k.addBlock(&read[i])
	}
	counted := counts.Instructions.Rows()
	instructions := make([]schema.CounterInstruction, len(counted))
	for i := range counted {
		instructions[i] = d.kernel(counted[i].DumpKernel).addInstruction(&counted[i], counts.Format)
	}
	launched := counts.Launches.Rows()
	launches := make([]schema.CounterLaunch, len(launched))
	for i := range launched {
		launches[i] = d.kernel(launched[i].DumpKernel).addLaunch(&launched[i], counts.Format)
	}
	var kernels []schema.Efficiency
	var hotSpots []schema.HotSpot
	for _, ended := range counts.Kernels.Rows() {
		k := d.kernel(ended.DumpKernel)
		delete(d.kernels, ended.Ordinal)
		d.ended++
		row := k.row(ended, counts.Format)
		d.annotate(&row, k, ended)
		d.gate(&row, ended.MayBeCut || ended.MayWrap)
		kernels, hotSpots = append(kernels, row), k.appendHotSpots(hotSpots)
	}
	return []arrow.Record{
		schema.Efficiencies.Batch(kernels).Record(), schema.HotSpots.Batch(hotSpots).Record(), schema.ChannelBlocks.Batch(blocks).Record(),
		schema.CounterLaunches.Batch(launches).Record(), schema.CounterInstructions.Batch(instructions).Record(),
	}
}

const (
	ncuRatio   = "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"
	ncuCollect = "ncu --metrics smsp__thread_inst_executed_per_inst_executed.ratio," + ncuRatio + ",smsp__inst_executed.sum"
	amdCollect = "rocprofv3 --pmc SQ_THREAD_CYCLES_VALU SQ_ACTIVE_INST_VALU (for rocprof, the line " +
		"'pmc: SQ_THREAD_CYCLES_VALU SQ_ACTIVE_INST_VALU' in its -i file)"
)

// howToCollect says what a dump lacks.
func howToCollect(format schema.DumpFormat) string {
	switch {
	case format.IsGTPin():
		return "run GTPin's simdprof_hlif tool in place of simdprof"
	case format == schema.Instcount:
		return "run instcount without --disable-simd, and with disassembly"
	case format == schema.NCUSource:
		return "run ncu --section SourceCounters"
	case format.IsNVIDIA():
		return "run " + ncuCollect
	}
	return "run " + amdCollect
}

func (d *Dump) annotate(row *schema.Efficiency, k *kernel, read schema.ReadKernel) {
	switch {
	case !row.Complete:
		row.Note = "the dump is cut or inconsistent, so these figures are not the kernel's"
		return // the reader has said where
	case isIdle(row):
		row.Note = "it executed nothing that was counted"
		return
	case read.MayWrap:
		row.Note = "a count of 2^31 or more suggests that GTPin's 32-bit counters may wrap, which no sum shows " +
			"and which would void the bounds; profile a smaller input to be sure"
	case read.MayBeCut:
		row.Note = "a listing has no instruction that ends a thread (EOT or EXIT), so it may be cut"
	case row.Issues == table.Some[uint64](0):
		row.Note = "lanes were active, yet no instruction was counted"
	case max(row.MaskEfficiency.V, row.WidthUtilization.V, row.BestLaunch.V) > 1:
		row.Note = "a ratio is above 1, and is kept so: AMD's two counters may be of different runs or another wave size, " +
			"and an Intel NoMask instruction may be wider than its kernel"
	case row.MaskEfficiency.Valid && row.WidthAssumed:
		row.Note = fmt.Sprintf("the dump gives no wave size, so %d is assumed; with 32 lanes the ratios would double", assumedWaveSize)
	case row.MaskEfficiency.Valid && !row.WidthUtilization.Valid:
		row.Note = "the kernel's name does not give its SIMD width, so width_utilization is unknown"
	case row.MaskEfficiency.Valid:
		return
	case k.mask.known > 0 && k.mask.missing > 0:
		row.Note = "some launches have no lane counters; to collect them, " + howToCollect(row.Format)
	case k.mask.known > 0:
		row.Note = "the launches' ratios differ, and cannot be weighted without each one's instruction count; " + howToCollect(row.Format)
	default:
		row.Note = "the dump lacks lane counters that mask_efficiency needs; to collect them, " + howToCollect(row.Format)
	}
	if !slices.Contains(d.notes, row.Note) {
		d.notes = append(d.notes, row.Note)
	}
}

func isIdle(row *schema.Efficiency) bool {
	return (row.Issues == table.Some[uint64](0) || row.Format.IsGTPin()) && row.ActiveLanes.V == 0 && row.BestLaunch.V == 0
}

// gate holds a kernel to its minimum. An upper bound can fail it, and can never pass it.
func (d *Dump) gate(row *schema.Efficiency, inDoubt bool) {
	settings := d.settings.ForKernel(d.place.Folder, row.KernelID)
	row.MinEfficiency, row.KnownFailure = settings.MinEfficiency(), settings.KnownFailure()
	// Launches that cannot be weighted still enclose the kernel's ratio.
	low, high := cmp.Or(row.MaskEfficiency, row.WorstLaunch), cmp.Or(row.MaskEfficiency, row.BestLaunch)
	switch minimum := row.MinEfficiency.V; {
	case !row.MinEfficiency.Valid || row.Complete && isIdle(row):
	case !row.Complete || inDoubt || !low.Valid:
		row.Verdict = schema.NotMeasured
	case high.V < minimum:
		row.Verdict = schema.BelowMinimum
	case row.IsUpperBound:
		row.Verdict = schema.Unproven
	case low.V < minimum || max(high.V, row.BestLaunch.V) > 1:
		row.Verdict = schema.NotMeasured
	default:
		row.Verdict = schema.MeetsMinimum
	}
}
