// Package launchset is what the CSV readers share: the present row, the numbering of kernels, and batches of launches and instructions.
package launchset

import (
	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/csvrow"
)

const batchRows = 2048

// Set gathers one file's rows. After an error from emit it drops them, and Close returns the error.
type Set struct {
	schema.Dump
	Lines *textfile.Lines
	// Row is the present line.
	Row csvrow.Row

	emit func(schema.Counts) error
	err  error

	kernels      []schema.ReadKernel
	ordinals     map[string]int
	last         int
	devices      map[string]int32
	deviceNames  []string
	launches     []schema.ReadLaunch
	instructions []schema.ReadInstruction
}

// New returns an empty set.
func New(lines *textfile.Lines, emit func(schema.Counts) error) *Set {
	return &Set{Lines: lines, emit: emit, ordinals: map[string]int{}, devices: map[string]int32{}}
}

// Stopped reports whether emit has failed.
func (s *Set) Stopped() bool { return s.err != nil }

// Fault notes what is wrong with the present line.
func (s *Set) Fault(message string) { s.Fail(diag.AtLine(s.Lines.Number(), message)) }

// Value returns a cell that holds a figure, and notes a fault if the file ends in it.
func (s *Set) Value(column int) []byte {
	if !s.Lines.Terminated() && s.Row.Ends(column) {
		s.Fault("the file ends inside a value, which may be cut; if it is whole, end the line")
	}
	return s.Row.Cell(column)
}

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

// SuspectCut marks a kernel whose listing never leaves it.
func (s *Set) SuspectCut(ordinal int64) { s.kernels[ordinal].MayBeCut = true }

// KernelAt returns the kernel with this ordinal.
func (s *Set) KernelAt(ordinal int) schema.DumpKernel { return s.kernels[ordinal].DumpKernel }

// Device numbers a device by its first appearance.
func (s *Set) Device(name []byte) int32 {
	number, seen := s.devices[string(name)]
	if !seen {
		number, s.deviceNames = int32(len(s.deviceNames)), append(s.deviceNames, string(name))
		s.devices[string(name)] = number
	}
	return number
}

// DeviceName undoes [Set.Device].
func (s *Set) DeviceName(number int32) string { return s.deviceNames[number] }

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
	if s.Fail(s.Lines.Err()); s.Format != "" && len(s.kernels) == 0 {
		s.Fault("the dump is cut or empty: no row follows its header")
	}
	for i := range s.kernels {
		s.kernels[i].Complete = len(s.Faults) == 0
	}
	s.flush(s.kernels)
	return s.Dump, s.err
}
