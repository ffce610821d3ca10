// Package instances joins what the readers found in a folder into recorded
// instances, in recording order, each with the replays that belong to it.
package instances

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"kernlens/internal/diag"
	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/mappings"
)

// Instance is one kernel at one launch size.
type Instance struct {
	Place  schema.Place
	Files  schema.FileSet
	Launch schema.Launch
	Name   kernelname.Name
	// Descriptor is nil if it is missing or unreadable, and Problem then says so.
	Descriptor *schema.Descriptor
	Problem    string

	ImageModified time.Time
	Variables     []schema.Variable
	Globals       []schema.GlobalValue
	Logged        mappings.Launch
	Replays       []Replay
}

// FileNames lists the instance's files.
func (i *Instance) FileNames() []string {
	var names []string
	for _, role := range schema.Roles {
		names = append(names, *i.Files.File(role))
	}
	for _, replay := range i.Replays {
		if replay.File != i.Files.Replay {
			names = append(names, replay.File)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// assembly is the state of [Assemble].
type assembly struct {
	place    schema.Place
	all      []*Instance
	byStem   map[string]*Instance
	findings []schema.Finding
}

// Assemble returns a folder's instances and what is wrong between its files.
// Every file set and every row of a record report ends up in an instance.
func Assemble(place schema.Place, capture schema.Capture, logs []*mappings.Log) ([]*Instance, []schema.Finding) {
	sets := capture.FileSets.Rows()
	a := assembly{place: place, byStem: make(map[string]*Instance, len(sets))}
	for _, set := range sets {
		a.add(set)
	}
	descriptors := table.Rows(capture.Descriptors)
	for i := range descriptors {
		a.byStem[descriptors[i].Stem].describe(&descriptors[i])
	}
	for _, image := range table.Rows(capture.Images) {
		i := a.byStem[image.Stem]
		i.Launch.ImageSHA256, i.Launch.Producer, i.ImageModified = image.SHA256, image.Producer, image.Modified
	}
	for _, v := range table.Rows(capture.Variables) {
		a.byStem[v.Stem].Variables = append(a.byStem[v.Stem].Variables, v)
	}
	for _, g := range table.Rows(capture.Globals) {
		a.byStem[g.Stem].Globals = append(a.byStem[g.Stem].Globals, g.GlobalValue)
	}
	reported := a.applyReports(table.Rows(capture.ReportEntries))
	a.applyLogs(logs, !reported)
	slices.SortFunc(a.all, recordingOrder)
	a.pairReplays(table.Rows(capture.ReplayRuns))
	for _, instance := range a.all {
		if instance.Descriptor == nil {
			a.explainOrphan(instance)
		}
	}
	return a.all, a.findings
}

func (a *assembly) add(set schema.FileSet) *Instance {
	instance := &Instance{Place: a.place, Files: set}
	file := cmp.Or(set.Descriptor, set.Input, set.Record, set.Replay, set.Image, set.Globals, set.Stem+schema.DescriptorSuffix)
	instance.Launch = schema.Launch{Origin: a.place.Origin(file), Folder: a.place.Folder, Layout: set.Layout}
	a.all, a.byStem[set.Stem] = append(a.all, instance), instance
	return instance
}

func (i *Instance) setKernel(symbol string) {
	i.Name = kernelname.Parse(symbol)
	i.Launch.KernelID = schema.KernelID{Kernel: symbol, KernelKey: i.Name.Key()}
}

func (i *Instance) describe(d *schema.Descriptor) {
	i.Descriptor = d
	i.setKernel(d.Kernel)
	l := &i.Launch
	l.Layout, l.Device, l.Teams, l.Threads = d.Layout, d.Device, d.Teams, d.Threads
	l.SharedMemoryBytes, l.LoopTripCount, l.BaseAddress = d.SharedMemory, d.LoopTripCount, d.Base
}

func (a *assembly) explainOrphan(instance *Instance) {
	instance.Problem = "its descriptor " + instance.Files.Stem + schema.DescriptorSuffix + " is missing"
	if instance.Files.Descriptor != "" {
		instance.Problem = "its descriptor is unreadable"
	}
	if instance.Launch.Kernel == "" && instance.Files.Layout == schema.OldLayout {
		instance.setKernel(instance.Files.Stem)
	}
	for _, file := range instance.FileNames() {
		if file != instance.Files.Descriptor {
			a.findings = append(a.findings, diag.Failure(file, errors.New(instance.Problem)))
		}
	}
}

// recordingOrder falls back on the size of the snapshots, which only grows during a run.
func recordingOrder(a, b *Instance) int {
	if a.Launch.Ordinal.Valid && b.Launch.Ordinal.Valid {
		return cmp.Compare(a.Launch.Ordinal.V, b.Launch.Ordinal.V)
	}
	rank := func(i *Instance) int64 {
		switch {
		case i.Launch.Ordinal.Valid:
			return -1
		case i.Descriptor == nil:
			return math.MaxInt64
		}
		return i.Descriptor.InputBytes.V
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name.Function, b.Name.Function),
		cmp.Compare(a.Name.Line, b.Name.Line), cmp.Compare(a.Files.Stem, b.Files.Stem))
}
