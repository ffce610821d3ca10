package offload

import (
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// pattern is an index into [schema.WastePatterns].
type pattern int

const (
	duplicateTransfer pattern = iota
	roundTrip
	repeatedAllocation
	unusedAllocation
	unusedTransfer
)

// maxPayloads bounds the table of hashes, at about 100 MB.
const maxPayloads = 3 << 20

// maxAddresses bounds the host addresses for which a device remembers copies, and allocations.
const maxAddresses = 4 << 20

// waste counts each pattern as it is defined, and separately what is shown to be avoidable.
type waste struct {
	counts   [len(schema.WastePatterns)]struct{ operations, bytes int64 }
	payloads map[payloadAt]payloadHistory

	// What keeps a pattern from being decided.
	unhashed, tooManyPayloads, tooManyRanges, tooManyGroups bool
	// A stray delete fits no allocation; an unknown one fits several.
	strayDeletes, unknownDeletes bool
}

func (w *waste) count(p pattern, operations, bytesEach int64) {
	w.counts[p].operations += operations
	w.counts[p].bytes += operations * bytesEach
}

// operation is a copy or an allocation that may turn out to be avoidable.
type operation struct {
	site        *site
	line, bytes int64
	ns          table.Null[int64]
	saved       bool
}

func operationOf(e *event, at *site) operation {
	return operation{site: at, line: e.Line, bytes: e.Bytes.V, ns: e.DurationNS}
}

// save enters an operation under the first pattern that shows it to be avoidable, and reports whether this is it.
func (o *operation) save(p pattern) bool {
	if o.saved {
		return false
	}
	if o.saved = true; o.site.findings == nil {
		o.site.findings = new([len(schema.WastePatterns)]schema.WasteFinding)
	}
	f := &o.site.findings[p]
	if f.Operations++; f.Operations == 1 || o.line < f.Line {
		f.Line = o.line
	}
	f.Bytes += o.bytes
	addTime(&f.DurationNS, o.ns)
	return true
}

// allocationGroup holds the allocations that count as repeats of one another.
type allocationGroup struct {
	host  uint64
	bytes int64
}

type groupHistory struct {
	last    deletion
	code    uint64
	name    string
	anyKept bool
}

func (b *bill) judgeUse(a *allocation, end deletion) {
	if a.used || a.kernels != end.kernels || !b.stream.showsKernels() {
		return
	}
	b.count(unusedAllocation, 1, a.bytes)
	addTime(&a.ns, end.ns)
	a.save(unusedAllocation)
}

func (b *bill) judgeRepeat(d *device, a *allocation, end deletion) {
	if d.groups == nil {
		d.groups = map[allocationGroup]*groupHistory{}
	}
	key := allocationGroup{a.host, a.bytes}
	group := d.groups[key]
	if group == nil {
		if len(d.groups) == maxAddresses {
			b.tooManyGroups = true
			return
		}
		group = &groupHistory{}
		d.groups[key] = group
	} else {
		b.count(repeatedAllocation, 1, a.bytes)
	}
	// The memory could have been kept only if it was the same data's, and free by then.
	sameData := a.variable == group.name && (a.host != 0 || a.code == group.code)
	if group.anyKept && sameData && group.last.line < a.line {
		addTime(&a.ns, group.last.ns)
		a.save(repeatedAllocation)
	}
	*group = groupHistory{last: end, code: a.code, name: a.variable, anyKept: group.anyKept || !a.saved}
}

// transfer is a copy between a host range and a device.
type transfer struct {
	operation
	hash   table.Null[uint64]
	target uint64
}

// hostRange holds the last copies between one host address and one device.
type hostRange struct {
	up, down transfer
	// idle is set if up was outside any kernel. It is unused while the device's count of kernels stays at kernels.
	idle           bool
	kernels, reads int64
}

func (r *hostRange) unused(d *device) bool { return r.idle && r.kernels == d.kernels }

func (b *bill) addCopy(d *device, e *event, at *site) {
	b.countPayload(e)
	if e.Kind == schema.PeerCopyEvent {
		b.deviceOf(e.PeerDevice).reads++
		return
	}
	if d.ranges == nil {
		d.ranges = map[uint64]*hostRange{}
	}
	r := d.ranges[e.HostAddress.V]
	if r == nil {
		// A copy with no hash matters later only if it may be unused.
		matters := e.Hash.Valid || e.Kind == schema.ToDeviceEvent && !d.inKernel(e)
		if r = (&hostRange{}); matters && len(d.ranges) == maxAddresses {
			b.tooManyRanges = true
		} else if matters {
			d.ranges[e.HostAddress.V] = r
		}
	}
	now := transfer{operationOf(e, at), e.Hash, e.DeviceAddress.V}
	if e.Kind == schema.FromDeviceEvent {
		d.reads++
		r.judgeRepeat(&now, false)
		r.down = now
		return
	}
	replaces := false
	if r.unused(d) {
		b.count(unusedTransfer, 1, r.up.bytes)
		// A shorter copy, or one to other memory, leaves some of the earlier one in place.
		replaces = now.target == r.up.target && now.bytes >= r.up.bytes && r.reads == d.reads && r.up.save(unusedTransfer)
	}
	if !replaces {
		r.judgeRepeat(&now, true)
	}
	r.up, r.idle, r.kernels, r.reads = now, !d.inKernel(e) && b.stream.showsKernels(), d.kernels, d.reads
}

// judgeRepeat saves a copy whose bytes are those that the same array last carried.
func (r *hostRange) judgeRepeat(now *transfer, toDevice bool) {
	last, lastToDevice := &r.down, r.up.line > r.down.line
	if lastToDevice {
		last = &r.up
	}
	if !now.hash.Valid || now.hash != last.hash || now.bytes != last.bytes || now.site.Variable != last.site.Variable {
		return
	}
	if toDevice == lastToDevice {
		now.save(duplicateTransfer)
		return
	}
	// The first leg is needed if it is from the host.
	if now.save(roundTrip); !lastToDevice {
		last.save(roundTrip)
	}
}

func (b *bill) endCopies(d *device) {
	for _, r := range d.ranges {
		if !r.unused(d) {
			continue
		}
		if b.count(unusedTransfer, 1, r.up.bytes); r.reads == d.reads {
			r.up.save(unusedTransfer)
		}
	}
}

// payloadAt is some bytes at a device, or at the host.
type payloadAt struct {
	hash     uint64
	location int64
}

const hostLocation = -2

type payloadHistory struct {
	// departures counts the copies that have left since the last one arrived.
	departures uint32
	arrived    bool
}

// countPayload finds duplicates and round trips by content alone.
func (w *waste) countPayload(e *event) {
	if !e.Hash.Valid {
		// No tool can hash a copy between devices, and one that never ends has no payload. The runtime's own is not the program's waste.
		w.unhashed = w.unhashed || e.Kind != schema.PeerCopyEvent && !e.Unfinished && e.Variable != launchEnvironment
		return
	}
	if w.tooManyPayloads = w.tooManyPayloads || len(w.payloads) >= maxPayloads; w.tooManyPayloads {
		w.payloads = nil
		return
	}
	if w.payloads == nil {
		w.payloads = map[payloadAt]payloadHistory{}
	}
	from, to := payloadAt{e.Hash.V, hostLocation}, payloadAt{e.Hash.V, e.Device.V}
	if e.Kind == schema.FromDeviceEvent {
		from, to = to, from
	} else if e.PeerDevice.Valid {
		from.location = e.PeerDevice.V
	}
	receiver := w.payloads[to]
	if w.count(roundTrip, int64(receiver.departures), e.Bytes.V); receiver.arrived {
		w.count(duplicateTransfer, 1, e.Bytes.V)
	}
	w.payloads[to] = payloadHistory{arrived: true}
	sender := w.payloads[from]
	sender.departures++
	w.payloads[from] = sender
}
