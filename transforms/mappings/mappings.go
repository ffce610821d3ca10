// Package mappings follows a LIBOMPTARGET_INFO log to learn which variables
// were on the device at each saved launch.
package mappings

import (
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Entry is a mapped variable.
type Entry struct {
	// Expression is as the map clause wrote it, or empty.
	Expression string
	Address    uint64
	Bytes      int64
	// Skipped is how far into the variable an array section starts.
	Skipped int64
	// Uses are the expressions by which the kernel's own region reached the entry's start.
	Uses []string
}

// Origin returns the address that element 0 would have, which is what a kernel is passed.
func (e Entry) Origin() uint64 { return e.Address - uint64(e.Skipped) }

type lifetime struct {
	Entry
	device           table.Null[int64]
	created, removed int64 // lines; removed is 0 while it lives
}

func (l *lifetime) covers(line int64) bool {
	return l.created < line && (l.removed == 0 || line < l.removed)
}

type use struct {
	address    uint64
	expression string
}

// moment is one launch.
type moment struct {
	line   int64
	uses   []use
	device int64
}

// site gathers the launches of one kernel on one device at one size.
type site struct {
	device         table.Null[int64]
	teams, threads int64
	recording      int
	count          int64
	first, last    moment
}

// Log is what one process of a log says about the kernels that were recorded. It keeps only
// the entries that some first or last launch saw, however long the log is.
type Log struct {
	File string
	// Rank is the label of its lines, if they have one.
	Rank       table.Null[int64]
	sites      map[string][]*site
	arenas     []uint64
	unrecorded schema.InfoLine

	lifetimes       []*lifetime
	live            map[uint64]*lifetime
	pruneAt         int
	firstAllocation map[int64]uint64 // by device

	recording           int // counts the runs that were appended to the file
	launched, replaying bool
	openKernels         int
	uses                []use
	usesMixed           bool // another thread's region overlaps this one
}

func newLog(file string, rank table.Null[int64], kernels []string) *Log {
	l := &Log{File: file, Rank: rank, sites: map[string][]*site{}, live: map[uint64]*lifetime{}, firstAllocation: map[int64]uint64{}}
	for _, k := range kernels {
		l.sites[k] = nil
	}
	return l
}

func (l *Log) add(line schema.InfoLine) {
	switch line.Kind {
	case schema.RecordingStarts:
		l.startRecording(line)
	case schema.ReplayStarts:
		l.replaying = true
	case schema.KernelRegion:
		l.usesMixed, l.uses = l.openKernels > 0, nil
		l.openKernels++
	case schema.EnterDataRegion, schema.ExitDataRegion, schema.UpdateRegion:
		l.usesMixed = true
	case schema.EntryCreated:
		l.create(line)
	case schema.EntryFound:
		l.noteUse(line)
	case schema.EntryRemoved:
		l.remove(line.Target, line.Line)
	case schema.KernelLaunched:
		l.launch(line)
	case schema.CopyToDevice, schema.CopyFromDevice:
	}
}

func (l *Log) startRecording(line schema.InfoLine) {
	l.arenas = append(l.arenas, line.Allocation)
	for address, entry := range l.live {
		if entry.device == line.Device {
			l.remove(address, line.Line)
		}
	}
	if l.launched {
		l.recording++
	}
	l.launched, l.replaying, l.openKernels = false, false, 0
}

func (l *Log) create(line schema.InfoLine) {
	l.remove(line.Target, line.Line)
	// The copy lets go of the batch that the name came in.
	entry := Entry{Expression: strings.Clone(line.Name), Address: line.Target, Bytes: line.Bytes, Skipped: int64(line.Host - line.HostBase)}
	l.live[line.Target] = &lifetime{Entry: entry, device: line.Device, created: line.Line}
	l.lifetimes = append(l.lifetimes, l.live[line.Target])
	if _, seen := l.firstAllocation[line.Device.V]; !seen {
		l.firstAllocation[line.Device.V] = line.Allocation
	}
	l.noteUse(line)
	if len(l.lifetimes) > l.pruneAt {
		l.prune()
	}
}

func (l *Log) remove(address uint64, line int64) {
	if entry, ok := l.live[address]; ok {
		entry.removed = line
		delete(l.live, address)
	}
}

func (l *Log) noteUse(line schema.InfoLine) {
	if l.openKernels > 0 && !l.usesMixed && line.Name != "" {
		l.uses = append(l.uses, use{line.Target, strings.Clone(line.Name)})
	}
}

func (l *Log) launch(line schema.InfoLine) {
	now := moment{line: line.Line, device: line.Device.V}
	if !l.usesMixed {
		now.uses = l.uses
	}
	l.uses, l.launched, l.openKernels = nil, true, max(l.openKernels-1, 0)
	sites, wanted := l.sites[line.Name]
	if !wanted && l.unrecorded.Name == "" {
		l.unrecorded = line
	}
	if !wanted || l.replaying {
		return
	}
	// A later run overwrites the files of the kernels that it launches.
	sites = slices.DeleteFunc(sites, func(s *site) bool { return s.recording != l.recording })
	at := slices.IndexFunc(sites, func(s *site) bool {
		return s.device == line.Device && s.teams == line.Teams && s.threads == line.Threads
	})
	if at < 0 {
		at = len(sites)
		sites = append(sites, &site{device: line.Device, teams: line.Teams, threads: line.Threads, recording: l.recording, first: now})
		l.sites[strings.Clone(line.Name)] = sites
	}
	sites[at].count++
	sites[at].last = now
}

// FirstUnrecorded returns the first launch, if any, of a kernel that was not asked for.
func (l *Log) FirstUnrecorded() (kernel string, line int64) {
	return l.unrecorded.Name, l.unrecorded.Line
}

func (l *Log) prune() {
	var saved []int64
	for _, sites := range l.sites {
		for _, s := range sites {
			saved = append(saved, s.first.line, s.last.line)
		}
	}
	slices.Sort(saved)
	l.lifetimes = slices.DeleteFunc(l.lifetimes, func(entry *lifetime) bool {
		next, _ := slices.BinarySearch(saved, entry.created)
		return entry.removed != 0 && (next == len(saved) || !entry.covers(saved[next]))
	})
	l.pruneAt = 2*len(l.lifetimes) + len(l.sites) + 1024
}
