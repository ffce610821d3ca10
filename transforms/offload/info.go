package offload

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// remembered bounds what an [infoFollower] keeps in case a later line needs it.
const remembered = 4096

const maxDevices = 64

// launchEnvironment names a copy that the runtime makes for itself, with no callback.
const launchEnvironment = "KernelLaunchEnv"

// entry is a live map entry.
type entry struct {
	target uint64
	line   int64

	allocation uint64
	bytes      int64
	name       string
	created    *event
	// region is the one that created it, if that is clear.
	region *event
}

func entryLess(a, b *entry) bool {
	return a.target < b.target || a.target == b.target && a.line < b.line
}

// infoFollower makes events of LIBOMPTARGET_INFO lines. They have no ids and
// regions have no end, so what belongs to which follows from addresses and order.
type infoFollower struct {
	stream *stream

	showsRegions, showsLaunches, showsEntries, showsCopies bool
	// hidesAllocations is set by a copy into memory that has no map entry.
	hidesAllocations bool

	entries *btree.BTreeG[*entry]
	probe   entry
	// existing holds mappings that were found and never created, such as globals: host by device address.
	existing map[uint64]uint64
	// current is the region that began last; waiting holds the kernel regions that have yet to launch.
	current *event
	waiting []*event
	// overlapped is set once regions of different constructs have been seen to overlap.
	overlapped bool

	onlyDevice     table.Null[int64]
	severalDevices bool
	kernels        map[string]knownKernel
}

type knownKernel struct {
	schema.KernelID
	// line is as it stands in the construct's place.
	line string
}

var regionKinds = map[schema.InfoKind]schema.EventKind{
	schema.KernelRegion: schema.TargetEvent, schema.EnterDataRegion: schema.EnterDataEvent,
	schema.ExitDataRegion: schema.ExitDataEvent, schema.UpdateRegion: schema.UpdateEvent,
}

func (f *infoFollower) add(line *schema.InfoLine) {
	if f.entries == nil {
		f.entries, f.existing, f.kernels = btree.NewBTreeGOptions(entryLess, btree.Options{NoLocks: true}), map[uint64]uint64{}, map[string]knownKernel{}
		f.stream.accepts(fromInfo, line.Line)
	}
	if line.Device.Valid {
		f.severalDevices, f.onlyDevice = f.severalDevices || f.onlyDevice.Valid && f.onlyDevice != line.Device, line.Device
	}
	var e *event
	switch line.Kind {
	case schema.RecordingStarts, schema.ReplayStarts:
		return
	case schema.EntryFound:
		f.noteExisting(line)
		return
	case schema.EntryCreated:
		e = f.create(line)
	case schema.EntryRemoved:
		e = f.remove(line)
	case schema.CopyToDevice:
		e = f.copy(schema.ToDeviceEvent, line)
	case schema.CopyFromDevice:
		e = f.copy(schema.FromDeviceEvent, line)
	case schema.KernelLaunched:
		e = f.launch(line)
	default:
		e = f.enter(line)
	}
	f.stream.joiner.enter(e)
}

// settleDevice gives a torn line the only device that the log has used.
func (f *infoFollower) settleDevice(e *event) {
	if !e.Device.Valid && !f.severalDevices {
		e.Device = f.onlyDevice
	}
}

func (f *infoFollower) begin(kind schema.EventKind, line *schema.InfoLine, region *event) *event {
	e := f.stream.begin(fromInfo, kind, line.Line)
	e.Device = line.Device
	if region != nil {
		e.Place, e.inKernel = region.Place, region.Kind == schema.TargetEvent
	}
	return e
}

func (f *infoFollower) beginData(kind schema.EventKind, line *schema.InfoLine, region *event) *event {
	e := f.begin(kind, line, region)
	e.HostAddress, e.DeviceAddress, e.Bytes = address(line.Host), address(line.Target), table.Some(line.Bytes)
	return e
}

func (f *infoFollower) enter(line *schema.InfoLine) *event {
	e := f.begin(regionKinds[line.Kind], line, nil)
	if e.Nowait = line.Nowait; line.Name != "unknown:0:0" {
		e.Place = line.Name
	}
	if !f.showsLaunches || len(f.waiting) == remembered {
		f.waiting = f.waiting[:0]
	}
	for _, other := range f.waiting {
		if other.Place != e.Place {
			other.crowded, e.crowded, f.overlapped = true, true, true
		}
	}
	if f.current, f.showsRegions = e, true; e.Kind == schema.TargetEvent {
		f.waiting = append(f.waiting, e)
	}
	return e
}

// inbound returns a region of the construct that is mapping data now, or nil if there is none or it could be one of several.
func (f *infoFollower) inbound() *event {
	if len(f.waiting) > 0 {
		region := f.waiting[0]
		if region.Place != f.current.Place || slices.ContainsFunc(f.waiting, func(e *event) bool { return e.Place != region.Place }) {
			return nil
		}
		return region
	}
	if f.current != nil && (f.current.Kind == schema.EnterDataEvent || f.current.Kind == schema.UpdateEvent) {
		return f.current
	}
	return nil
}

// outbound is [infoFollower.inbound] for the copying back and removal of an entry.
func (f *infoFollower) outbound(at *entry) *event {
	switch {
	case at != nil && at.region != nil && at.region.Kind == schema.TargetEvent:
		return at.region
	case f.overlapped || f.current == nil || f.current.Kind == schema.EnterDataEvent:
		return nil
	}
	return f.current
}

func (f *infoFollower) create(line *schema.InfoLine) *event {
	// An entry that is created again was left over from an earlier run.
	if stale := f.find(line); stale != nil {
		f.entries.Delete(stale)
	}
	region := f.inbound()
	e := f.beginData(schema.AllocEvent, line, region)
	e.DeviceAddress, e.Variable, f.showsEntries = address(line.Allocation), line.Name, true
	f.entries.Set(&entry{
		target: line.Target, line: line.Line,
		allocation: line.Allocation, bytes: line.Bytes, name: line.Name, created: e, region: region,
	})
	return e
}

// find returns the entry that holds a line's device address. Either may learn its device from the other.
func (f *infoFollower) find(line *schema.InfoLine) (found *entry) {
	f.probe.target, f.probe.line = line.Target, math.MaxInt64
	// Devices may have addresses in common, so a few entries of others may be in the way.
	others := 0
	f.entries.Descend(&f.probe, func(at *entry) bool {
		device := &at.created.Device
		if device.Valid && line.Device.Valid && *device != line.Device {
			others++
			return others < maxDevices
		}
		if line.Target-at.target < uint64(max(at.bytes, 1)) {
			*device = cmp.Or(*device, line.Device)
			found, line.Device = at, *device
		}
		return false
	})
	return found
}

func (f *infoFollower) noteExisting(line *schema.InfoLine) {
	if f.find(line) != nil || line.Bytes == 0 {
		return
	}
	if len(f.existing) == remembered {
		clear(f.existing)
	}
	f.existing[line.Target] = line.Host
}

func (f *infoFollower) remove(line *schema.InfoLine) *event {
	at := f.find(line)
	e := f.beginData(schema.DeleteEvent, line, f.outbound(at))
	if e.Variable, f.showsEntries = line.Name, true; at != nil {
		e.DeviceAddress = address(at.allocation)
		f.entries.Delete(at)
	}
	return e
}

// copy trusts a name only if the data is mapped: otherwise the runtime prints a neighbour's.
func (f *infoFollower) copy(kind schema.EventKind, line *schema.InfoLine) *event {
	at := f.find(line)
	region, name := f.inbound(), ""
	if kind == schema.FromDeviceEvent {
		region = f.outbound(at)
	}
	switch host, exists := f.existing[line.Target]; {
	case at != nil:
		name = at.name
	case exists && host == line.Host, line.Name == launchEnvironment:
		name = line.Name
	default:
		// It is a firstprivate array before a launch, or else omp_target_memcpy, which is in no region.
		if f.hidesAllocations = true; f.showsEntries && (kind == schema.FromDeviceEvent || len(f.waiting) == 0) {
			region = nil
		}
	}
	e := f.beginData(kind, line, region)
	e.Variable, f.showsCopies = name, true
	return e
}

func (f *infoFollower) launch(line *schema.InfoLine) *event {
	kernel, known := f.kernels[line.Name]
	if !known {
		name := kernelname.Parse(line.Name)
		kernel = knownKernel{schema.KernelID{Kernel: strings.Clone(line.Name), KernelKey: name.Key()}, ":" + strconv.Itoa(name.Line) + ":"}
		f.kernels[kernel.Kernel] = kernel
	}
	var region *event
	if len(f.waiting) > 0 {
		at := slices.IndexFunc(f.waiting, func(e *event) bool { return strings.Contains(e.Place, kernel.line) })
		if region = f.waiting[max(at, 0)]; at < 0 {
			region = f.inbound()
		}
		f.waiting = slices.Delete(f.waiting, max(at, 0), max(at, 0)+1)
	}
	e := f.begin(schema.LaunchEvent, line, region)
	if e.KernelID, e.Teams, f.showsLaunches = kernel.KernelID, table.Some(line.Teams), true; region != nil {
		e.Device, e.crowded = cmp.Or(e.Device, region.Device), region.crowded
	}
	return e
}

// abandon marks the kernel regions that never launched or never unmapped their data, unless callbacks say how they ended.
func (f *infoFollower) abandon() {
	if f.stream.showsAll() || f.current == nil {
		return
	}
	giveUp := func(e *event) {
		if !e.Unfinished {
			e.Unfinished = true
			f.stream.unfinished.add(e.Line, e.Kind)
		}
	}
	for _, e := range f.waiting {
		if f.showsLaunches {
			giveUp(e)
		}
	}
	f.entries.Scan(func(at *entry) bool {
		if at.region == f.current && f.current.Kind == schema.TargetEvent {
			giveUp(at.region)
		}
		return true
	})
}
