package offload

import (
	"cmp"
	"math/bits"

	"kernlens/internal/schema"
)

// twins is what an event needs in order to meet the events that other kinds of line make of the same operation.
type twins struct {
	// joined holds the sources whose twin has been looked for.
	joined sourceSet
	// absorbed is set if a twin stands for it.
	absorbed bool
	// crowded is set if it overlapped another construct, so that order does not show its twin.
	crowded bool
	// ordinal counts the regions of a kind, or the launches, of its source.
	ordinal  int64
	restarts int64
}

// joinKey is what twins have in common. Events of the source "of" wait under it for those of "with".
type joinKey struct {
	of, with source
	kind     schema.EventKind
	a, b     uint64
	n        int64
}

// keyWith goes by ids where both sources have them, and otherwise by addresses or order.
func (e *event) keyWith(other source) joinKey {
	key := joinKey{of: e.source, with: other, kind: e.Kind}
	switch byOrder := e.Kind.IsRegion() || e.Kind == schema.LaunchEvent; {
	case e.source != fromInfo && other != fromInfo:
		if key.a, key.n = e.RegionID.V, e.restarts; !byOrder {
			key.a, key.b = 0, e.OperationID.V
		}
	case byOrder:
		key.n = e.ordinal
	case e.Kind == schema.AllocEvent:
		key.a = e.HostAddress.V
	case e.Kind == schema.DeleteEvent:
		key.a = e.DeviceAddress.V
	default:
		key.a, key.b, key.n = e.HostAddress.V, e.DeviceAddress.V, e.Bytes.V
	}
	return key
}

// joiner counts an operation once, however many kinds of line describe it.
type joiner struct {
	stream  *stream
	waiting map[joinKey][]*event
	// counts holds the events of each source; extra, those with no twin that were kept.
	counts, extra [sources][len(kindOrder)]int64
	// What INFO lines said of the construct at each return address.
	places  map[uint64]string
	kernels map[uint64]schema.KernelID
	surplus tally
	// Whether an INFO line's addresses have met a twin's, and whether some have failed to.
	addressMet, addressMissed bool
}

// unrelated reports whether the INFO lines are of another run than the callbacks.
func (j *joiner) unrelated() bool { return j.addressMissed && !j.addressMet }

// kindOrder has the commonest kinds first.
var kindOrder = [...]schema.EventKind{
	schema.ToDeviceEvent, schema.AllocEvent, schema.DeleteEvent, schema.FromDeviceEvent, schema.LaunchEvent,
	schema.TargetEvent, schema.EnterDataEvent, schema.ExitDataEvent, schema.UpdateEvent, "",
}

func kindIndex(kind schema.EventKind) int {
	for i, k := range kindOrder {
		if k == kind {
			return i
		}
	}
	return len(kindOrder) - 1
}

// lead returns the source that has the say.
func (j *joiner) lead() source { return source(bits.TrailingZeros8(uint8(j.stream.seen))) }

// meet prepares the events in the queue for a further source.
func (j *joiner) meet(newcomer source) {
	if j.lead() == newcomer && bits.OnesCount8(uint8(j.stream.seen)) == 1 {
		return
	}
	l := j.stream.log
	if l.mixed = true; j.waiting == nil {
		j.waiting, j.places, j.kernels = map[joinKey][]*event{}, map[uint64]string{}, map[uint64]schema.KernelID{}
	}
	for _, e := range l.queue[l.head:] {
		if e.stream == j.stream && !e.restart {
			j.wait(e, newcomer)
		}
	}
}

func (j *joiner) wait(e *event, other source) {
	key := e.keyWith(other)
	j.waiting[key] = append(j.waiting[key], e)
}

func (j *joiner) enter(e *event) {
	count := &j.counts[e.source][kindIndex(e.Kind)]
	e.ordinal, e.restarts = *count, j.stream.restarts
	if *count++; j.waiting == nil {
		return
	}
	for other := range sources {
		if other != e.source && j.stream.seen.has(other) {
			j.wait(e, other)
		}
	}
}

func (j *joiner) pop(key joinKey) *event {
	events := j.waiting[key]
	switch len(events) {
	case 0:
		return nil
	case 1:
		delete(j.waiting, key)
	default:
		j.waiting[key] = events[1:]
	}
	return events[0]
}

// settle joins an event that leaves the queue to its twins, and reports whether it stands for them.
func (j *joiner) settle(e *event) bool {
	if e.source == fromInfo {
		j.stream.info.settleDevice(e)
	}
	if j.waiting == nil {
		return true
	}
	for other := range sources {
		if other == e.source || !j.stream.seen.has(other) || e.joined.has(other) {
			continue
		}
		key := e.keyWith(other)
		j.pop(key)
		if key.of, key.with = other, e.source; e.absorbed {
			continue
		}
		if twin := j.pop(key); twin != nil {
			twin.joined.add(e.source)
			j.addressMet = j.addressMet || e.DeviceAddress.Valid && max(e.source, other) == fromInfo
			if twin.source < e.source {
				twin.absorb(e)
			} else {
				e.absorb(twin)
			}
		}
	}
	if e.absorbed || e.source != j.lead() && !j.isExtra(e) {
		return false
	}
	if e.source != fromInfo && e.Code.Valid {
		j.shareNames(e)
	}
	return true
}

// isExtra keeps an event with no twin only if its source has more of the kind than the lead, so that none counts twice.
func (j *joiner) isExtra(e *event) bool {
	kind := kindIndex(e.Kind)
	if extra := &j.extra[e.source][kind]; *extra < j.counts[e.source][kind]-j.counts[j.lead()][kind] {
		*extra++
		return true
	}
	j.surplus.add(e.Line, e.Kind)
	j.addressMissed = j.addressMissed || e.source == fromInfo && e.DeviceAddress.Valid
	return false
}

func (e *event) absorb(twin *event) {
	twin.absorbed = true
	e.Device, e.Nowait = cmp.Or(e.Device, twin.Device), e.Nowait || twin.Nowait
	if twin.source == fromRecords {
		e.BeginNS, e.DurationNS = cmp.Or(e.BeginNS, twin.BeginNS), cmp.Or(twin.DurationNS, e.DurationNS)
		e.Teams, e.DeviceAddress = cmp.Or(twin.Teams, e.Teams), cmp.Or(e.DeviceAddress, twin.DeviceAddress)
		return
	}
	// A delete takes its name from its allocation: the address may since have been another variable's.
	if e.Kind != schema.DeleteEvent {
		e.Variable = twin.Variable
	}
	if e.Kind == schema.AllocEvent && !e.EndLine.Valid && e.source == fromCallbacks {
		e.DeviceAddress = twin.DeviceAddress
	}
	if !e.crowded && !twin.crowded {
		e.Place, e.KernelID, e.Teams = twin.Place, twin.KernelID, cmp.Or(twin.Teams, e.Teams)
	}
}

// shareNames passes a construct's place on to its operations, and to its regions that threads left in doubt.
func (j *joiner) shareNames(e *event) {
	if e.Kind.IsRegion() && e.Place != "" {
		j.places[e.Code.V] = e.Place
	}
	if e.Place = j.places[e.Code.V]; e.Kind != schema.LaunchEvent {
		return
	}
	if e.Kernel != "" {
		j.kernels[e.Code.V] = e.KernelID
	}
	e.KernelID = j.kernels[e.Code.V]
}
