package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/pipeline"
)

// step is a region or an operation of a made-up program.
type step struct {
	kind                   schema.EventKind
	region                 *step
	id, thread, device     int
	host, target, size     int
	payload                int
	begin, end, deleteLine int // positions in the run
	alloc                  *step
}

// moment is the begin or the end of a step.
type moment struct {
	*step
	ends bool
}

// madeThread makes one thread's steps, on arrays of its own.
type madeThread struct {
	random  *rand.Rand
	number  int
	moments []moment
	region  *step
	live    map[[2]int]*step // by device and array
}

func (m *madeThread) do(s step) *step {
	s.thread, s.region, s.id = m.number, m.region, 1+m.number*10000+len(m.moments)
	m.moments = append(m.moments, moment{&s, false})
	if !s.kind.IsRegion() {
		m.moments = append(m.moments, moment{&s, true})
	}
	return &s
}

func (m *madeThread) copy(kind schema.EventKind, a *step) {
	// A payload has one size.
	m.do(step{kind: kind, device: a.device, host: a.host, target: a.target, size: a.size, payload: a.size + m.random.IntN(3)})
}

func (m *madeThread) construct() {
	kind := []schema.EventKind{schema.TargetEvent, schema.EnterDataEvent, schema.ExitDataEvent, schema.UpdateEvent}[m.random.IntN(4)]
	device := m.random.IntN(2)
	m.region = nil
	m.region = m.do(step{kind: kind, device: device})
	var leaving [][2]int
	for _, array := range m.random.Perm(3)[:m.random.IntN(4)] {
		key := [2]int{device, array}
		switch a := m.live[key]; {
		case a == nil && (kind == schema.TargetEvent || kind == schema.EnterDataEvent):
			host := 0x10000*(1+m.number) + 0x1000*array
			m.live[key] = m.do(step{kind: schema.AllocEvent, device: device, host: host, target: host << 8, size: 8 << m.random.IntN(2), deleteLine: math.MaxInt})
			if m.random.IntN(3) > 0 {
				m.copy(schema.ToDeviceEvent, m.live[key])
			}
			if kind == schema.TargetEvent {
				leaving = append(leaving, key)
			}
		case a != nil && kind == schema.ExitDataEvent:
			leaving = append(leaving, key)
		case a != nil && kind == schema.UpdateEvent:
			m.copy([]schema.EventKind{schema.ToDeviceEvent, schema.FromDeviceEvent}[m.random.IntN(2)], a)
		}
	}
	if kind == schema.TargetEvent {
		m.do(step{kind: schema.LaunchEvent, device: device})
	}
	for _, key := range leaving {
		a := m.live[key]
		if delete(m.live, key); m.random.IntN(2) > 0 {
			m.copy(schema.FromDeviceEvent, a)
		}
		m.do(step{kind: schema.DeleteEvent, device: device, host: a.host, target: a.target, size: a.size, alloc: a})
	}
	m.moments = append(m.moments, moment{m.region, true})
}

// madeRun interleaves the threads of a random program.
func madeRun(random *rand.Rand, threads int) (run []moment) {
	var queues [][]moment
	for number := range threads {
		m := madeThread{random: random, number: number, live: map[[2]int]*step{}}
		for range 2 + random.IntN(16) {
			m.construct()
		}
		queues = append(queues, m.moments)
	}
	for len(queues) > 0 {
		i := random.IntN(len(queues))
		m := queues[i][0]
		if m.end = len(run); !m.ends {
			m.begin = len(run)
		}
		if m.alloc != nil {
			m.alloc.deleteLine = m.begin
		}
		if run, queues[i] = append(run, m), queues[i][1:]; len(queues[i]) == 0 {
			queues = slices.Delete(queues, i, i+1)
		}
	}
	return run
}

var stepNumbers = map[schema.EventKind]int{
	schema.TargetEvent: 1, schema.EnterDataEvent: 2, schema.ExitDataEvent: 3, schema.UpdateEvent: 4,
	schema.AllocEvent: 1, schema.ToDeviceEvent: 2, schema.FromDeviceEvent: 3, schema.DeleteEvent: 4,
}

func (m moment) endpoint() int {
	if m.ends {
		return 2
	}
	return 1
}

func (m moment) operands() string {
	const host, form = 4, "optype=%d src=%#x src_device_num=%d dest=%#x dest_device_num=%d bytes=%d"
	switch number := stepNumbers[m.kind]; {
	case m.kind == schema.DeleteEvent:
		return fmt.Sprintf(form, number, m.target, m.device, 0, -1, 0)
	case m.kind == schema.FromDeviceEvent:
		return fmt.Sprintf(form, number, m.target, m.device, m.host, host, m.size)
	case m.kind == schema.AllocEvent && !m.ends:
		return fmt.Sprintf(form, number, m.host, host, 0, m.device, m.size)
	default:
		return fmt.Sprintf(form, number, m.host, host, m.target, m.device, m.size)
	}
}

func (m moment) asEMI() string {
	if m.kind.IsRegion() {
		return fmt.Sprintf("Callback Target EMI: kind=%d endpoint=%d device_num=%d target_data=0x%x1 (%#x) code=0x1\n",
			stepNumbers[m.kind], m.endpoint(), m.device, m.thread, m.id)
	}
	ids := fmt.Sprintf("endpoint=%d target_data=0x%x1 (%#x) host_op_id=0x2 (%#x)", m.endpoint(), m.thread, m.region.id, m.id)
	switch {
	case m.kind == schema.LaunchEvent:
		return fmt.Sprintf("  Callback Submit EMI: req_num_teams=1 %s\n", ids)
	case m.ends && m.payload != 0:
		return fmt.Sprintf("  Callback DataOp EMI: %s %s code=0x1 hash=%016x\n", ids, m.operands(), m.payload)
	}
	return fmt.Sprintf("  Callback DataOp EMI: %s %s code=0x1\n", ids, m.operands())
}

func (s *step) plainID() int {
	if s.kind == schema.EnterDataEvent {
		return 0
	}
	return s.id
}

func (m moment) asPlain() string {
	switch {
	case m.kind.IsRegion():
		return fmt.Sprintf("Callback Target: target_id=%d kind=%d endpoint=%d device_num=%d code=0x1\n", m.plainID(), stepNumbers[m.kind], m.endpoint(), m.device)
	case m.ends:
		return ""
	case m.kind == schema.LaunchEvent:
		return fmt.Sprintf("  Callback Submit: target_id=%d host_op_id=%d req_num_teams=1\n", m.region.id, m.id)
	}
	return fmt.Sprintf("  Callback DataOp: target_id=%d host_op_id=%d %s code=0x1\n", m.region.plainID(), m.id, m.operands())
}

func (m moment) asInfo() string {
	if m.ends {
		return ""
	}
	mapping := fmt.Sprintf("HstPtrBegin=%#x, TgtPtrBegin=%#x, Size=%d,", m.host, m.target, m.size)
	copied := fmt.Sprintf("HstPtr=%#x, TgtPtr=%#x, Size=%d, Name=unknown", m.host, m.target, m.size)
	return fmt.Sprintf("omptarget device %d info: %s\n", m.device, map[schema.EventKind]string{
		schema.TargetEvent:     "Entering OpenMP kernel at a.c:1:1 with 1 arguments:",
		schema.EnterDataEvent:  "Entering OpenMP data region with being_mapper at a.c:2:1 with 1 arguments:",
		schema.ExitDataEvent:   "Exiting OpenMP data region with end_mapper at a.c:3:1 with 1 arguments:",
		schema.UpdateEvent:     "Updating data within the OpenMP data region with update_mapper at a.c:4:1 with 1 arguments:",
		schema.LaunchEvent:     "Launching kernel __omp_offloading_1_2_main_l1 with [1,1,1] blocks and [1,1,1] threads in Generic mode",
		schema.AllocEvent:      "Creating new map entry with " + mapping + " DynRefCount=1, HoldRefCount=0, Name=unknown",
		schema.DeleteEvent:     "Removing map entry with " + mapping + " Name=unknown",
		schema.ToDeviceEvent:   "Copying data from host to device, " + copied,
		schema.FromDeviceEvent: "Copying data from device to host, " + copied,
	}[m.kind])
}

// route returns a copy's sender and receiver; the host is -1.
func (s *step) route() (from, to int) {
	if s.kind == schema.ToDeviceEvent {
		return -1, s.device
	}
	return s.device, -1
}

// definitions spells each pattern out as a search of all the steps.
func definitions(steps []*step) map[schema.WastePattern]func(*step) bool {
	exists := func(match func(*step) bool) bool { return slices.ContainsFunc(steps, match) }
	kernelBetween := func(device, from, to int) bool {
		return exists(func(k *step) bool {
			return k.kind == schema.TargetEvent && k.device == device && k.begin < to && k.end > from
		})
	}
	sameBytesArrive := func(s *step, at int, later bool) bool {
		return s.payload != 0 && exists(func(o *step) bool {
			_, to := o.route()
			return o != s && o.payload == s.payload && to == at && o.begin > s.begin == later
		})
	}
	alike := func(s, o *step) bool { return o.kind == s.kind && o.device == s.device && o.host == s.host }
	return map[schema.WastePattern]func(*step) bool{
		schema.DuplicateTransfer: func(s *step) bool { _, to := s.route(); return sameBytesArrive(s, to, false) },
		schema.RoundTrip:         func(s *step) bool { from, _ := s.route(); return sameBytesArrive(s, from, true) },
		schema.RepeatedAllocation: func(s *step) bool {
			return s.kind == schema.AllocEvent && s.deleteLine != math.MaxInt &&
				exists(func(o *step) bool { return alike(s, o) && o.size == s.size && o.deleteLine < s.deleteLine })
		},
		schema.UnusedAllocation: func(s *step) bool {
			return s.kind == schema.AllocEvent && !kernelBetween(s.device, s.begin, s.deleteLine)
		},
		schema.UnusedTransfer: func(s *step) bool {
			return s.kind == schema.ToDeviceEvent && (!kernelBetween(s.device, s.begin, math.MaxInt) ||
				exists(func(o *step) bool {
					return alike(s, o) && o.begin > s.begin && !kernelBetween(s.device, s.begin, o.begin)
				}))
		},
	}
}

func checkAgainstDefinitions(t *testing.T, o *outcome, run []moment, mustDecide int) {
	t.Helper()
	var steps []*step
	var live, peak [2]int64
	for _, m := range run {
		if m.ends {
			continue
		}
		steps = append(steps, m.step)
		live[m.device] += map[schema.EventKind]int64{schema.AllocEvent: 1, schema.DeleteEvent: -1}[m.kind] * int64(m.size)
		peak[m.device] = max(peak[m.device], live[m.device])
	}
	equal(t, "diagnostics", rows(o, schema.Diagnostics), nil)
	equal(t, "events", len(rows(o, schema.Events)), len(steps))
	for _, d := range rows(o, schema.DataMovements) {
		if d.PeakBytes.Valid || mustDecide == len(schema.WastePatterns) {
			equal(t, "peak", d.PeakBytes, some(peak[d.Device.V]))
		}
	}
	if decided := len(rows(o, schema.Wastes)); decided < mustDecide {
		t.Errorf("only %d patterns are decided", decided)
	}
	fits := definitions(steps)
	for _, got := range rows(o, schema.Wastes) {
		want := schema.Waste{Origin: got.Origin, Pattern: got.Pattern}
		for _, s := range steps {
			if fits[got.Pattern](s) {
				want.Operations, want.Bytes = want.Operations+1, want.Bytes+int64(s.size)
			}
		}
		equal(t, "waste", got, want)
	}
}

func TestWasteAgreesWithItsDefinitions(t *testing.T) {
	for _, form := range []struct {
		name                string
		line                func(moment) string
		threads, mustDecide int
	}{
		{"EMI", moment.asEMI, 1, 5},
		{"EMI of threads", moment.asEMI, 3, 5},
		{"plain", moment.asPlain, 1, 1},
		{"plain of threads", moment.asPlain, 2, 1},
		{"INFO", moment.asInfo, 1, 0},
		{"INFO and EMI", func(m moment) string { return m.asInfo() + m.asEMI() }, 1, 5},
	} {
		t.Run(form.name, func(t *testing.T) {
			for seed := range uint64(40) {
				run := madeRun(rand.New(rand.NewPCG(seed, 0)), form.threads)
				var text strings.Builder
				for _, m := range run {
					text.WriteString(form.line(m))
				}
				if checkAgainstDefinitions(t, analyze(t, pipeline.Options{}, eventLog(t, text.String())), run, form.mustDecide); t.Failed() {
					t.Fatalf("seed %d:\n%s", seed, &text)
				}
			}
		})
	}
}

func TestEqualBytesOfDifferentArraysAreNotAvoidable(t *testing.T) {
	m := madeThread{}
	m.region = m.do(step{kind: schema.TargetEvent})
	for _, host := range []int{0x1000, 0x2000} {
		m.do(step{kind: schema.AllocEvent, host: host, target: host << 8, size: 8})
		m.do(step{kind: schema.ToDeviceEvent, host: host, target: host << 8, size: 8, payload: 1})
	}
	m.do(step{kind: schema.LaunchEvent})
	var text strings.Builder
	for _, at := range append(m.moments, moment{m.region, true}) {
		text.WriteString(at.asEMI())
	}
	o := analyze(t, pipeline.Options{}, eventLog(t, text.String())).says("1 duplicate_transfer (8 B)", "None of these is shown to be avoidable")
	equal(t, "findings", rows(o, schema.WasteFindings), nil)
}

// With one target data region around its loop, loop_transfers.c needs 4 of its 30 copies and 3 of its 18 allocations.
func TestSavingCountsEachOperationOnce(t *testing.T) {
	const u, coef, table = 16384, 2048, 1200
	log := rows(analyze(t, pipeline.Options{}, eventSamples+"/loop_transfers/timed.log"), schema.EventLogs)[0]
	equal(t, "saving", log.Saving, schema.Saving{
		AvoidableCopies: 26, AvoidableCopyBytes: 10*u + 5*coef + 11*table,
		AvoidableAllocations: 15, AvoidableAllocatedBytes: 5 * (u + coef + table), AvoidableNS: log.AvoidableNS,
	})
}
