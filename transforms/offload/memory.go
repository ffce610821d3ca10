package offload

import (
	"cmp"
	"maps"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// allocation is live device memory.
type allocation struct {
	operation
	host, code uint64
	variable   string
	// kernels is the device's count when it was made; used is set if a kernel was under way then.
	kernels int64
	used    bool
	// scope is the id of the kernel region that made it, and will free it, or else 0.
	scope uint64
	// next is an allocation that began at the same address before this one's delete did.
	next *allocation
}

// unplaced holds allocations whose device address the log has not shown, and the deletes that must be theirs.
type unplaced struct {
	allocations map[*allocation]bool
	// sizes counts them by size.
	sizes   map[int64]int
	deletes []deletion
}

// deletion is what matters of a delete.
type deletion struct {
	line, kernels int64
	ns            table.Null[int64]
}

// memory follows the allocations of one device.
type memory struct {
	placed map[uint64]*allocation
	scopes map[uint64]*unplaced
	byHost map[uint64]*allocation
	groups map[allocationGroup]*groupHistory
	// live includes the allocations that unsized deletes, of which there are so many, have freed.
	live, unsized int64
}

func scopeOf(e *event) uint64 {
	if e.inKernel {
		return e.RegionID.V
	}
	return 0
}

func (d *device) allocate(e *event, at *site) {
	if d.placed == nil {
		d.placed, d.scopes, d.byHost = map[uint64]*allocation{}, map[uint64]*unplaced{}, map[uint64]*allocation{}
	}
	a := &allocation{
		operation: operationOf(e, at), host: e.HostAddress.V, code: e.Code.V, variable: at.Variable,
		kernels: d.kernels, used: d.inKernel(e), scope: scopeOf(e),
	}
	if d.live += a.bytes; d.unsized == 0 {
		d.peak = max(d.peak, d.live)
	}
	if d.peakBound = max(d.peakBound, d.live); e.DeviceAddress.Valid {
		d.place(a, e.DeviceAddress.V, e.source)
		return
	}
	u := d.scopes[a.scope]
	if u == nil {
		u = &unplaced{allocations: map[*allocation]bool{}, sizes: map[int64]int{}}
		d.scopes[a.scope] = u
	}
	u.allocations[a] = true
	if u.sizes[a.bytes]++; a.host != 0 {
		d.byHost[a.host] = a
	}
}

func (d *device) place(a *allocation, address uint64, from source) {
	switch earlier := d.placed[address]; {
	case earlier == nil:
		d.placed[address] = a
	// Another thread's delete is under way.
	case from != fromInfo && earlier.next == nil:
		earlier.next = a
	// It was left over from an earlier run.
	default:
		d.placed[address], d.live = a, d.live-earlier.bytes
	}
}

// locate learns an allocation's device address from a copy, as a plain callback never shows it.
func (d *device) locate(e *event) {
	if len(d.byHost) == 0 || e.Kind == schema.PeerCopyEvent {
		return
	}
	host := e.HostAddress.V
	a := d.byHost[host]
	// A copy of a section is searched for only among a few.
	if a == nil && len(d.byHost) <= 64 {
		for _, candidate := range d.byHost {
			if host-candidate.host < uint64(candidate.bytes) && (a == nil || candidate.line > a.line) {
				a = candidate
			}
		}
	}
	if a != nil {
		d.unlist(a)
		d.place(a, e.DeviceAddress.V-(host-a.host), e.source)
	}
}

func (d *device) unlist(a *allocation) {
	u := d.scopes[a.scope]
	if delete(u.allocations, a); d.byHost[a.host] == a {
		delete(d.byHost, a.host)
	}
	if u.sizes[a.bytes]--; u.sizes[a.bytes] == 0 {
		delete(u.sizes, a.bytes)
	}
	if len(u.allocations)+len(u.deletes) == 0 {
		delete(d.scopes, a.scope)
	}
}

// free gives a delete the size and name of its allocation, and returns its site.
func (b *bill) free(d *device, e *event) *site {
	end := deletion{line: e.Line, kernels: d.kernels, ns: e.DurationNS}
	a := d.placed[e.DeviceAddress.V]
	switch {
	case a == nil:
		b.freeUnplaced(d, e, end)
		return b.siteOf(e)
	case a.next != nil:
		d.placed[e.DeviceAddress.V] = a.next
	default:
		delete(d.placed, e.DeviceAddress.V)
	}
	b.release(d, a, end)
	a.describe(e)
	if e.Code == a.site.Code && e.Place == a.site.Place {
		return a.site
	}
	return b.siteOf(e)
}

func (a *allocation) describe(e *event) {
	e.Bytes, e.HostAddress, e.Variable = table.Some(a.bytes), address(a.host), cmp.Or(a.variable, e.Variable)
}

// freeUnplaced works by elimination: when there are as many such deletes as allocations, they have freed them all.
func (b *bill) freeUnplaced(d *device, e *event, end deletion) {
	u := d.scopes[scopeOf(e)]
	if u == nil || len(u.deletes) >= len(u.allocations) {
		b.strayDeletes = true
		return
	}
	for size := range u.sizes {
		e.Bytes = table.If(len(u.sizes) == 1, size)
		break
	}
	if u.deletes, d.unsized = append(u.deletes, end), d.unsized+1; len(u.deletes) < len(u.allocations) {
		return
	}
	freed := slices.SortedFunc(maps.Keys(u.allocations), func(a, b *allocation) int { return cmp.Compare(a.line, b.line) })
	if len(freed) == 1 {
		freed[0].describe(e)
	}
	// Which delete freed which does not matter, unless a kernel came between them and some were still unused.
	first, deletes := u.deletes[0], u.deletes
	u.deletes, d.unsized = nil, d.unsized-int64(len(freed))
	for i, a := range freed {
		if first.kernels != end.kernels && !a.used && a.kernels >= first.kernels {
			b.unknownDeletes, a.used = true, true
		}
		d.unlist(a)
		b.release(d, a, deletes[i])
	}
}

func (b *bill) release(d *device, a *allocation, end deletion) {
	d.live -= a.bytes
	b.judgeUse(a, end)
	b.judgeRepeat(d, a, end)
}

// endMemory judges the allocations that were never freed.
func (b *bill) endMemory(d *device, whole bool) {
	if b.unknownDeletes = b.unknownDeletes || d.unsized > 0; !whole || d.unsized > 0 {
		return
	}
	end := deletion{kernels: d.kernels}
	for _, a := range d.placed {
		b.judgeUse(a, end)
	}
	for _, u := range d.scopes {
		for a := range u.allocations {
			b.judgeUse(a, end)
		}
	}
}
