// Package spirv reads the sizes of kernels' parameters from a SPIR-V module, in one pass and without holding it.
package spirv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"kernlens/internal/syclabi"
)

// Magic starts every module.
const Magic = "\x03\x02\x23\x07"

const (
	opMemoryModel        = 14
	opEntryPoint         = 15
	opTypeBool           = 20
	opTypeInt            = 21
	opTypeFloat          = 22
	opTypeVector         = 23
	opTypeImage          = 25
	opTypeSampler        = 26
	opTypeSampledImage   = 27
	opTypeArray          = 28
	opTypeStruct         = 30
	opTypePointer        = 32
	opTypeForwardPointer = 39
	opConstant           = 43
	opFunction           = 54
	opFunctionParameter  = 55
	opFunctionEnd        = 56
	opDecorate           = 71
	opGroupDecorate      = 74
	opTypeUntypedPointer = 4417

	physical64          = 2
	packedDecoration    = 10
	attributeDecoration = 38
	byValueAttribute    = 2
)

const (
	headerBytes = 20
	// bufferBytes holds the longest instruction, of 65,535 words.
	bufferBytes = 256 << 10
	// maxDefinitions bounds the memory for types, constants, kernels and parameters.
	maxDefinitions = 2 << 20
)

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// Kernel is an entry point.
type Kernel struct {
	Name string
	// Sizes has each parameter's bytes, if HasSizes is set.
	Sizes    []int64
	HasSizes bool
}

type id = uint32

type module struct {
	is64Bit     bool
	names       []string
	functions   []id // of each name
	parameters  map[id][]syclabi.Layout
	defined     map[id]bool
	layouts     map[id]syclabi.Layout
	pointees    map[id]id
	constants   map[id]uint64
	byValue     map[id]bool
	packed      map[id]bool
	function    id // the one being read, or 0
	definitions int
}

var modules = sync.Pool{New: func() any {
	return &module{
		parameters: map[id][]syclabi.Layout{}, defined: map[id]bool{}, layouts: map[id]syclabi.Layout{},
		pointees: map[id]id{}, constants: map[id]uint64{}, byValue: map[id]bool{}, packed: map[id]bool{},
	}
}}

// release keeps the maps of a small module for the next, as a program may have one module for each kernel.
func (m *module) release() {
	const maxKept = 1024
	if m.definitions > maxKept {
		return
	}
	clear(m.parameters)
	clear(m.defined)
	clear(m.layouts)
	clear(m.pointees)
	clear(m.constants)
	clear(m.byValue)
	clear(m.packed)
	m.is64Bit, m.names, m.functions, m.function, m.definitions = false, nil, nil, 0, 0
	modules.Put(m)
}

// Read returns a module's entry points.
func Read(code io.Reader) ([]Kernel, error) {
	buffer := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(buffer)
	if _, err := io.ReadFull(code, buffer[:headerBytes]); err != nil || string(buffer[:len(Magic)]) != Magic {
		return nil, errors.Join(errors.New("the SPIR-V has no header"), err)
	}
	m := modules.Get().(*module)
	defer m.release()
	for kept := 0; ; {
		n, err := io.ReadFull(code, buffer[kept:])
		atEnd := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !atEnd {
			return nil, err
		}
		rest, err := m.read(buffer[:kept+n])
		switch kept = copy(buffer[:], rest); {
		case err != nil:
			return nil, err
		case atEnd && (kept > 0 || m.function != 0):
			return nil, errors.New("the SPIR-V is cut")
		case atEnd:
			return m.kernels()
		}
	}
}

// read takes in the whole instructions, and returns the rest.
func (m *module) read(code []byte) ([]byte, error) {
	at := 0
	for at+4 <= len(code) {
		word := binary.LittleEndian.Uint32(code[at:])
		opcode, end := uint16(word), at+4*int(word>>16)
		if end == at {
			return nil, errors.New("the SPIR-V has an instruction of no length")
		}
		if end > len(code) {
			break
		}
		// Nearly all of a module is inside functions, where only two kinds matter.
		if m.function == 0 || opcode == opFunctionParameter || opcode == opFunctionEnd {
			if m.take(opcode, code[at+4:end]); m.definitions > maxDefinitions {
				return nil, fmt.Errorf("the SPIR-V has over %d types, constants and parameters", maxDefinitions)
			}
		}
		at = end
	}
	return code[at:], nil
}

type operands []byte

// at gives 0, which is no id, for an operand that is missing.
func (o operands) at(i int) uint32 {
	if 4*i+4 > len(o) {
		return 0
	}
	return binary.LittleEndian.Uint32(o[4*i:])
}

func (m *module) take(opcode uint16, o operands) {
	switch opcode {
	case opMemoryModel:
		m.is64Bit = o.at(0) == physical64
	case opEntryPoint:
		name, _, _ := bytes.Cut(o[min(8, len(o)):], []byte{0})
		m.names, m.functions = append(m.names, string(name)), append(m.functions, o.at(1))
		m.parameters[o.at(1)] = nil
		m.definitions += 1 + len(name)/64
	case opDecorate:
		m.decorate(o.at(0), o.at(1) == attributeDecoration && o.at(2) == byValueAttribute, o.at(1) == packedDecoration)
	case opGroupDecorate:
		for i := 1; i < len(o)/4; i++ {
			m.decorate(o.at(i), m.byValue[o.at(0)], m.packed[o.at(0)])
		}
	case opConstant:
		m.constants[o.at(1)] = uint64(o.at(3))<<32 | uint64(o.at(2))
		m.definitions++
	case opFunction:
		m.function = o.at(1)
		if _, isKernel := m.parameters[m.function]; isKernel {
			m.defined[m.function] = true
		}
	case opFunctionParameter:
		m.addParameter(o.at(0), o.at(1))
	case opFunctionEnd:
		m.function = 0
	default:
		if layout := m.measure(opcode, o); layout.Known() {
			m.layouts[o.at(0)] = layout
			m.definitions++
		}
	}
}

func (m *module) decorate(target id, byValue, packed bool) {
	if byValue || packed {
		m.byValue[target], m.packed[target] = m.byValue[target] || byValue, m.packed[target] || packed
		m.definitions++
	}
}

func (m *module) addParameter(typeID, parameter id) {
	if !m.defined[m.function] {
		return
	}
	if m.byValue[parameter] {
		typeID = m.pointees[typeID]
	}
	m.parameters[m.function] = append(m.parameters[m.function], m.layouts[typeID])
	m.definitions++
}

// measure returns the layout that an instruction defines, if it defines a type.
func (m *module) measure(opcode uint16, o operands) syclabi.Layout {
	switch opcode {
	case opTypeBool:
		return syclabi.Scalar(1)
	case opTypeInt, opTypeFloat:
		return syclabi.Scalar(uint64(o.at(1)))
	case opTypeVector:
		return m.layouts[o.at(1)].Vector(uint64(o.at(2)))
	case opTypeArray:
		if length, known := m.constants[o.at(2)]; known {
			return m.layouts[o.at(1)].Array(length)
		}
	case opTypeStruct:
		var members []syclabi.Layout
		for i := 1; i < len(o)/4; i++ {
			members = append(members, m.layouts[o.at(i)])
		}
		return syclabi.Struct(members, m.packed[o.at(0)])
	case opTypePointer:
		m.pointees[o.at(0)] = o.at(2)
		return syclabi.PointerLayout
	case opTypeImage, opTypeSampler, opTypeSampledImage, opTypeForwardPointer, opTypeUntypedPointer:
		return syclabi.PointerLayout
	}
	return syclabi.Layout{}
}

func (m *module) kernels() ([]Kernel, error) {
	kernels := make([]Kernel, len(m.names))
	measured := map[id]Kernel{}
	for i, function := range m.functions {
		if !m.defined[function] {
			return nil, fmt.Errorf("the SPIR-V is cut: it has no function for %q", m.names[i])
		}
		k, shared := measured[function]
		if !shared && m.is64Bit {
			k.Sizes, k.HasSizes = syclabi.KnownSizes(m.parameters[function])
		}
		k.Name = m.names[i]
		kernels[i], measured[function] = k, k
	}
	return kernels, nil
}
