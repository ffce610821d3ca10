package offload

import (
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// maxSites bounds the rows of data_sites. Past it, data with no name is lumped together by construct.
const maxSites = 1 << 14

// site is a row of data_sites, with its findings.
type site struct {
	schema.Site
	schema.Traffic
	firstLine int64
	findings  *[len(schema.WastePatterns)]schema.WasteFinding
}

// device is the account of one device.
type device struct {
	schema.DataMovement
	peak int64
	// peakBound is what the peak may be, where deletes have no size.
	peakBound int64
	deviceState
}

// deviceState lasts for one process.
type deviceState struct {
	// kernels counts the kernel regions and launches that have begun, and reads the copies from the device.
	kernels, reads int64
	// busyUntil is the last line of any kernel region so far; running counts those whose end is not known yet.
	busyUntil, running int64
	memory
	ranges map[uint64]*hostRange
}

func (d *device) inKernel(e *event) bool { return e.inKernel || e.Line < d.busyUntil || d.running > 0 }

// bill accounts for a stream's events, which come in the order in which they begin.
type bill struct {
	stream  *stream
	devices map[table.Null[int64]]*device
	recent  *device
	sites   map[schema.Site]*site
	regions map[schema.EventKind]int64
	// cut is set if the current process has an event that never ends.
	cut bool
	// showsAddresses is set once an allocation has had a device address.
	showsAddresses bool
	waste
}

func (b *bill) deviceOf(number table.Null[int64]) *device {
	if b.recent != nil && b.recent.Device == number {
		return b.recent
	}
	if b.devices == nil {
		b.devices, b.sites, b.regions = map[table.Null[int64]]*device{}, map[schema.Site]*site{}, map[schema.EventKind]int64{}
	}
	if b.devices[number] == nil {
		b.devices[number] = &device{DataMovement: schema.DataMovement{Origin: b.stream.origin, Device: number}}
	}
	b.recent = b.devices[number]
	return b.recent
}

func (b *bill) siteOf(e *event) *site {
	key := e.Site
	if key.Variable != "" {
		key.HostAddress = table.Null[uint64]{}
	}
	// A target data construct has two return addresses, and an inlined one has many.
	if key.Place != "" {
		key.Code = table.Null[uint64]{}
	}
	found := b.sites[key]
	if found == nil && key.Place != "" {
		found = b.learnPlace(key, e.Code)
	}
	if found == nil && len(b.sites) >= maxSites {
		key.HostAddress = table.Null[uint64]{}
		found = b.sites[key]
	}
	if found == nil {
		// The copies let go of the batch that the names came in.
		key.Variable, key.Place = strings.Clone(key.Variable), strings.Clone(key.Place)
		found = &site{Site: key, firstLine: e.Line}
		b.sites[key], found.Code = found, e.Code
	}
	return found
}

// learnPlace completes the site of a construct that threads had kept from being placed, if there is one.
func (b *bill) learnPlace(key schema.Site, code table.Null[uint64]) *site {
	unplaced := key
	unplaced.Place, unplaced.Code = "", code
	found := b.sites[unplaced]
	if found == nil || !code.Valid {
		return nil
	}
	delete(b.sites, unplaced)
	key.Variable, key.Place = found.Variable, strings.Clone(key.Place)
	b.sites[key], found.Place = found, key.Place
	return found
}

func (b *bill) add(e *event) {
	if b.cut = b.cut || e.Unfinished; e.Kind == schema.HostCopyEvent {
		return
	}
	d := b.deviceOf(e.Device)
	if e.Kind.IsRegion() {
		if b.regions[e.Kind]++; e.Kind == schema.TargetEvent {
			d.startKernel(e)
		}
		return
	}
	if d.Operations++; e.DurationNS.Valid {
		d.TimedOperations++
	}
	var at *site
	switch e.Kind {
	case schema.LaunchEvent:
		d.kernels++
		d.Launches.V++
		addTime(&d.KernelNS, e.DurationNS)
		return
	case schema.AllocEvent:
		if b.failed(e) {
			return
		}
		at = b.siteOf(e)
		d.allocate(e, at)
	case schema.DeleteEvent:
		at = b.free(d, e)
	case schema.ToDeviceEvent, schema.FromDeviceEvent, schema.PeerCopyEvent:
		at = b.siteOf(e)
		d.locate(e)
		b.addCopy(d, e, at)
	default:
		return
	}
	count(&d.Traffic, e)
	count(&at.Traffic, e)
}

// failed recognises an allocation that ended with no address. Not every printer shows one.
func (b *bill) failed(e *event) bool {
	b.showsAddresses = b.showsAddresses || e.DeviceAddress.Valid
	return e.EndLine.Valid && !e.DeviceAddress.Valid && (b.showsAddresses || !e.HostAddress.Valid)
}

func (d *device) startKernel(e *event) {
	d.kernels++
	if d.busyUntil = max(d.busyUntil, e.EndLine.V); e.open || e.Unfinished {
		d.running++
	}
}

// addEnd completes an event that was still open when it was added.
func (b *bill) addEnd(e *event) {
	if b.cut = b.cut || e.Unfinished; e.Kind == schema.HostCopyEvent {
		return
	}
	d := b.deviceOf(e.Device)
	if e.Kind == schema.TargetEvent && !e.Unfinished {
		d.busyUntil, d.running = max(d.busyUntil, e.EndLine.V), d.running-1
	}
	if e.Kind == schema.LaunchEvent && e.DurationNS.Valid {
		d.TimedOperations++
		addTime(&d.KernelNS, e.DurationNS)
	}
}

func addTime(total *table.Null[int64], ns table.Null[int64]) {
	if ns.Valid {
		*total = table.Some(total.V + ns.V)
	}
}

// count leaves it to [stream.show] to say which counts are known.
func count(t *schema.Traffic, e *event) {
	var operations, bytes, ns *table.Null[int64]
	switch e.Kind {
	case schema.ToDeviceEvent:
		operations, bytes, ns = &t.ToDeviceCount, &t.ToDeviceBytes, &t.ToDeviceNS
	case schema.FromDeviceEvent:
		operations, bytes, ns = &t.FromDeviceCount, &t.FromDeviceBytes, &t.FromDeviceNS
	case schema.PeerCopyEvent:
		operations, bytes, ns = &t.FromPeerCount, &t.FromPeerBytes, &t.FromPeerNS
	case schema.AllocEvent:
		operations, bytes, ns = &t.Allocations, &t.AllocatedBytes, &t.AllocNS
	default:
		operations, ns = &t.Deletes, &t.DeleteNS
	}
	if operations.V++; bytes != nil {
		bytes.V += e.Bytes.V
	}
	addTime(ns, e.DurationNS)
}

// endProcess judges what no kernel came for, unless the log stops before the process did.
func (b *bill) endProcess() {
	whole := !b.cut && !b.stream.damaged && b.stream.killed.count == 0
	for _, d := range b.devices {
		b.endMemory(d, whole)
		if whole {
			b.endCopies(d)
		}
		d.deviceState = deviceState{}
	}
	b.cut, b.payloads = false, nil
}
