package offloadlog

import (
	"bytes"
	"errors"
	"math"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/readers/infolog"
)

var (
	errCallback = errors.New("this Callback line is cut or malformed")
	errRecord   = errors.New("this trace record is cut or malformed")
)

// subject is what a line is about.
type subject int

const (
	region subject = iota
	dataOperation
	submit
	subjects
)

const callbackWord = "Callback "

var headings = []struct {
	text    string
	subject subject
	emi     bool
}{
	{"DataOp EMI: ", dataOperation, true}, {"Target EMI: ", region, true}, {"Submit EMI: ", submit, true},
	{"DataOp: ", dataOperation, false}, {"Target: ", region, false}, {"Submit: ", submit, false},
}

var required = [subjects]keySet{
	region:        setOf(kindKey, endpointKey, deviceKey, regionKey),
	dataOperation: setOf(optypeKey, srcKey, srcDeviceKey, destKey, deviceKey, bytesKey),
	submit:        setOf(teamsKey),
}

// The numbers of omp-tools.h, and the bits that make a kind nowait and an operation async.
const (
	scopeBegin, scopeEnd, scopeBeginEnd = 1, 2, 3
	nowaitBit, asyncBit                 = 8, 16
)

var (
	regionKinds    = []schema.EventKind{1: schema.TargetEvent, schema.EnterDataEvent, schema.ExitDataEvent, schema.UpdateEvent}
	operationKinds = []schema.EventKind{
		1: schema.AllocEvent, schema.ToDeviceEvent, schema.FromDeviceEvent, schema.DeleteEvent,
		schema.AssociateEvent, schema.DisassociateEvent, schema.PeerCopyEvent, schema.MemsetEvent, schema.PeerCopyEvent,
	}
)

func kindOf(kinds []schema.EventKind, number uint64) schema.EventKind {
	if number >= uint64(len(kinds)) {
		return ""
	}
	return kinds[number]
}

// callback reads what follows the word Callback, and reports whether it is a line that it knows.
func (p *Parser) callback(text []byte) (known bool, err error) {
	for _, h := range headings {
		if len(text) < len(h.text) || string(text[:len(h.text)]) != h.text {
			continue
		}
		f := &p.callbackFields[h.subject]
		if !f.parse(text[len(h.text):]) || h.emi && !f.has(endpointKey) || !p.add(f, h.subject, false) {
			return true, errCallback
		}
		return true, nil
	}
	return p.deviceLine(text), nil
}

// deviceLine reads Init and Fini.
func (p *Parser) deviceLine(text []byte) bool {
	kind := schema.DeviceStarts
	rest, found := bytes.CutPrefix(text, []byte("Init: device_num="))
	if !found {
		kind = schema.DeviceStops
		rest, found = bytes.CutPrefix(text, []byte("Fini: device_num="))
	}
	device, valid := value(deviceKey, rest[:wordLength(rest)])
	if found && valid {
		// Only kernlens capture promises a Fini line.
		opens := bytes.Contains(rest, []byte(" until=Fini"))
		p.callbacks = append(p.callbacks, schema.CallbackLine{Line: p.lines.Number(), Rank: p.rank, Kind: kind, Device: int64(device), Opens: opens})
	}
	return found && valid
}

// record reads a trace record. Its type's number depends on the printer; its keys do not.
func (p *Parser) record(text []byte) error {
	f := &p.recordFields
	if !f.parse(text) {
		return errRecord
	}
	about := region
	switch {
	case f.has(optypeKey):
		about = dataOperation
	case f.has(teamsKey):
		about = submit
	}
	if about != region && !f.has(endTimeKey) || !p.add(f, about, true) {
		return errRecord
	}
	return nil
}

// mayBeCut reports whether a line with no line end stops in a number that counts.
func mayBeCut(f *fields) bool {
	switch last := f.layout[len(f.layout)-1]; last.key {
	case ignored, codeKey, threadKey:
		return false
	case hashKey:
		return last.length-last.keyLength < 16
	default:
		return !bytes.HasSuffix(f.text, []byte(")"))
	}
}

// add makes a row of a line's fields, and reports whether they are whole.
func (p *Parser) add(f *fields, about subject, traced bool) bool {
	v := &f.values
	if f.present&required[about] != required[about] || v[bytesKey] > infolog.MaxBytes || v[timeKey]|v[endTimeKey]|v[threadKey] > math.MaxInt64 ||
		!p.lines.Terminated() && mayBeCut(f) {
		return false
	}
	kind, nowait, size := schema.LaunchEvent, false, int64(v[bytesKey])
	switch about {
	case region:
		kind, nowait = kindOf(regionKinds, v[kindKey]&^nowaitBit), v[kindKey]&nowaitBit != 0
	case dataOperation:
		kind, nowait = kindOf(operationKinds, v[optypeKey]&^asyncBit), v[optypeKey]&asyncBit != 0
	default:
		if size = int64(v[teamsKey]); f.has(grantedKey) {
			size = int64(v[grantedKey])
		}
	}
	endpoint, operation := v[endpointKey], v[operationKey]
	if kind == "" || f.has(endpointKey) && (endpoint < scopeBegin || endpoint > scopeBeginEnd) {
		return false
	}
	if f.has(operationInSlotKey) {
		operation = v[operationInSlotKey]
	}
	if endpoint == scopeEnd && p.closeLast(f, kind, operation, traced) {
		return true
	}
	p.callbacks = append(p.callbacks, schema.CallbackLine{})
	row := &p.callbacks[len(p.callbacks)-1]
	row.Rank, row.Kind, row.Nowait, row.Traced, row.Opens = p.rank, kind, nowait, traced, endpoint == scopeBegin
	row.Region, row.Operation, row.Slot = table.If(f.has(regionKey), v[regionKey]), operation, v[slotKey]
	row.Device, row.SrcDevice, row.Src, row.Dest, row.Size = int64(v[deviceKey]), int64(v[srcDeviceKey]), v[srcKey], v[destKey], size
	row.Code, row.Thread, row.Hash = v[codeKey], table.If(f.has(threadKey), int64(v[threadKey])), table.If(f.has(hashKey), v[hashKey])
	if endpoint == scopeEnd {
		row.EndLine, row.EndNS = p.lines.Number(), int64(v[timeKey])
	} else {
		row.Line, row.BeginNS, row.EndNS = p.lines.Number(), int64(v[timeKey]), int64(v[endTimeKey])
	}
	return true
}

// closeLast puts an end into the row of its begin if that is the last one, which halves the rows of most logs.
func (p *Parser) closeLast(f *fields, kind schema.EventKind, operation uint64, traced bool) bool {
	if len(p.callbacks) == 0 {
		return false
	}
	v, row := &f.values, &p.callbacks[len(p.callbacks)-1]
	if !row.Opens || row.Operation != operation || row.Region.V != v[regionKey] || row.Slot != v[slotKey] ||
		row.Kind != kind || row.Rank != p.rank || row.Traced != traced {
		return false
	}
	row.Opens, row.EndLine, row.EndNS, row.Dest = false, p.lines.Number(), int64(v[timeKey]), v[destKey]
	if f.has(hashKey) {
		row.Hash = table.Some(v[hashKey])
	}
	return true
}
