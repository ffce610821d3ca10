package rocprof

import (
	"bytes"
	"cmp"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/readers/csvrow"
)

// longTables holds every dispatch until the file ends, because the rows of one can lie far apart.
type longTables struct {
	tables     int32
	dispatches [][]dispatch // in chunks, so that none moves
	byKey      map[dispatchKey]*dispatch
	last       *dispatch
	lastKey    dispatchKey
	// lastStart is the last row up to its counter's name, if that identifies its dispatch.
	lastStart []byte
}

type dispatchKey struct {
	id                    int64
	table, kernel, device int32
}

func (l *longTables) startTable() { l.tables, l.lastStart = l.tables+1, nil }

func (l *longTables) keep(d dispatch) *dispatch {
	const chunk = 1024
	if n := len(l.dispatches); n == 0 || len(l.dispatches[n-1]) == chunk {
		l.dispatches = append(l.dispatches, make([]dispatch, 0, chunk))
	}
	last := &l.dispatches[len(l.dispatches)-1]
	*last = append(*last, d)
	return &(*last)[len(*last)-1]
}

func (p *parser) longRow(kernel schema.DumpKernel, id int64) {
	l := &p.long
	if key := (dispatchKey{id, l.tables, int32(kernel.Ordinal), p.Device(p.Row.Cell(p.device))}); key != l.lastKey {
		if l.lastKey, l.last = key, l.byKey[key]; l.last == nil {
			// The first row gives the time: later ones may be of another run of the program.
			l.last = l.keep(p.newDispatch(kernel, id))
			l.byKey[key] = l.last
		}
	}
	if p.name > max(p.dispatch, p.kernel, p.device) {
		l.lastStart = append(l.lastStart[:0], p.Row.Before(p.name)...)
	}
	if counter := counterNamed(p.Row.Cell(p.name)); counter >= 0 {
		p.setCounter(l.last, counter, p.value)
	}
}

// isOtherCounter spots most rows of a long table without splitting them: those
// of the same dispatch as the last, for a counter that does not matter.
func (p *parser) isOtherCounter(line []byte) bool {
	rest, ok := bytes.CutPrefix(line, p.long.lastStart)
	if !ok || len(p.long.lastStart) == 0 || !p.Lines.Terminated() {
		return false
	}
	name, _, more := bytes.Cut(rest, []byte{p.Separator})
	return more && counterNamed(csvrow.Unquote(name)) < 0
}

// finishDispatches wants as many rows of one lane counter as of the other, if the file has both at all.
func (p *parser) finishDispatches() {
	var uneven *dispatch
	var hasNumerator, hasDenominator bool
	p.long.byKey = nil
	for _, chunk := range p.long.dispatches {
		for i := range chunk {
			d := &chunk[i]
			hasNumerator, hasDenominator = hasNumerator || d.rows[threadCycles] > 0, hasDenominator || d.rows[activeCycles] > 0
			if d.rows[threadCycles] != d.rows[activeCycles] {
				uneven = cmp.Or(uneven, d)
			}
			p.add(d)
		}
	}
	if uneven != nil && hasNumerator && hasDenominator {
		p.Fail(diag.AtLine(uneven.line, "the dump is cut or inconsistent: this dispatch has more rows of one lane counter than of the other"))
	}
}
