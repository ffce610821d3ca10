package mca

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// view is a part of a text report, as a bit of a set.
type view uint16

const (
	summaryView view = 1 << iota
	analysisView
	sequenceView
	infoView
	stallsView
	unitsView
	totalsView
	usageView
	timelineView
	waitsView
	// otherView is any that we pass over.
	otherView
)

// textReader follows a text report line by line.
type textReader struct {
	*File
	lines *textfile.Lines
	found bool
	// emitErr stops the reading.
	emitErr error

	model *schema.ModelRun
	// usual holds the views of the report's first whole region; its others have the same.
	usual  view
	region *textRegion
}

// textRegion is a region in the making.
type textRegion struct {
	schema.Region
	views, current view
	// certain is set once the lines can only be llvm-mca's.
	certain, headed bool
	fault           error
	// lastLine is the last that was part of the region.
	lastLine int64
	// mayBeCut is set while the line at hand has no line end.
	mayBeCut bool

	executed table.Null[int64]
	units    []string
	// rows counts the lines of figures in the current view.
	rows     int
	columns  infoColumns
	sequence drawing
}

// ReadText reads every region in the text, and reports whether there was one. It fails only if Emit does.
func (f *File) ReadText(lines *textfile.Lines) (found bool, err error) {
	t := textReader{File: f, lines: lines}
	doubts := len(f.Doubts)
	for t.emitErr == nil && lines.Next() {
		if line := withoutColour(lines.Raw()); len(line) > 0 {
			t.read(line)
		}
	}
	if t.emitErr == nil {
		t.endRegion(true)
	}
	if !t.found {
		f.Doubts = f.Doubts[:doubts]
	}
	if lines.Err() != nil {
		f.fault(lines.Err())
	}
	return t.found, t.emitErr
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

func withoutColour(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') < 0 {
		return line
	}
	return bytes.TrimSpace(colourCode.ReplaceAll(line, nil))
}

// headings start the views.
var headings = []struct {
	words string
	view  view
}{
	{"Iterations:", summaryView},
	{"Cycles with backend pressure increase", analysisView},
	{"No resource or data dependency bottlenecks discovered.", analysisView},
	{"Critical sequence based on the simulation:", sequenceView},
	{"Instruction Info:", infoView},
	{"Dynamic Dispatch Stall Cycles:", stallsView},
	{"Resources:", unitsView},
	{"Resource pressure per iteration:", totalsView},
	{"Resource pressure by instruction:", usageView},
	{"Average Wait times", waitsView},
	{"Timeline view:", timelineView},
	{"Dispatch Logic -", otherView},
	{"Schedulers -", otherView},
	{"Retire Control Unit -", otherView},
	{"Register File statistics:", otherView},
}

func viewHeaded(line []byte) view {
	if line[0] >= 'A' {
		for _, heading := range headings {
			if _, ok := cutWords(line, heading.words); ok {
				return heading.view
			}
		}
	}
	return 0
}

// startsHeading reports whether a line is the first part of the heading of a view or a region.
func startsHeading(line []byte) bool {
	const regionWords = "] Code Region"
	if line[0] == '[' {
		afterIndex := strings.TrimLeft(string(line[1:]), "0123456789")
		return strings.HasPrefix(regionWords, afterIndex)
	}
	for _, heading := range headings {
		if strings.HasPrefix(heading.words, string(line)) {
			return true
		}
	}
	return false
}

func (t *textReader) read(line []byte) {
	if index, name, ok := regionHeader(line); ok {
		t.startRegion(index == 0)
		t.region.Name, t.region.headed, t.region.lastLine = string(name), true, t.lines.Number()
		return
	}
	if next := viewHeaded(line); next != 0 {
		t.startView(next)
	}
	if r := t.region; r != nil {
		previous := r.lastLine
		if r.lastLine = t.lines.Number(); r.readLine(line, t.lines.Terminated()) {
			return
		}
		if !t.lines.Terminated() && startsHeading(line) {
			r.fail("the report is cut short in a heading")
		}
		r.lastLine = previous
	}
	t.notice(line, t.lines.Number())
}

// regionHeader reads "[2] Code Region - name".
func regionHeader(line []byte) (index uint64, name []byte, ok bool) {
	if line[0] != '[' {
		return 0, nil, false
	}
	number, rest, _ := bytes.Cut(line[1:], []byte("]"))
	index, isNumber := textfile.Decimal(number)
	rest, ok = cutWords(rest, "Code Region")
	name, _ = cutWords(rest, "-")
	return index, name, ok && isNumber
}

func (t *textReader) startRegion(opensReport bool) {
	t.endRegion(false)
	if opensReport {
		t.model, t.usual = nil, 0
	}
	t.region = &textRegion{}
}

func (t *textReader) startView(next view) {
	r := t.region
	// Without markers, only a view that comes again or out of its turn shows that another report starts.
	repeats := r != nil && (next == summaryView && r.views != 0 || next&(analysisView|infoView)&r.views != 0)
	if r == nil && next&(summaryView|analysisView|infoView) != 0 || repeats {
		t.startRegion(true)
	}
	if r = t.region; r != nil {
		r.endView()
		r.views, r.current, r.rows, r.lastLine = r.views|next, next, 0, t.lines.Number()
	}
}

// fail keeps the region's first fault, at its last line.
func (r *textRegion) fail(message string) {
	if r.fault == nil {
		r.fault = diag.AtLine(r.lastLine, message)
	}
}

func (t *textReader) endRegion(atEnd bool) {
	r := t.region
	if t.region = nil; r == nil || !r.certain && (!r.headed || t.model == nil) {
		return
	}
	t.found = true
	if t.model == nil {
		t.model = t.newModel(schema.MCATextFormat)
	}
	r.Model, r.Region.Region = t.model, t.regions
	t.regions++
	r.endView()
	switch {
	case t.usual&^r.views&^(sequenceView|otherView) != 0 || r.views == 0:
		r.fail("the region is cut short: it lacks views that the one before it has")
	case r.views&unitsView != 0 && r.views&(totalsView|usageView) != totalsView|usageView:
		r.fail("the report is cut short in its resource pressure")
	case r.views&(timelineView|waitsView) == timelineView:
		r.fail("the report is cut short in its timeline")
	default:
		r.complete()
	}
	if r.fault != nil {
		t.fault(r.fault)
		return
	}
	if r.OpensReport = t.usual == 0; r.OpensReport {
		t.usual = r.views
		setUnits(t.model, r.units)
		if atEnd && r.views&unitsView == 0 {
			t.doubt(r.lastLine, "the report ends before its resource pressure: it is cut short, or that view was turned off")
		}
	}
	if len(r.Usage) > 0 && !slices.Equal(r.units, t.model.Units) {
		t.fault(diag.AtLine(r.lastLine, "the region's resources are not those of the one before it"))
		return
	}
	t.emitErr = t.Emit(&r.Region)
}

// complete works out what the text leaves implicit.
func (r *textRegion) complete() {
	if r.fault != nil {
		return
	}
	if r.views&summaryView != 0 {
		cycles := float64(r.TotalCycles.V)
		r.IPC, r.UopsPerCycle = table.Some(float64(r.executed.V)/cycles), table.Some(float64(r.TotalUops.V)/cycles)
	}
	countFromShares(&r.Region)
	for i := range r.Usage {
		if r.Usage[i].Instruction == wholeIteration {
			r.Usage[i].Instruction = int32(r.Instructions)
		}
	}
	// JSON has the totals last.
	slices.SortStableFunc(r.Usage, func(a, b schema.UnitUsage) int { return cmp.Compare(a.Instruction, b.Instruction) })
	r.numberEdges()
}

func countFromShares(r *schema.Region) {
	for _, cause := range r.Causes() {
		*cause.Cycles = cyclesBehind(*cause.Share, r.TotalCycles)
	}
	for i := range r.Busy {
		r.Busy[i].Cycles = cyclesBehind(r.Busy[i].Share, r.TotalCycles)
	}
}

// cyclesBehind returns the count that a share was rounded from, if only one fits.
func cyclesBehind(share table.Null[float64], total table.Null[int64]) table.Null[int64] {
	cycles := int64(share.V*float64(total.V) + 0.5)
	fits := func(n int64) bool { return n >= 0 && n <= total.V && schema.CycleShare(n, total.V) == share }
	return table.If(share.Valid && total.Valid && fits(cycles) && !fits(cycles-1) && !fits(cycles+1), cycles)
}

// cutWords returns what follows the words at the start of a line, whatever blanks lie between them.
func cutWords(line []byte, words string) (rest []byte, ok bool) {
	rest = trimBlanks(line)
	for i := range len(words) {
		switch {
		case words[i] == ' ':
			rest = trimBlanks(rest)
		case len(rest) > 0 && rest[0] == words[i]:
			rest = rest[1:]
		default:
			return line, false
		}
	}
	return trimBlanks(rest), true
}

func trimBlanks(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	if len(text) > 0 && (text[0] < ' ' || text[0] > '~') {
		return bytes.TrimSpace(text)
	}
	return text
}

// cutField splits off the first word of text that starts with one.
func cutField(text []byte) (field, rest []byte) {
	end := 0
	for end < len(text) && text[end] > ' ' && text[end] <= '~' {
		end++
	}
	return text[:end], trimBlanks(text[end:])
}
