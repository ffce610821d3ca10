package schema

import (
	"slices"
	"time"

	"kernlens/internal/table"
)

// Role is the part that a file plays in a recording. It is also the file's format in [Inputs].
type Role string

// The roles.
const (
	DescriptorFile Role = "record-descriptor"
	InputFile      Role = "record-input"
	RecordFile     Role = "record-output"
	ReplayFile     Role = "replay-output"
	GlobalsFile    Role = "record-globals"
	ImageFile      Role = "device-image"
)

// IsSnapshot reports whether the file is device memory.
func (r Role) IsSnapshot() bool { return r == InputFile || r == RecordFile || r == ReplayFile }

// DescriptorSuffix follows the stem in the name of a descriptor.
const DescriptorSuffix = ".json"

// FileSet is a row of [FileSets]. Each name is empty where the file is absent.
type FileSet struct {
	Stem       string `col:"stem" doc:"What the files' names share."`
	Layout     Layout `col:"layout" doc:"The layout that the names follow."`
	Descriptor string `col:"descriptor" doc:"File name."`
	Input      string `col:"input" doc:"File name."`
	Record     string `col:"record" doc:"File name."`
	Replay     string `col:"replay" doc:"File name."`
	Globals    string `col:"globals" doc:"File name."`
	Image      string `col:"image" doc:"File name."`
}

// Roles lists the roles of a [FileSet].
var Roles = [...]Role{DescriptorFile, InputFile, RecordFile, ReplayFile, GlobalsFile, ImageFile}

// File returns the field for a role.
func (s *FileSet) File(role Role) *string {
	fields := [len(Roles)]*string{&s.Descriptor, &s.Input, &s.Record, &s.Replay, &s.Globals, &s.Image}
	return fields[slices.Index(Roles[:], role)]
}

// FileSets groups a folder's recording files.
var FileSets = table.Declare[FileSet]("file_sets", "One row per stem of recording files.")

// Descriptor is a row of [Descriptors].
type Descriptor struct {
	Stem          string             `col:"stem" doc:"Its file set."`
	Kernel        string             `col:"kernel" doc:"The kernel's symbol."`
	Layout        Layout             `col:"layout" doc:"The layout that the keys follow."`
	Words         []int64            `col:"words" doc:"ArgPtrs plus ArgOffsets."`
	Base          table.Null[uint64] `col:"base" doc:"Address of the arena."`
	ArenaBytes    table.Null[int64]  `col:"arena_bytes" doc:"Bytes reserved for the arena."`
	InputBytes    table.Null[int64]  `col:"input_bytes" doc:"Stated length of the input snapshot."`
	Device        table.Null[int64]  `col:"device" doc:"Device number, where it can be trusted."`
	Teams         table.Null[int64]  `col:"teams" doc:"Teams."`
	Threads       table.Null[int64]  `col:"threads" doc:"Threads per team."`
	SharedMemory  table.Null[int64]  `col:"shared_memory" doc:"Dynamic shared memory."`
	LoopTripCount table.Null[int64]  `col:"loop_trip_count" doc:"Iterations of the distributed loop."`
}

// Descriptors holds what LLVM wrote about each launch.
var Descriptors = table.Declare[Descriptor]("descriptors", "One row per readable descriptor.")

// SavedGlobal is a row of [SavedGlobals].
type SavedGlobal struct {
	Stem string `col:"stem" doc:"Its file set."`
	GlobalValue
}

// SavedGlobals holds the contents of globals files.
var SavedGlobals = table.Declare[SavedGlobal]("saved_globals", "One row per global in a globals file.")

// Image is a row of [Images].
type Image struct {
	Stem     string    `col:"stem" doc:"Its file set."`
	SHA256   string    `col:"sha256" doc:"Hash of the file."`
	Producer string    `col:"producer" doc:"The compiler of this kernel."`
	Modified time.Time `col:"modified" doc:"When the file was last written."`
}

// Images identifies the device image of each instance.
var Images = table.Declare[Image]("images", "One row per readable device image.")

// Scope says how a DWARF variable relates to a launch.
type Scope string

// The scopes.
const (
	PositionalParameter Scope = "positional" // one for each argument word, in order
	NamedParameter      Scope = "named"      // only its name says which buffer it is
	PointerMember       Scope = "member"     // a pointer in the struct that a parameter leads to
	GlobalVariable      Scope = "global"
)

// Variable is a row of [Variables].
type Variable struct {
	Stem         string  `col:"stem" doc:"Its file set."`
	Scope        Scope   `col:"scope" doc:"positional, named, member or global."`
	Name         string  `col:"name" doc:"Its name; for a global, its symbol."`
	DeclaredType string  `col:"declared_type" doc:"Its type as the source spells it."`
	PassedBy     Passing `col:"passed_by" doc:"How it reaches the kernel."`
	ElementType  string  `col:"element_type" doc:"The one scalar type that its data holds."`
	ItemBytes    int64   `col:"item_bytes" doc:"Size of one item of its data, arrays flattened; 0 if unknown."`
	ObjectBytes  int64   `col:"object_bytes" doc:"Size of what a reference or descriptor argument points at; 0 if unknown."`
	Owner        string  `col:"owner" doc:"For a member, the parameter that leads to its struct."`
	MemberOffset int64   `col:"member_offset" doc:"For a member, its place in that struct."`
}

// Variables holds the kernel parameters and globals of each instance's image.
var Variables = table.Declare[Variable]("variables", "One row per kernel parameter or saved global in DWARF.")

// RecordReportFormat is the format in [Inputs] of a file that holds a record report.
const RecordReportFormat = "record-report"

// ReportEntry is a row of [ReportEntries].
type ReportEntry struct {
	File        string            `col:"file" doc:"The file that holds the report."`
	Start       int64             `col:"start" doc:"Line of the report's heading, which tells reports in one file apart."`
	Line        int64             `col:"line" doc:"Line of this entry."`
	Rank        table.Null[int64] `col:"rank" doc:"The rank with which a launcher labelled the report."`
	Directory   string            `col:"directory" doc:"The report's directory."`
	Descriptor  string            `col:"descriptor" doc:"Name of the descriptor."`
	Kernel      string            `col:"kernel" doc:"The kernel's symbol."`
	Ordinal     table.Null[int64] `col:"ordinal" doc:"Order of first launch."`
	TimeNS      table.Null[int64] `col:"time_ns" doc:"Time of the first launch."`
	Occurrences table.Null[int64] `col:"occurrences" doc:"Number of launches."`
}

// ReportEntries holds LLVM's record reports.
var ReportEntries = table.Declare[ReportEntry]("report_entries", "One row per instance in a record report.")

// Outcome is how a run of the replay tool ended.
type Outcome string

// The outcomes.
const (
	Finished   Outcome = "finished"
	Saved      Outcome = "saved"      // it finished, and the log says that it left an output
	Mismatched Outcome = "mismatched" // it finished and its own verification failed
	Crashed    Outcome = "crashed"    // it stopped before saving its output, for whatever reason
)

// ReplayRun is a row of [ReplayRuns].
type ReplayRun struct {
	File       string            `col:"file" doc:"The log."`
	Line       int64             `col:"line" doc:"The line that names the descriptor."`
	Rank       table.Null[int64] `col:"rank" doc:"The rank that ran it, if the log holds replays of several."`
	Descriptor string            `col:"descriptor" doc:"Name of the descriptor, which may be of another folder; null if no line names one."`
	Teams      table.Null[int64] `col:"teams" doc:"--num-teams."`
	Threads    table.Null[int64] `col:"threads" doc:"--num-threads."`
	Outcome    Outcome           `col:"outcome" doc:"How the run ended."`
	Evidence   string            `col:"evidence" doc:"What shows that it crashed."`
	TimesNS    []int64           `col:"times_ns" doc:"Time of each repetition."`
	Warning    string            `col:"warning" doc:"What kernlens replay could not check."`
	ReplayedCode
}

// ReplayRuns holds the logs of LLVM's replay tool.
var ReplayRuns = table.Declare[ReplayRun]("replay_runs", "One row per run of the replay tool.")

// InfoKind is the kind of a LIBOMPTARGET_INFO line.
type InfoKind string

// The kinds of line.
const (
	RecordingStarts InfoKind = "recording_starts"
	ReplayStarts    InfoKind = "replay_starts"
	KernelRegion    InfoKind = "kernel_region"
	EnterDataRegion InfoKind = "enter_data_region"
	ExitDataRegion  InfoKind = "exit_data_region"
	UpdateRegion    InfoKind = "update_region"
	EntryCreated    InfoKind = "entry_created"
	EntryFound      InfoKind = "entry_found"
	EntryRemoved    InfoKind = "entry_removed"
	CopyToDevice    InfoKind = "copy_to_device"
	CopyFromDevice  InfoKind = "copy_from_device"
	KernelLaunched  InfoKind = "kernel_launched"
)

// InfoLine is a row of [InfoLines]. Addresses that a kind of line lacks are 0.
type InfoLine struct {
	Line       int64             `col:"line" doc:"Line number."`
	Rank       table.Null[int64] `col:"rank" doc:"The rank with which a launcher labelled the line."`
	Kind       InfoKind          `col:"kind" doc:"What happened."`
	Nowait     bool              `col:"nowait" doc:"Whether a region is marked nowait."`
	Device     table.Null[int64] `col:"device" doc:"The device; null on a line torn by another thread."`
	Name       string            `col:"name" doc:"The mapped expression, the kernel's symbol or the region's place."`
	HostBase   uint64            `col:"host_base" doc:"Host address of element 0."`
	Host       uint64            `col:"host" doc:"Host address of the first byte."`
	Allocation uint64            `col:"allocation" doc:"Device address of the allocation or arena."`
	Target     uint64            `col:"target" doc:"Device address of the first byte."`
	Bytes      int64             `col:"bytes" doc:"Size."`
	Teams      int64             `col:"teams" doc:"Blocks launched."`
	Threads    int64             `col:"threads" doc:"Threads per block."`
}

// InfoLines holds a LIBOMPTARGET_INFO log.
var InfoLines = table.Declare[InfoLine]("info_lines", "One row per event in a LIBOMPTARGET_INFO log.")

// The kinds of a [CallbackLine] that are no event.
const (
	DeviceStarts EventKind = "init"
	DeviceStops  EventKind = "fini"
)

// CallbackLine is a row of [CallbackLines]. Lines, ids, addresses and times that it lacks are 0.
type CallbackLine struct {
	Line      int64              `col:"line" doc:"The line of its begin callback, or its only line."`
	EndLine   int64              `col:"end_line" doc:"The line of its end callback."`
	Rank      table.Null[int64]  `col:"rank" doc:"The rank with which a launcher labelled the line."`
	Kind      EventKind          `col:"kind" doc:"What the line says. A copy of no stated direction is device_to_device."`
	Opens     bool               `col:"opens" doc:"Whether an end callback is still to come."`
	Traced    bool               `col:"traced" doc:"Whether it is a trace record."`
	Nowait    bool               `col:"nowait" doc:"Whether it is marked nowait or async."`
	Region    table.Null[uint64] `col:"region" doc:"Its region's id; null if the printer leaves it out."`
	Operation uint64             `col:"operation" doc:"host_op_id."`
	Slot      uint64             `col:"slot" doc:"Address of target_data, which is per thread."`
	Device    int64              `col:"device" doc:"Its device, or that of the destination."`
	SrcDevice int64              `col:"src_device" doc:"Device of the source."`
	Src       uint64             `col:"src" doc:"Source address."`
	Dest      uint64             `col:"dest" doc:"Destination address."`
	Size      int64              `col:"size" doc:"Bytes, or teams."`
	Code      uint64             `col:"code" doc:"Return address."`
	BeginNS   int64              `col:"begin_ns" doc:"When it began."`
	EndNS     int64              `col:"end_ns" doc:"When it ended."`
	Thread    table.Null[int64]  `col:"thread" doc:"The thread's id."`
	Hash      table.Null[uint64] `col:"hash" doc:"Hash of the bytes copied."`
}

// CallbackLines holds OMPT callbacks and AMD's trace records.
var CallbackLines = table.Declare[CallbackLine]("callback_lines", "One row per callback line or trace record; an end directly after its begin shares its row.")

// OffloadLines is a stretch of a log, which may hold both kinds of line.
type OffloadLines struct {
	Callbacks table.Batch[CallbackLine]
	Info      table.Batch[InfoLine]
}

// Capture is what the readers found in one folder.
type Capture struct {
	FileSets      table.Batch[FileSet]
	Descriptors   []table.Batch[Descriptor]
	Globals       []table.Batch[SavedGlobal]
	Images        []table.Batch[Image]
	Variables     []table.Batch[Variable]
	ReportEntries []table.Batch[ReportEntry]
	ReplayRuns    []table.Batch[ReplayRun]
}
