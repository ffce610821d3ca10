package schema

import "kernlens/internal/table"

// Layout is the generation of LLVM's recording files.
type Layout string

// The layouts.
const (
	OldLayout Layout = "old" // LLVM 16 to 22
	NewLayout Layout = "new" // LLVM 23 and later
)

// Provenance says where a fact came from.
type Provenance string

// The provenances.
const (
	FromSettings Provenance = "settings"
	FromDWARF    Provenance = "dwarf"
	FromLog      Provenance = "log"
	FromReport   Provenance = "report"
	FromFile     Provenance = "file"
	Inferred     Provenance = "inferred"
)

// Launch is a row of [Launches].
type Launch struct {
	Origin
	KernelID
	Folder            string             `col:"folder" doc:"The recording's folder below its PATH; . for the PATH itself."`
	Ordinal           table.Null[int64]  `col:"ordinal" doc:"Place in the folder's recording order, from 0."`
	OrderFrom         Provenance         `col:"order_from" doc:"Where ordinal and occurrences come from: report or log."`
	Layout            Layout             `col:"layout" doc:"old (LLVM 16 to 22, last launch saved) or new (LLVM 23 on, first launch saved)."`
	Device            table.Null[int64]  `col:"device" doc:"Device number; null for LLVM 18 to 22, which record a wrong one."`
	Teams             table.Null[int64]  `col:"teams" doc:"Teams launched; for LLVM 16 and 17, the num_teams clause if any."`
	Threads           table.Null[int64]  `col:"threads" doc:"Threads per team; for LLVM 16 and 17, the thread_limit clause if any."`
	SharedMemoryBytes table.Null[int64]  `col:"shared_memory_bytes" unit:"bytes" doc:"Dynamic shared memory."`
	LoopTripCount     table.Null[int64]  `col:"loop_trip_count" doc:"Iterations of the distributed loop; 0 if there is none."`
	TimeNS            table.Null[int64]  `col:"time_ns" unit:"ns" doc:"Host time around the first launch, warm-up included."`
	Occurrences       table.Null[int64]  `col:"occurrences" doc:"Launches of this instance, of which one was saved."`
	SnapshotBytes     table.Null[int64]  `col:"snapshot_bytes" unit:"bytes" doc:"Length of the input snapshot."`
	BaseAddress       table.Null[uint64] `col:"base_address" doc:"Device address of the snapshot's first byte."`
	Producer          string             `col:"producer" doc:"The compiler, from the image's DWARF."`
	ImageSHA256       string             `col:"image_sha256" doc:"SHA-256 of the recorded device image."`
	RecordedIn        string             `col:"recorded_in" doc:"The directory named by LLVM's record report."`
}

// Launches has one row per recorded instance.
var Launches = table.Declare[Launch]("launches", "One row per recorded instance: a kernel at one launch size.")

// Passing says how a variable reaches a kernel.
type Passing string

// The ways of passing.
const (
	ByValue      Passing = "value"
	ByPointer    Passing = "pointer"
	ByReference  Passing = "reference"
	ByDescriptor Passing = "descriptor" // a Fortran allocatable, pointer or assumed-shape array
)

// Argument is a row of [Arguments].
type Argument struct {
	Origin
	KernelID
	Ordinal      int64              `col:"ordinal" doc:"Place among the launch's arguments, from 0; the hidden dyn_ptr counts."`
	Name         string             `col:"name" doc:"The parameter's name, from DWARF."`
	DeclaredType string             `col:"declared_type" doc:"The parameter's type as its source spells it."`
	PassedBy     Passing            `col:"passed_by" doc:"value, pointer or reference."`
	ElementType  string             `col:"element_type" doc:"Scalar type of the value, or of what is pointed to."`
	Bits         table.Null[uint64] `col:"bits" doc:"The argument's 64-bit word; null for LLVM 19 to 22, which do not record it."`
	ValueText    string             `col:"value_text" doc:"A by-value scalar, decoded."`
	ByteOffset   table.Null[int64]  `col:"byte_offset" unit:"bytes" doc:"Where in the snapshot the word points; for an array section, where element 0 would be."`
}

// Arguments has one row per launch argument.
var Arguments = table.Declare[Argument]("launch_arguments", "One row per argument of a recorded instance.")

// GlobalValue is a device global as saved before a launch.
type GlobalValue struct {
	Name  string `col:"name" doc:"The variable's symbol."`
	Bytes int64  `col:"bytes" unit:"bytes" doc:"Its size."`
	Hex   string `col:"hex" doc:"Its bytes in hexadecimal; null above 256 bytes."`
	XXH3  uint64 `col:"xxh3" doc:"XXH3-64 of its bytes."`
}

// Global is a row of [Globals].
type Global struct {
	Origin
	KernelID
	GlobalValue
	ElementType string `col:"element_type" doc:"Its scalar type, from DWARF."`
}

// Globals has one row per global and instance.
var Globals = table.Declare[Global]("globals",
	"One row per declare-target global of an instance, as it was before the launch. LLVM does not save globals after it.")

// ReplayTime is a row of [ReplayTimes].
type ReplayTime struct {
	Origin
	KernelID
	Replay     string `col:"replay" doc:"The output that this run of the replay tool names, if it exists."`
	Log        string `col:"log" doc:"The log that holds the time."`
	Line       int64  `col:"line" doc:"The line of the log at which this run of the tool starts."`
	Repetition int64  `col:"repetition" doc:"Repetition within that run, from 0; the first includes warm-up."`
	TimeNS     int64  `col:"time_ns" unit:"ns" doc:"Time of the repetition."`
}

// ReplayTimes has one row per timed repetition.
var ReplayTimes = table.Declare[ReplayTime]("replay_times", "One row per repetition timed by LLVM's replay tool.")
