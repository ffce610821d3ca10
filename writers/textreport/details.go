package textreport

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/pattern"
	"kernlens/internal/schema"
)

func (r *Report) writeDetails(p *page) {
	for _, verdict := range []schema.Verdict{schema.Diverged, schema.NotComparable, schema.WithinTolerance} {
		total, shown := r.seen[class{verdict, false}]+r.seen[class{verdict, true}], 0
		for _, e := range r.entries {
			if e.detailed && e.Verdict == verdict {
				p.blank()
				e.writeDetail(p)
				shown++
			}
		}
		if total > shown {
			p.blank()
			leftOut(p, 0, total-shown, string(verdict)+" detail")
		}
	}
}

func (e *entry) writeDetail(p *page) {
	heading := strings.ToUpper(strings.ReplaceAll(string(e.Verdict), "_", " ")) + ": " + e.title()
	if e.KnownFailure && e.Verdict.Fails() {
		heading += " (a known failure)"
	}
	p.paragraph(0, heading)
	p.paragraph(2, "recording: "+e.Source)
	if e.Replay != "" {
		p.paragraph(2, "replay:    "+e.Replay)
	}
	if e.Verdict == schema.NotComparable {
		p.paragraph(2, "reason:    "+e.Reason)
		return
	}
	if e.ReplayTeams.Valid {
		p.paragraph(2, fmt.Sprintf("It was replayed with %s of %s, and recorded with %s of %s.", counted(e.ReplayTeams.V, "team"),
			counted(e.ReplayThreads.V, "thread"), known(e.launch.Teams, number), known(e.launch.Threads, number)))
	}
	bytes := fmt.Sprintf("Differing bytes: %s of %s, from offset %d to %d.",
		number(e.DifferingBytes.V), number(e.ComparedBytes.V), e.FirstOffset.V, e.LastOffset.V)
	if e.WrittenBytes.Valid {
		bytes += " The recorded kernel changed " + number(e.WrittenBytes.V) + "."
	}
	p.paragraph(2, bytes)
	if e.InputsMatch.Valid && !e.InputsMatch.V {
		p.paragraph(2, "The inputs already differ, so the cause may lie earlier. They differ in: "+e.inputDifferences())
	}
	for _, b := range e.worstFirst() {
		e.writeBuffer(p, b)
	}
	leftOut(p, 2, e.buffersWithVerdict[schema.Diverged]+e.buffersWithVerdict[schema.WithinTolerance]-len(e.buffers), "differing buffer")
}

func (e *entry) inputDifferences() string { return shorten(e.InputDifferences, 2*pageWidth, " ... ") }

func (e *entry) worstFirst() []*buffer {
	return slices.SortedStableFunc(slices.Values(e.buffers), func(a, b *buffer) int {
		return count(b.Verdict.Fails()) - count(a.Verdict.Fails())
	})
}

func (e *entry) writeBuffer(p *page, b *buffer) {
	noun, typeName := "element", b.ElementType
	if typeName == "" {
		noun, typeName = "byte", "unknown type"
	}
	outcome := "with no tolerance"
	if b.RTol.Valid {
		outcome = fmt.Sprintf("%s out of tolerance (rtol %s, atol %s)", number(b.OutOfTolerance.V), exact(b.RTol.V), exact(b.ATol.V))
	}
	if b.Argument != "" && b.Argument != pattern.Variable(b.Buffer.Buffer) {
		typeName += ", in the kernel " + b.Argument
	}
	if b.ExtentFrom == schema.Inferred {
		typeName += ", extent inferred"
	}
	p.paragraph(2, fmt.Sprintf("%s (%s): %s of %s differing, %s",
		b.Buffer.Buffer, typeName, number(b.DifferingElements.V), counted(b.Elements, noun), outcome))
	if b.MaxAbs.Valid {
		p.paragraph(4, b.errorRange())
		p.paragraph(4, b.largestErrors())
	}
	if b.Verdict == schema.WithinTolerance {
		if b.MayBeMixed {
			p.paragraph(4, "This pass assumes one type throughout: "+b.doubt()+".")
		}
		return
	}
	// A wider element that both wrote can have a byte that only one of them changed.
	telling := func(n int64) bool {
		return n > 0 && (b.ElementType != "" || b.WrittenElements.V == 0 || n == b.WrittenElements.V && b.StrayWrites.V == 0)
	}
	if n := b.MissedWrites.V; telling(n) {
		p.paragraph(4, "The replay left unchanged "+counted(n, noun)+" that the recording wrote.")
	}
	if n := b.StrayWrites.V; telling(n) {
		p.paragraph(4, "The replay wrote "+counted(n, noun)+" that the recording left alone.")
	}
	b.writeWorst(p)
	e.writeAdvice(p, b)
}

func (b *buffer) doubt() string {
	if b.ExtentFrom == schema.Inferred {
		return "with no LIBOMPTARGET_INFO entry, the extent is inferred"
	}
	return "an argument of another type points into this buffer"
}

func (b *buffer) errorRange() string {
	low, high := b.MinError.V, b.MaxError.V
	direction := "too high"
	if low < 0 {
		direction = "too low"
	}
	size := amount(math.Abs(low))
	if low != high {
		size = "about " + size
	}
	// Only a buffer that no atol would pass can hold differences that are not finite, apart from NaN against NaN.
	subject := "Every difference"
	if b.RTol.Valid && b.Verdict.Fails() && !b.NeededATol.Valid {
		subject = "Every finite difference"
	}
	switch {
	case low == 0 && high == 0:
		return "The finite ones differ only in the sign of zero."
	case b.DifferingElements.V == 1:
		return fmt.Sprintf("The replay is %s %s.", size, direction)
	case amount(low) == amount(high):
		return fmt.Sprintf("%s is the same: the replay is %s %s.", subject, size, direction)
	case high < 0 || low > 0:
		return fmt.Sprintf("Errors range from %s to %s: the replay is always %s.", amount(low), amount(high), direction)
	}
	return fmt.Sprintf("Errors range from %s to %s.", amount(low), amount(high))
}

func (b *buffer) largestErrors() string {
	text := fmt.Sprintf("Largest: %s absolute at index %d", amount(b.MaxAbs.V), b.MaxAbsIndex.V)
	if b.MaxRel.Valid {
		text += fmt.Sprintf(", %s relative at %d", rounded(b.MaxRel.V), b.MaxRelIndex.V)
	}
	if b.MaxULP.Valid {
		text += fmt.Sprintf(", %d ULP at %d", b.MaxULP.V, b.MaxULPIndex.V)
	}
	return text + "."
}

func (b *buffer) writeWorst(p *page) {
	const indent = 4
	rows := [][4]string{{"worst", "record", "replay", "error"}}
	for _, w := range b.worst {
		signedError := "-"
		if w.Error.Valid {
			signedError = amount(w.Error.V)
		}
		rows = append(rows, [4]string{Printable(w.Element), w.RecordText, w.ReplayText, signedError})
	}
	var widths [4]int
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], columns.StringWidth(text)+2)
		}
	}
	widths[0] = min(widths[0], pageWidth-indent-widths[1]-widths[2]-widths[3])
	for _, row := range rows {
		p.line(indent, left(row[0], widths[0])+right(row[1], widths[1])+right(row[2], widths[2])+right(row[3], widths[3]))
	}
	if more := b.OutOfTolerance.V - int64(len(b.worst)); more > 0 {
		p.line(indent, "and "+number(more)+" more")
	}
}

func (e *entry) writeAdvice(p *page, b *buffer) {
	isRaw := b.ExtentFrom == schema.FromFile
	switch {
	case b.NeededATol.Valid:
		p.paragraph(4, "The smallest atol that would pass is "+exact(b.NeededATol.V)+". If that is acceptable, add to the settings:")
		e.writeRule(p, b, "atol: "+exact(b.NeededATol.V))
	case b.MayBeMixed:
		p.paragraph(4, "No atol would pass: "+b.doubt()+", so a differing zero, subnormal or NaN could be an integer "+
			"or a pointer. `elements` in the settings gives the exact extent.")
	case b.RTol.Valid:
		p.paragraph(4, "No atol would pass: NaN or infinity stands against another value.")
	case b.Buffer.Buffer == schema.Outside:
		p.paragraph(4, "No known buffer lies here. A LIBOMPTARGET_INFO log, or `byte_offset` in the settings, can name one.")
	case b.ElementType == "" && isRaw:
		p.paragraph(4, "Give --type to compare numbers.")
	case b.ElementType == "" && b.DeclaredType != "":
		p.paragraph(4, b.DeclaredType+" does not hold one scalar type that can be compared with a tolerance.")
	case b.ElementType == "":
		cause := "the image has no DWARF (build with -g)"
		if e.launch.Producer != "" {
			cause = "no argument is certain to address its element 0"
		}
		p.paragraph(4, "Its type is unknown, because "+cause+". The settings can give it:")
		e.writeRule(p, b, "type: TYPE  # f32, f64, i32 and so on")
	}
}

// writeRule writes YAML that selects this buffer alone. A name too long for the page gets a wildcard.
func (e *entry) writeRule(p *page, b *buffer, setting string) {
	const maxQuoted = pageWidth - 20
	p.line(6, "rules:")
	start := "- "
	for _, selector := range [][2]string{{"folder", e.launch.Folder}, {"kernel", e.KernelKey}, {"buffer", b.Buffer.Buffer}} {
		if cmp.Or(selector[1], ".") == "." {
			continue
		}
		quoted := strconv.Quote(selector[1])
		for width := maxQuoted; columns.StringWidth(quoted) > maxQuoted; width -= 2 {
			quoted = strconv.Quote(shorten(selector[1], width, "*"))
		}
		p.line(8, start+selector[0]+": "+quoted)
		start = "  "
	}
	p.line(8, start+setting)
}
