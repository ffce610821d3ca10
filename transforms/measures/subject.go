package measures

import (
	"fmt"
	"strconv"
	"strings"

	"kernlens/internal/table"
	"kernlens/transforms/pairing"
)

// Family is a kind of subject. Subjects of different families are never paired.
type Family uint8

// The families.
const (
	Recorded  Family = iota // a recorded instance, or its replay at another size
	Raw                     // two raw files
	Counted                 // a kernel in a counter dump
	Profiled                // its launches of one size on one device
	Compiled                // a SYCL kernel
	Logged                  // a whole offload log
	Offloaded               // one device in an offload log
	Launched                // a kernel's launches of one size on it
	Modelled                // an llvm-mca region
)

// Identity is what two runs must share for a subject to be plainly the same in both.
type Identity struct {
	Family      Family
	Folder, Key string
	// Detail sets apart subjects that must never be paired, such as a replay at another launch size.
	Detail string

	// The rest matters only where several subjects share all the above.

	// Place is the input's source or, where file names change with each build, the folder of that.
	Place  string
	Device string
	Size   pairing.Size
}

// Subject is something that a run measured.
type Subject struct {
	Identity
	Symbol, Source string
	Rank           table.Null[int64]
	// KnownFailure is set if the run's settings excused its verdict.
	KnownFailure bool
	// Cut is set if its input was not read whole. It then has no figures.
	Cut bool
}

// sourceFolder returns a source up to and including its last slash.
func sourceFolder(source string) string { return source[:strings.LastIndexByte(source, '/')+1] }

// File returns the name of the subject's input, if Place has one.
func (id *Identity) File() string { return id.Place[len(sourceFolder(id.Place)):] }

// deviceJoiner joins the devices of a figure that covers several.
const deviceJoiner = "+"

// SpansDevices reports whether the subject's figures cover several devices, as a counter dump's ratios may.
func (id *Identity) SpansDevices() bool {
	return id.Family == Counted && strings.Contains(id.Device, deviceJoiner)
}

// DeviceText names the device for people.
func (id *Identity) DeviceText() string {
	if id.Device == "" || id.Family == Modelled || id.Family == Compiled {
		return id.Device
	}
	return "device " + id.Device
}

// SizeText describes Size for people.
func (id *Identity) SizeText() string {
	formats := map[Family][]string{
		Recorded: {"%d teams", "%d threads", "%d bytes shared"},
		Counted:  {"width %d"},
		Profiled: {"%d blocks", "%d work-items", "%d threads"},
		Launched: {"%d teams"},
		Modelled: {"%d iterations"},
	}
	var parts []string
	for i, format := range formats[id.Family] {
		if size := id.Size[i]; size.V > 0 {
			parts = append(parts, fmt.Sprintf(format, size.V))
		}
	}
	return strings.Join(parts, " x ")
}

func deviceName(number table.Null[int64]) string {
	if !number.Valid {
		return ""
	}
	return strconv.FormatInt(number.V, 10)
}
