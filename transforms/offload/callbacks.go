package offload

import (
	"cmp"
	"maps"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// pairKey is what a begin and its end share.
type pairKey struct {
	kind              schema.EventKind
	region, operation uint64
	// slot stands in where the printer gives no id.
	slot uint64
}

func keyOf(kind schema.EventKind, region, operation, slot uint64) pairKey {
	switch {
	case kind.IsRegion():
		kind, operation = schema.TargetEvent, 0
	case kind == schema.LaunchEvent:
		operation = 0 // older printers leave the last operation's there
	default:
		kind = schema.AllocEvent
	}
	if region != 0 || operation != 0 {
		slot = 0
	}
	return pairKey{kind, region, operation, slot}
}

// pairer makes events of one process's callback lines, or of its trace records.
type pairer struct {
	stream *stream
	source source
	used   bool

	// open holds several events under a key only if they have no id, as plain enter-data regions do.
	open map[pairKey][]*event
	// region is the open region that began last, if any.
	region  *event
	threads map[uint64]int64

	firstRegion, firstOperation uint64
	recentOperations            *[1024]uint64
}

func (p *pairer) add(line *schema.CallbackLine) {
	if line.Line == 0 && p.end(line) {
		return
	}
	s := p.stream
	if line.Line != 0 {
		p.checkID(line)
	}
	p.used = true
	e := s.begin(p.source, line.Kind, cmp.Or(line.Line, line.EndLine))
	e.RegionID, e.OperationID = table.If(line.Region.V != 0, line.Region.V), table.If(line.Operation != 0, line.Operation)
	e.Code, e.BeginNS = table.If(line.Code != 0, line.Code), table.If(line.BeginNS != 0, line.BeginNS)
	e.Nowait, e.slot, e.Thread = line.Nowait, line.Slot, p.threadOf(line)
	if line.Kind.IsRegion() {
		e.Device = table.If(line.Device >= 0, line.Device)
	} else {
		p.describe(e, line)
		p.enclose(e, line)
	}
	if line.Opens {
		p.hold(e)
	} else {
		finish(e, line)
	}
	s.joiner.enter(e)
}

// checkID notices a further process, whose ids start again, and processes that write at once, whose ids repeat.
func (p *pairer) checkID(line *schema.CallbackLine) {
	id, first := line.Operation, &p.firstOperation
	if line.Kind.IsRegion() {
		id, first = line.Region.V, &p.firstRegion
	}
	// Records come in batches, so those of a further process are noticed by its callbacks if it has any.
	if id == 0 || line.Kind == schema.LaunchEvent || p.source != p.stream.joiner.lead() {
		return
	}
	if id == *first {
		p.stream.restart()
	}
	if *first = cmp.Or(*first, id); line.Kind.IsRegion() {
		return
	}
	if p.recentOperations == nil {
		p.recentOperations = new([1024]uint64)
	}
	recent := &p.recentOperations[id%uint64(len(p.recentOperations))]
	if *recent == id {
		p.stream.tangled.add(line.Line, line.Kind)
	}
	*recent = id
}

func (p *pairer) threadOf(line *schema.CallbackLine) table.Null[int64] {
	switch {
	case line.Thread.Valid || line.Slot == 0:
		return line.Thread
	case p.region != nil && p.region.slot == line.Slot:
		return p.region.Thread
	case p.threads == nil:
		p.threads = map[uint64]int64{}
	}
	number, known := p.threads[line.Slot]
	if !known {
		number = int64(len(p.threads))
		p.threads[line.Slot] = number
	}
	return table.Some(number)
}

func address(a uint64) table.Null[uint64] { return table.If(a != 0, a) }

// describe sorts an operation's source and destination into host and device.
func (p *pairer) describe(e *event, line *schema.CallbackLine) {
	devices := &p.stream.devices
	switch line.Kind {
	case schema.LaunchEvent:
		e.Teams = table.If(line.Size > 0, line.Size)
		return
	case schema.DeleteEvent:
		e.Device, e.DeviceAddress = table.If(line.SrcDevice >= 0, line.SrcDevice), address(line.Src)
		return
	case schema.AllocEvent:
		devices.host = table.Some(line.SrcDevice)
	case schema.ToDeviceEvent, schema.FromDeviceEvent, schema.PeerCopyEvent:
		e.Kind = devices.direction(line)
	default:
	}
	device, onDevice, onHost := line.Device, line.Dest, line.Src
	if e.Kind == schema.FromDeviceEvent {
		device, onDevice, onHost = line.SrcDevice, line.Src, line.Dest
	}
	e.Device, e.DeviceAddress, e.HostAddress = table.If(device >= 0 && e.Kind != schema.HostCopyEvent, device), address(onDevice), address(onHost)
	e.Bytes, e.PeerDevice = table.Some(line.Size), table.If(e.Kind == schema.PeerCopyEvent, line.SrcDevice)
}

// direction believes a copy's type unless its host is a device.
func (d *devices) direction(line *schema.CallbackLine) schema.EventKind {
	from, to := d.isDevice(line.SrcDevice), d.isDevice(line.Device)
	switch {
	case line.Kind == schema.ToDeviceEvent && !from, line.Kind == schema.FromDeviceEvent && !to:
		return line.Kind
	case line.Kind != schema.PeerCopyEvent && !d.host.Valid && line.SrcDevice == line.Device:
		return line.Kind
	case line.Kind != schema.PeerCopyEvent, from && to:
		return schema.PeerCopyEvent
	case from:
		return schema.FromDeviceEvent
	case to:
		return schema.ToDeviceEvent
	case d.host.Valid || len(d.started) > 0:
		return schema.HostCopyEvent
	// The host's number is -1, or the count of devices.
	case uint64(line.SrcDevice) > uint64(line.Device):
		return schema.ToDeviceEvent
	}
	return schema.FromDeviceEvent
}

// enclose gives an operation what it shares with its region.
func (p *pairer) enclose(e *event, line *schema.CallbackLine) {
	region := p.region
	if region == nil || line.Region.Valid && (region.RegionID.V != line.Region.V || line.Region.V == 0) {
		candidates := p.open[keyOf(schema.TargetEvent, line.Region.V, 0, line.Slot)]
		if len(candidates) == 0 {
			return
		}
		region = candidates[max(0, slices.IndexFunc(candidates, func(r *event) bool { return r.Code == e.Code }))]
	}
	// An operation's own return address may lie in the runtime.
	e.Code, e.inKernel = cmp.Or(region.Code, e.Code), region.Kind == schema.TargetEvent
	if !line.Region.Valid && !line.Opens {
		e.RegionID = region.RegionID
	}
	if e.Kind == schema.LaunchEvent {
		e.Device, e.crowded = region.Device, region.crowded
	} else if !region.Device.Valid && !region.parked {
		region.Device = e.Device // it named the default device
	}
}

func (e *event) pairKey() pairKey { return keyOf(e.Kind, e.RegionID.V, e.OperationID.V, e.slot) }

func (p *pairer) hold(e *event) {
	if p.open == nil {
		p.open = map[pairKey][]*event{}
	}
	key := e.pairKey()
	if e.open = true; e.Kind.IsRegion() {
		if p.region != nil && p.region.Code != e.Code {
			p.region.crowded, e.crowded = true, true
		}
		p.region = e
	}
	// Only as many as there are threads can be open under one key.
	const maxThreads = 1024
	if len(p.open[key]) == maxThreads {
		p.giveUp(p.open[key][0])
	}
	p.open[key] = append(p.open[key], e)
}

// end reports whether the line needs no event of its own.
func (p *pairer) end(line *schema.CallbackLine) bool {
	s := p.stream
	candidates := p.open[keyOf(line.Kind, line.Region.V, line.Operation, line.Slot)]
	if len(candidates) == 0 {
		if p.source == s.joiner.lead() {
			s.unbegun.add(line.EndLine, line.Kind)
		}
		// Its begin may be one that was given up, and has been counted.
		return s.unfinished.count > 0 || p.source != s.joiner.lead()
	}
	e := candidates[max(0, slices.IndexFunc(candidates, func(e *event) bool { return e.slot == line.Slot && e.Code.V == line.Code }))]
	finish(e, line)
	p.forget(e)
	return true
}

func finish(e *event, line *schema.CallbackLine) {
	e.EndLine, e.Hash = table.If(line.EndLine != 0, line.EndLine), cmp.Or(line.Hash, e.Hash)
	e.DurationNS = table.If(e.BeginNS.Valid && line.EndNS >= e.BeginNS.V, line.EndNS-e.BeginNS.V)
	if e.Kind == schema.AllocEvent {
		e.DeviceAddress = address(line.Dest)
	}
}

func (p *pairer) forget(e *event) {
	key := e.pairKey()
	if others := slices.DeleteFunc(p.open[key], func(o *event) bool { return o == e }); len(others) > 0 {
		p.open[key] = others
	} else {
		delete(p.open, key)
	}
	if p.region == e {
		p.region = nil
	}
	p.stream.log.closed(e)
}

func (p *pairer) giveUp(e *event) {
	// The last records of a run are often never flushed, though its callbacks are whole.
	if e.Unfinished = true; p.source == p.stream.joiner.lead() {
		p.stream.unfinished.add(e.Line, e.Kind)
	}
	p.forget(e)
}

func (p *pairer) abandon() {
	open := slices.Concat(slices.Collect(maps.Values(p.open))...)
	slices.SortFunc(open, func(a, b *event) int { return cmp.Compare(a.Line, b.Line) })
	for _, e := range open {
		p.giveUp(e)
	}
}
