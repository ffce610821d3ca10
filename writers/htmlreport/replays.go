package htmlreport

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

// Limits for one comparison.
const (
	mappedBuffers = 24
	histograms    = 3
)

type snapshotMap struct {
	Bytes   int64       `json:"bytes"`
	Buffers []bufferMap `json:"buffers"`
}

type bufferMap struct {
	Name          string `json:"name"`
	Type          string `json:"type,omitzero"`
	Offset        int64  `json:"offset"`
	Bytes         int64  `json:"bytes"`
	Elements      int64  `json:"elements"`
	SliceElements int64  `json:"slice,omitzero"`
	// WrittenSlices is in hexadecimal, as a JSON number has too few bits. It is empty if there was no input.
	WrittenSlices string  `json:"writtenSlices,omitzero"`
	Written       int64   `json:"written,omitzero"`
	Differing     []int64 `json:"differing,omitzero"`
	Failing       []int64 `json:"failing,omitzero"`
}

type histogram struct {
	Buffer   string      `json:"buffer"`
	IsFloat  bool        `json:"isFloat"`
	IsSample bool        `json:"isSample"`
	All      errorCounts `json:"all"`
	Failing  errorCounts `json:"failing"`
	// LargestBin is that of the buffer's largest distance, which a sample may lack.
	LargestBin int `json:"largestBin"`
}

type errorCounts struct {
	Counts    []int64 `json:"counts"`
	NotFinite int64   `json:"notFinite"`
}

func newErrorCounts(counts []int64, elements int64) errorCounts {
	for _, n := range counts {
		elements -= n
	}
	return errorCounts{append([]int64{}, counts...), elements}
}

type replay struct {
	*schema.Divergence
	check checks.Check
	// buffers are the most urgent of bufferCount, which reach as far as end.
	buffers     []schema.Buffer
	bufferCount int
	end         int64
}

func replaySections(source *table.Source, r *checks.Report) []*section {
	replays, total := mostUrgent(func(yield func(*replay) bool) {
		for d := range schema.Divergences.From(source) {
			if !yield(&replay{Divergence: d, check: r.Replay(d)}) {
				return
			}
		}
	}, func(a, b *replay) int {
		return cmp.Or(cmp.Compare(a.check.Outcome, b.check.Outcome), trueFirst(a.DifferingBytes.V > 0, b.DifferingBytes.V > 0))
	})
	byComparison, launches := map[[2]string]*replay{}, map[string]*schema.Launch{}
	for _, c := range replays {
		byComparison[[2]string{c.Source, c.Replay}], launches[c.Source] = c, &schema.Launch{}
	}
	for launch := range schema.Launches.From(source) {
		if wanted := launches[launch.Source]; wanted != nil {
			*wanted = *launch
		}
	}
	for b := range schema.Buffers.From(source) {
		if c := byComparison[[2]string{b.Source, b.Replay}]; c != nil {
			c.addBuffer(b)
		}
	}
	s := &section{
		ID: "replays", Title: "Replays", Lead: "Each replay against its recording.", total: total,
		columns: []column{
			{"verdict", verdictColumn}, {"kernel", nameColumn}, {"folder", pathColumn}, {"snapshot", glanceColumn},
			{"written", numberColumn}, {"differing", numberColumn}, {"time", numberColumn}, {"launches", numberColumn}, {"finding", textColumn},
		},
	}
	for _, c := range replays {
		s.rows = append(s.rows, c.row(launches[c.Source]))
	}
	return []*section{s}
}

func (c *replay) addBuffer(b *schema.Buffer) {
	c.bufferCount++
	c.end = max(c.end, b.ByteOffset+b.Bytes)
	if c.buffers = append(c.buffers, *b); len(c.buffers) == 2*mappedBuffers {
		c.trim()
	}
}

func (c *replay) trim() {
	slices.SortStableFunc(c.buffers, func(a, b schema.Buffer) int {
		return cmp.Or(trueFirst(a.OutOfTolerance.V > 0, b.OutOfTolerance.V > 0), trueFirst(a.DifferingElements.V > 0, b.DifferingElements.V > 0),
			trueFirst(a.WrittenElements.V > 0, b.WrittenElements.V > 0))
	})
	c.buffers = c.buffers[:min(len(c.buffers), mappedBuffers)]
}

func (c *replay) row(launch *schema.Launch) row {
	d := &detail{Text: c.check.Detail}
	if c.trim(); len(c.buffers) > 0 {
		d.Figures = append(d.Figures, c.snapshot())
	}
	for i := range c.buffers {
		if b := &c.buffers[i]; b.HistogramElements.V > 0 && len(d.Figures) <= histograms {
			d.Figures = append(d.Figures, errorHistogram(b))
		}
	}
	d.identify(c.Origin, c.KernelID)
	if launch.Teams.Valid && launch.Threads.Valid {
		d.fact("launch", textreport.Counted(launch.Teams.V, "team")+" of "+textreport.Counted(launch.Threads.V, "thread"))
	}
	d.fact("compiler", launch.Producer)
	d.fact("replayed with", textreport.OtherBuild(c.ReplayedCode))
	glance := cell{Key: float64(c.DifferingBytes.V) / float64(max(c.ComparedBytes.V, 1))}
	return row{tone(c.check.Outcome), []cell{
		text(c.check.Verdict), text(c.check.Name), text(c.check.Folder), glance,
		size(c.WrittenBytes), size(c.DifferingBytes), duration(launch.TimeNS), count(launch.Occurrences), text(c.check.Message),
	}, d}
}

func (c *replay) snapshot() figure {
	f := figure{Snapshot: &snapshotMap{Bytes: max(c.end, c.ComparedBytes.V)}}
	for i := range c.buffers {
		b := &c.buffers[i]
		m := bufferMap{
			Name: textreport.Fit(b.Buffer, 100), Type: b.ElementType, Offset: b.ByteOffset, Bytes: b.Bytes, Elements: b.Elements,
			SliceElements: b.SliceElements.V, Written: b.WrittenElements.V, Differing: b.DifferingBySlice, Failing: b.FailingBySlice,
		}
		if b.WrittenSlices.Valid {
			m.WrittenSlices = strconv.FormatUint(b.WrittenSlices.V, 16)
		}
		f.Snapshot.Buffers = append(f.Snapshot.Buffers, m)
	}
	slices.SortFunc(f.Snapshot.Buffers, func(a, b bufferMap) int { return cmp.Compare(a.Offset, b.Offset) })
	switch first := &c.buffers[0]; {
	case !first.SliceElements.Valid:
		f.Note = "This result was made without maps, so only the buffers are drawn: nothing here shows a write or a difference."
	case !first.DifferingElements.Valid:
		f.Note = "There is no replay, so nothing was compared."
	case !first.WrittenSlices.Valid:
		f.Note = "There is no input snapshot, so what the kernel wrote is unknown."
	}
	if c.bufferCount > len(c.buffers) {
		f.Note += fmt.Sprintf(" Only %d of %s are drawn, those that differ first.", len(c.buffers), textreport.Counted(c.bufferCount, "buffer"))
	}
	return f
}

func errorHistogram(b *schema.Buffer) figure {
	drawn, failing, largest := b.HistogramElements.V, b.FailingHistogramElements.V, cmp.Or(b.MaxULP, b.MaxAbsInteger)
	h := &histogram{
		Buffer: textreport.Fit(b.Buffer, 100), IsFloat: b.RTol.Valid, IsSample: drawn < b.DifferingElements.V,
		All: newErrorCounts(b.ErrorHistogram, drawn), Failing: newErrorCounts(b.FailingHistogram, failing), LargestBin: bits.Len64(largest.V),
	}
	note := "Made from every difference: " + textreport.Counted(b.DifferingElements.V, "differing element") + "."
	if h.IsSample {
		number := textreport.Number[int64]
		note = fmt.Sprintf("Drawn: %s of %s out of tolerance, and %s of %s within it. They are the first %d of each kind in each slice of the map.",
			number(failing), number(b.OutOfTolerance.V), number(drawn-failing), number(b.DifferingElements.V-b.OutOfTolerance.V), schema.SizedPerSlice)
	}
	if largest.Valid {
		note += fmt.Sprintf(" The largest finite distance in the whole buffer is %d.", largest.V)
	}
	return figure{Note: note, Histogram: h}
}
