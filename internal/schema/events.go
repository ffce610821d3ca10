package schema

import "kernlens/internal/table"

// eventTables lists a log's summary before its details. During a run its events come first.
func eventTables() []table.Info {
	return []table.Info{EventLogs.Info, DataMovements.Info, Wastes.Info, WasteFindings.Info, DataSites.Info, Events.Info}
}

// EventKind says what an [Event] is.
type EventKind string

// The kinds of event. The first four are regions.
const (
	TargetEvent       EventKind = "target"
	EnterDataEvent    EventKind = "enter_data"
	ExitDataEvent     EventKind = "exit_data"
	UpdateEvent       EventKind = "update"
	LaunchEvent       EventKind = "launch"
	AllocEvent        EventKind = "alloc"
	DeleteEvent       EventKind = "delete"
	ToDeviceEvent     EventKind = "to_device"
	FromDeviceEvent   EventKind = "from_device"
	PeerCopyEvent     EventKind = "device_to_device"
	HostCopyEvent     EventKind = "host_to_host"
	MemsetEvent       EventKind = "memset"
	AssociateEvent    EventKind = "associate"
	DisassociateEvent EventKind = "disassociate"
)

// IsRegion reports whether the event is a whole construct, which holds others.
func (k EventKind) IsRegion() bool {
	return k == TargetEvent || k == EnterDataEvent || k == ExitDataEvent || k == UpdateEvent
}

// Site is the data and the construct that an operation belongs to.
type Site struct {
	Device      table.Null[int64]  `col:"device" doc:"The device; of a copy between devices, the receiver. Null if torn lines leave it open."`
	Variable    string             `col:"variable" doc:"The mapped expression, from LIBOMPTARGET_INFO lines of a build with -g."`
	HostAddress table.Null[uint64] `col:"host_address" doc:"Host address of the data; of a copy between devices, the sender's address."`
	Place       string             `col:"place" doc:"FILE:LINE:COLUMN of the construct, from LIBOMPTARGET_INFO lines of a build with -g."`
	Code        table.Null[uint64] `col:"code" doc:"Return address of the construct, or of the call outside any construct."`
}

// Event is a row of [Events].
type Event struct {
	Origin
	Process int64             `col:"process" doc:"Which of the runs that follow one another in the log, from 0."`
	Line    int64             `col:"line" doc:"The line on which it begins."`
	EndLine table.Null[int64] `col:"end_line" doc:"The line on which it ends, if it has one."`
	Kind    EventKind         `col:"kind" doc:"A region (target, enter_data, exit_data, update), launch, alloc, delete, to_device, from_device, device_to_device, host_to_host, memset, associate or disassociate."`
	Site
	Thread        table.Null[int64]  `col:"thread" doc:"The host thread's id; where only the runtime's slots tell threads apart, a number from 0."`
	RegionID      table.Null[uint64] `col:"region_id" doc:"Id of the region that it is or lies in."`
	OperationID   table.Null[uint64] `col:"operation_id" doc:"host_op_id. Older printers give a launch that of the operation before it."`
	DeviceAddress table.Null[uint64] `col:"device_address" doc:"Address on the device."`
	Bytes         table.Null[int64]  `col:"bytes" unit:"bytes" doc:"Size; of a delete, that of its allocation."`
	Hash          table.Null[uint64] `col:"hash" doc:"Hash of the bytes copied."`
	PeerDevice    table.Null[int64]  `col:"peer_device" doc:"The sender of a copy between devices."`
	KernelID
	Teams      table.Null[int64] `col:"teams" doc:"Teams launched or, failing that, asked for."`
	BeginNS    table.Null[int64] `col:"begin_ns" unit:"ns" doc:"When it began, on the log's own clock."`
	DurationNS table.Null[int64] `col:"duration_ns" unit:"ns" doc:"From its trace record, else between its callbacks, which on a GPU may cover only queueing."`
	Nowait     bool              `col:"nowait" doc:"Whether the log marks it nowait or async. LLVM's callbacks never do."`
	Unfinished bool              `col:"unfinished" doc:"Whether the log lacks its end."`
}

// Events is the timeline.
var Events = table.Declare[Event]("events", "One row per region, data operation or launch in an offload log, in the order in which they begin.")

// EventLog is a row of [EventLogs].
type EventLog struct {
	Origin
	Format           string            `col:"format" doc:"ompt-log, trace-records or info-log; several are joined by +."`
	BesideRecordings bool              `col:"beside_recordings" doc:"Whether it is a recording's own LIBOMPTARGET_INFO log, which the short report only counts."`
	Complete         bool              `col:"complete" doc:"False if the log is cut or damaged, so that its figures cover only a part of the run."`
	Processes        int64             `col:"processes" doc:"Runs that follow one another in it. Their figures are summed, and peaks are the highest."`
	Events           int64             `col:"events" doc:"Rows in events."`
	TargetRegions    table.Null[int64] `col:"target_regions" doc:"Kernel regions."`
	EnterDataRegions table.Null[int64] `col:"enter_data_regions" doc:"Enter-data regions, and starts of target data."`
	ExitDataRegions  table.Null[int64] `col:"exit_data_regions" doc:"Exit-data regions, and ends of target data."`
	UpdateRegions    table.Null[int64] `col:"update_regions" doc:"Update regions."`
	Unfinished       int64             `col:"unfinished" doc:"Events that never end."`
	HostDevice       table.Null[int64] `col:"host_device" doc:"The number by which the log calls the host."`
	Saving
	Undecided string `col:"undecided" doc:"Which patterns have no row in waste, and what would decide them."`
}

// Saving is what a change to the program could spare, each operation counted once.
type Saving struct {
	AvoidableCopies         int64             `col:"avoidable_copies" doc:"Copies shown to be avoidable. Equal bytes in different arrays are not."`
	AvoidableCopyBytes      int64             `col:"avoidable_copy_bytes" unit:"bytes" doc:"Their size."`
	AvoidableAllocations    int64             `col:"avoidable_allocations" doc:"Allocations shown to be avoidable."`
	AvoidableAllocatedBytes int64             `col:"avoidable_allocated_bytes" unit:"bytes" doc:"Their size."`
	AvoidableNS             table.Null[int64] `col:"avoidable_ns" unit:"ns" doc:"Time of those copies, allocations and their deletes that have one."`
}

// EventLogs sums up each offload log.
var EventLogs = table.Declare[EventLog]("event_logs", "One row per offload log.")

// Traffic counts operations. A figure is null if the log has no lines of its kind.
type Traffic struct {
	ToDeviceCount   table.Null[int64] `col:"to_device_count" doc:"Copies from the host."`
	ToDeviceBytes   table.Null[int64] `col:"to_device_bytes" unit:"bytes" doc:"Their size."`
	ToDeviceNS      table.Null[int64] `col:"to_device_ns" unit:"ns" doc:"Their time."`
	FromDeviceCount table.Null[int64] `col:"from_device_count" doc:"Copies to the host."`
	FromDeviceBytes table.Null[int64] `col:"from_device_bytes" unit:"bytes" doc:"Their size."`
	FromDeviceNS    table.Null[int64] `col:"from_device_ns" unit:"ns" doc:"Their time."`
	FromPeerCount   table.Null[int64] `col:"from_peer_count" doc:"Copies received from a device."`
	FromPeerBytes   table.Null[int64] `col:"from_peer_bytes" unit:"bytes" doc:"Their size."`
	FromPeerNS      table.Null[int64] `col:"from_peer_ns" unit:"ns" doc:"Their time."`
	Allocations     table.Null[int64] `col:"allocations" doc:"Allocations; in a LIBOMPTARGET_INFO log, map entries."`
	AllocatedBytes  table.Null[int64] `col:"allocated_bytes" unit:"bytes" doc:"Their size."`
	AllocNS         table.Null[int64] `col:"alloc_ns" unit:"ns" doc:"Their time."`
	Deletes         table.Null[int64] `col:"deletes" doc:"Deletes."`
	DeleteNS        table.Null[int64] `col:"delete_ns" unit:"ns" doc:"Their time."`
}

// DataMovement is a row of [DataMovements].
type DataMovement struct {
	Origin
	Device   table.Null[int64] `col:"device" doc:"The device; null for operations whose torn lines leave it open."`
	Launches table.Null[int64] `col:"launches" doc:"Kernel launches."`
	KernelNS table.Null[int64] `col:"kernel_ns" unit:"ns" doc:"Their time."`
	Traffic
	PeakBytes       table.Null[int64] `col:"peak_bytes" unit:"bytes" doc:"Most memory allocated at once; null if the log hides an allocation or a delete's size."`
	Operations      int64             `col:"operations" doc:"Launches and data operations."`
	TimedOperations int64             `col:"timed_operations" doc:"Those that have a duration. The times are sums over these alone."`
}

// DataMovements is the bill.
var DataMovements = table.Declare[DataMovement]("data_movement", "One row per offload log and device that it uses.")

// DataSite is a row of [DataSites].
type DataSite struct {
	Origin
	Site
	Traffic
}

// DataSites itemises the bill.
var DataSites = table.Declare[DataSite]("data_sites",
	"One row per offload log, device, variable and construct, by bytes copied. Data with no name goes by its host address.")

// WastePattern is a way of moving or allocating data to no purpose.
type WastePattern string

// The patterns.
const (
	DuplicateTransfer  WastePattern = "duplicate_transfer"
	RoundTrip          WastePattern = "round_trip"
	RepeatedAllocation WastePattern = "repeated_allocation"
	UnusedAllocation   WastePattern = "unused_allocation"
	UnusedTransfer     WastePattern = "unused_transfer"
)

// IsOfCopies reports whether the pattern counts copies, and not allocations.
func (p WastePattern) IsOfCopies() bool { return p != RepeatedAllocation && p != UnusedAllocation }

// WastePatterns lists the patterns in the order of their rows.
var WastePatterns = [...]WastePattern{DuplicateTransfer, RoundTrip, RepeatedAllocation, UnusedAllocation, UnusedTransfer}

// Waste is a row of [Wastes].
type Waste struct {
	Origin
	Pattern    WastePattern `col:"pattern" doc:"duplicate_transfer, round_trip, repeated_allocation, unused_allocation or unused_transfer."`
	Operations int64        `col:"operations" doc:"Operations that fit the pattern. Patterns overlap: event_logs has the total."`
	Bytes      int64        `col:"bytes" unit:"bytes" doc:"Their size."`
}

// Wastes counts the patterns.
var Wastes = table.Declare[Waste]("waste", "One row per offload log and pattern that the log can decide.")

// WasteFinding is a row of [WasteFindings].
type WasteFinding struct {
	Origin
	Pattern WastePattern `col:"pattern" doc:"The first pattern that showed these operations to be avoidable."`
	Site
	Line       int64             `col:"line" doc:"The log's line for the first of them."`
	Operations int64             `col:"operations" doc:"Avoidable copies or allocations. None is in two rows."`
	Bytes      int64             `col:"bytes" unit:"bytes" doc:"Their size."`
	DurationNS table.Null[int64] `col:"duration_ns" unit:"ns" doc:"Their time, with that of their deletes."`
	Cure       string            `col:"cure" doc:"The usual cure."`
}

// WasteFindings says what to change.
var WasteFindings = table.Declare[WasteFinding]("waste_findings",
	"One row per offload log, pattern, device, variable and construct with something to save: copies first, by bytes.")
