package infolog_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/readers/infolog"
)

func TestLineForms(t *testing.T) {
	device := table.Some[int64](1)
	for text, want := range map[string]schema.InfoLine{
		"Libomptarget device 1 info: Creating new map entry with HstPtrBegin=0x10, TgtPtrBegin=0x20, Size=8, RefCount=1, Name=a[f(1, 2):n]": {
			Kind: schema.EntryCreated, Device: device, Name: "a[f(1, 2):n]", HostBase: 16, Host: 16, Allocation: 32, Target: 32, Bytes: 8},
		"omptarget device 1 info: omptarget device 0 info: Copying data from device to host, TgtPtr=0x20, HstPtr=0x10, Size=8, Name=unknown": {
			Kind: schema.CopyFromDevice, Host: 16, Target: 32, Bytes: 8},
		"Removing map entry with HstPtrBegin=0x10, TgtPtrBegin=0x20, Size=8, Name=x": {
			Kind: schema.EntryRemoved, Name: "x", Host: 16, Target: 32, Bytes: 8},
		"CUDA device 1 info: Launching kernel k with 400 blocks and 256 threads in SPMD mode": {
			Kind: schema.KernelLaunched, Device: device, Name: "k", Teams: 400, Threads: 256},
		"50% PluginInterface device 1 info: Launching kernel k with [4,1,1] blocks and [8,1,1] threads in Generic mode": {
			Kind: schema.KernelLaunched, Device: device, Name: "k", Teams: 4, Threads: 8},
		"omptarget device 1 info: Exiting OpenMP data region with end_mapper at my file.c:6:1 with 1 arguments:": {
			Kind: schema.ExitDataRegion, Device: device, Name: "my file.c:6:1"},
		`"PluginInterface" device 1 info: Record Replay Initialized (0x7f10) as starting address, 1 Memory Size and set on status Replaying`: {
			Kind: schema.ReplayStarts, Device: device, Allocation: 0x7f10},
		"Launching kernel 7 of 9": {},
	} {
		got, err := infolog.Parse([]byte(text), true)
		if difference := cmp.Diff(want, got); err != nil || difference != "" {
			t.Errorf("%s: %v\n%s", text, err, difference)
		}
	}
}

func TestACutSizeIsNotBelieved(t *testing.T) {
	for _, body := range []string{
		"Creating new map entry with HstPtrBegin=0x10, TgtPtrBegin=0x20,", "Copying data from host to device, HstPtr=0x10, TgtPtr=0x20,",
	} {
		if row, err := infolog.Parse([]byte("omptarget device 0 info: "+body+" Size=40"), false); err == nil || row.Kind != "" {
			t.Errorf("got %+v, %v", row, err)
		}
	}
}
