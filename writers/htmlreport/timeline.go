package htmlreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"kernlens/internal/schema"
	"kernlens/writers/textreport"
)

// maxMarks is about as many as the picture has room for.
const maxMarks = 600

type timeline struct {
	// Timed says that marks are placed in nanoseconds from the first, and not by their order.
	Timed bool    `json:"timed"`
	Marks []*mark `json:"marks"`
}

// mark is one operation, or several of one kind that begin close together.
type mark struct {
	Kind  schema.EventKind `json:"kind"`
	From  int64            `json:"from"`
	To    int64            `json:"to"`
	Count int64            `json:"count"`
	Bytes int64            `json:"bytes,omitzero"`
	// Name is empty unless its operations share one.
	Name string `json:"name,omitzero"`
}

// axis holds marks in bins, which it widens as they become too many. No operation is dropped.
type axis struct {
	shift int
	bins  map[bin]*mark
}

type bin struct {
	kind schema.EventKind
	at   int64
}

func (a *axis) add(m mark) {
	if a.bins == nil {
		a.bins = map[bin]*mark{}
	}
	a.merge(m)
	for len(a.bins) > maxMarks && a.shift < 63 {
		narrow := a.bins
		a.shift, a.bins = a.shift+1, map[bin]*mark{}
		for _, m := range narrow {
			a.merge(*m)
		}
	}
}

func (a *axis) merge(m mark) {
	key := bin{m.Kind, m.From >> a.shift}
	into := a.bins[key]
	if into == nil {
		a.bins[key] = new(m)
		return
	}
	into.From, into.To = min(into.From, m.From), max(into.To, m.To)
	into.Count += m.Count
	into.Bytes += m.Bytes
	if into.Name != m.Name {
		into.Name = ""
	}
}

// operations gathers a device's events both by time and by order, as only the last shows whether all have a time.
type operations struct {
	count           int64
	byTime, byOrder axis
	untimed         bool
}

func (o *operations) add(e *schema.Event) {
	if e.Kind.IsRegion() {
		return
	}
	m := mark{Kind: e.Kind, From: o.count, To: o.count + 1, Count: 1, Bytes: e.Bytes.V, Name: cmp.Or(e.Variable, e.KernelKey)}
	o.byOrder.add(m)
	o.count++
	// Processes that follow one another have clocks of their own.
	if o.untimed = o.untimed || !e.BeginNS.Valid || e.Process > 0; !o.untimed {
		m.From, m.To = e.BeginNS.V, e.BeginNS.V+e.DurationNS.V
		o.byTime.add(m)
	}
}

func (o *operations) figure() figure {
	chosen, note := o.byTime, "by the log's clock."
	if o.untimed {
		chosen, note = o.byOrder, "in the log's order. No one clock covers them all, so widths are not times."
	}
	marks := slices.SortedFunc(maps.Values(chosen.bins), func(a, b *mark) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Kind, b.Kind)) })
	start := marks[0].From
	for _, m := range marks {
		m.From, m.To, m.Name = m.From-start, m.To-start, textreport.Fit(m.Name, 60)
	}
	note = fmt.Sprintf("Made from every operation on this device (%s), %s", textreport.Number(o.count), note)
	if int64(len(marks)) < o.count {
		note += " Neighbours of one kind are summed into one mark."
	}
	return figure{Note: note, Timeline: &timeline{!o.untimed, marks}}
}
