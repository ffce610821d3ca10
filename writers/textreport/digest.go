package textreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// digest tops a report of several analyses: what to act on, and the kernels that more than one has seen.
type digest struct {
	limit    int
	findings []schema.Priority
	kernels  []schema.Kernel
	joined   int
}

var analysesColumn = schema.Kernels.Schema.FieldIndices("analyses")[0]

// hasJoinedKernels spares the decoding of most batches.
func hasJoinedKernels(record arrow.Record) bool {
	return schema.Kernels.Holds(record) &&
		slices.ContainsFunc(record.Column(analysesColumn).(*array.Int64).Int64Values(), func(n int64) bool { return n > 1 })
}

func (d *digest) add(record arrow.Record) {
	d.findings = append(d.findings, schema.Priorities.Match(record).Rows()...)
	if !hasJoinedKernels(record) {
		return
	}
	for _, k := range schema.Kernels.Match(record).Rows() {
		// A recording's own log says nothing that its row among the kernels does not.
		if k.Analyses-int64(count(k.RecordingSource != "" && k.EventSource != "" && !k.KernelNS.Valid)) < 2 {
			continue
		}
		if d.joined++; d.joined <= d.limit {
			d.kernels = append(d.kernels, k)
		}
	}
}

func (d *digest) write(p *page) {
	if len(d.findings) > 0 {
		p.blank()
		p.line(0, "ACT ON FIRST")
	}
	for _, f := range d.findings {
		text := fmt.Sprintf("%d. %s: %s", f.Ordinal+1, inFolder(shorten(f.Subject, pageWidth/2, "..."), f.Source), f.Message)
		if f.Others > 0 {
			text += " (and " + number(f.Others) + " more)"
		}
		p.paragraph(2, text)
	}
	if d.joined == 0 {
		return
	}
	p.blank()
	p.line(0, "KERNELS THAT SEVERAL ANALYSES HAVE SEEN")
	for i := range d.kernels {
		writeJoined(p, &d.kernels[i])
	}
	leftOut(p, 2, d.joined-len(d.kernels), "kernel")
}

func writeJoined(p *page, k *schema.Kernel) {
	p.paragraph(2, inFolder(shorten(k.KernelKey, pageWidth/2, "..."), k.Source)+", joined by "+string(k.JoinedBy)+
		strings.Repeat(" (a known failure)", count(k.KnownFailure)))
	say := func(analysis, source string, parts ...string) {
		if source != "" {
			p.paragraph(4, left(analysis, 11)+strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "))
		}
	}
	say("replay", k.RecordingSource, string(k.Verdict))
	say("offload", k.EventSource, phrase(k.LoggedLaunches, "%s", launchCount), phrase(k.KernelNS, "%s in all", duration))
	ratio := func(v float64) string { return schema.Percent(v, k.IsUpperBound.V) }
	say("lanes", k.CounterSource, phrase(k.CountedLaunches, "%s", launchCount),
		cmp.Or(phrase(k.MaskEfficiency, "mask efficiency %s", ratio), "efficiency unknown"))
	say("arguments", k.ArgumentSource, cmp.Or(phrase(k.LiveBytes, "%s bytes live", number), "sizes unknown"), phrase(k.DeadBytes, "%s removed", number),
		strings.Repeat("over the limit", count(k.OverLimit.V)))
	say("model", k.ModelSource, string(k.ModelVerdict)+strings.Repeat(" by "+k.LimitedBy, count(k.LimitedBy != "")),
		phrase(k.CyclesPerIteration, "%s cycles per iteration", twoDecimals))
}

// phrase is empty for an unknown value.
func phrase[T comparable](value table.Null[T], format string, spell func(T) string) string {
	if !value.Valid {
		return ""
	}
	return fmt.Sprintf(format, spell(value.V))
}
