// Package launchset numbers the kernels of a CSV dump and batches its launches and instructions.
package launchset

import (
	"kernlens/internal/schema"
)

const batchRows = 2048

// Set gathers one file's rows. After an error from emit it drops them, and Close returns the error.
type Set struct {
	schema.Dump
	emit func(schema.Counts) error
	err  error

	kernels      []schema.ReadKernel
	ordinals     map[string]int
	last         int
	devices      map[string]string
	launches     []schema.ReadLaunch
	instructions []schema.ReadInstruction
}

// New returns an empty set.
func New(emit func(schema.Counts) error) *Set {
	return &Set{emit: emit, ordinals: map[string]int{}, devices: map[string]string{}}
}

// Stopped reports whether emit has failed.
func (s *Set) Stopped() bool { return s.err != nil }

// Kernel returns the kernel of this name, numbered by its first appearance.
func (s *Set) Kernel(name []byte) schema.DumpKernel {
	if s.last < len(s.kernels) && s.kernels[s.last].Name == string(name) {
		return s.kernels[s.last].DumpKernel
	}
	var seen bool
	if s.last, seen = s.ordinals[string(name)]; !seen {
		s.last = len(s.kernels)
		s.kernels = append(s.kernels, schema.ReadKernel{DumpKernel: schema.DumpKernel{Ordinal: int64(s.last), Name: string(name)}})
		s.ordinals[s.kernels[s.last].Name] = s.last
	}
	return s.kernels[s.last].DumpKernel
}

// Device returns a device's name, without making a new string for each row.
func (s *Set) Device(name []byte) string {
	device, seen := s.devices[string(name)]
	if !seen {
		device = string(name)
		s.devices[device] = device
	}
	return device
}

// AddLaunch takes a launch whose rows have all been read.
func (s *Set) AddLaunch(launch schema.ReadLaunch) {
	s.launches = append(s.launches, launch)
	s.flushIfFull()
}

// AddInstruction takes an instruction.
func (s *Set) AddInstruction(instruction schema.ReadInstruction) {
	s.instructions = append(s.instructions, instruction)
	s.flushIfFull()
}

func (s *Set) flushIfFull() {
	if len(s.launches)+len(s.instructions) >= batchRows {
		s.flush(nil)
	}
}

func (s *Set) flush(kernels []schema.ReadKernel) {
	if s.err == nil {
		s.err = s.emit(schema.Counts{
			Format: s.Format, Launches: schema.ReadLaunches.Batch(s.launches),
			Instructions: schema.ReadInstructions.Batch(s.instructions), Kernels: schema.ReadKernels.Batch(kernels),
		})
	}
	s.launches, s.instructions = s.launches[:0], s.instructions[:0]
}

// Close ends the kernels. After any fault none is complete, since a lost row could be any kernel's.
func (s *Set) Close() (schema.Dump, error) {
	for i := range s.kernels {
		s.kernels[i].Complete = len(s.Faults) == 0
	}
	s.flush(s.kernels)
	return s.Dump, s.err
}
