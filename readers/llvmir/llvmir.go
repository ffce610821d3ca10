// Package llvmir reads SYCL kernels' signatures and masks from textual LLVM IR (.ll).
package llvmir

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// Signatures are words of which IR with a SYCL kernel has one.
var Signatures = []string{"spir_kernel", "_kernel_omit_args"}

var (
	definition = regexp.MustCompile(`^define [^@]*@("[^"]*"|[^("]+)\(`)
	attachment = regexp.MustCompile(`!([\w.]+) (!\d+)`)
)

type kernel struct {
	line       int64
	name       string
	parameters []string
	maskNode   string
	nodes      []string
}

type module struct {
	target  string
	types   types
	kernels []kernel
	// nodes holds the metadata that kernels refer to, which LLVM prints last, and any list of flags.
	nodes map[string]string
}

// Read reads a module, and reports whether it has a SYCL kernel. A kernel that is damaged is left out.
func Read(_ string, lines *textfile.Lines) (file schema.SyclFile, found bool, err error) {
	m := module{types: newTypes(), nodes: map[string]string{}}
	for lines.Next() {
		switch line := lines.Raw(); {
		case len(line) == 0:
		case line[0] == '!':
			m.addNode(line)
		case line[0] == '%' && bytes.Contains(line, []byte(" type ")):
			m.types.define(string(lines.Bytes()))
		case bytes.HasPrefix(line, []byte("target triple")):
			_, triple, _ := strings.Cut(string(line), `"`)
			m.target, _, _ = strings.Cut(strings.TrimSuffix(triple, `"`), "-")
		case bytes.HasPrefix(line, []byte("define")):
			err = cmp.Or(err, m.addFunction(string(lines.Bytes()), lines.Number()))
		}
	}
	found = len(m.kernels) > 0 || err != nil
	var sightings []schema.Sighting
	var masks []schema.PropertyValue
	for _, k := range m.kernels {
		sighting, fault := m.sighting(k)
		if fault != nil {
			err = cmp.Or(err, error(diag.AtLine(k.line, fault.Error())))
			continue
		}
		if sightings = append(sightings, sighting); sighting.Mask != "" {
			masks = append(masks, schema.PropertyValue{
				SetName: syclabi.MaskSet, Name: k.name, Type: table.Some(schema.BytesProperty), Text: syclabi.BitsOfMask(sighting.Mask).String(),
			})
		}
	}
	file = schema.SyclFile{Sightings: schema.Sightings.Batch(sightings), Properties: schema.PropertyValues.Batch(masks)}
	return file, found, cmp.Or(lines.Err(), err)
}

func (m *module) addNode(line []byte) {
	id, body, _ := bytes.Cut(line, []byte("="))
	id, body = bytes.TrimSpace(id), bytes.TrimSpace(body)
	if _, wanted := m.nodes[string(id)]; wanted || bytes.HasPrefix(body, []byte("!{i1 ")) || string(body) == "!{}" {
		m.nodes[string(id)] = string(body)
	}
}

func (m *module) addFunction(line string, number int64) error {
	hasMask := strings.Contains(line, "_kernel_omit_args !")
	if !hasMask && !strings.Contains(line, " spir_kernel ") {
		return nil
	}
	match := definition.FindStringSubmatch(line)
	if match == nil || !hasMask && !syclabi.IsKernel(strings.Trim(match[1], `"`)) {
		return nil // OpenCL's or OpenMP's
	}
	parameters, rest, whole := splitList(line[len(match[0]):])
	if !whole || !strings.Contains(rest, "{") {
		return diag.AtLine(number, "this kernel's definition is cut")
	}
	k := kernel{line: number, name: strings.Trim(match[1], `"`), parameters: parameters}
	for _, attached := range attachment.FindAllStringSubmatch(rest, -1) {
		name, id := attached[1], attached[2]
		if name == "sycl_kernel_omit_args" || name == "spir_kernel_omit_args" {
			k.maskNode = id
		}
		if k.nodes = append(k.nodes, id); m.nodes[id] == "" {
			m.nodes[id] = ""
		}
	}
	m.kernels = append(m.kernels, k)
	return nil
}

func (m *module) sighting(k kernel) (schema.Sighting, error) {
	s := schema.Sighting{Kernel: k.name, Stage: schema.EitherStage, Target: m.target}
	for _, id := range k.nodes {
		if m.nodes[id] == "" {
			return s, fmt.Errorf("the IR is cut: this kernel's metadata %s is missing", id)
		}
	}
	if k.maskNode != "" {
		var ok bool
		s.Stage = schema.AfterElimination
		if s.Mask, ok = parseMask(m.nodes[k.maskNode]); !ok {
			return s, fmt.Errorf("this kernel's mask %s is cut, or is not a list of i1", k.maskNode)
		}
		if live := strings.Count(s.Mask, string(schema.LiveMark)); live != len(k.parameters) {
			return s, fmt.Errorf("this kernel has %d parameters, and its mask %s leaves %d", len(k.parameters), k.maskNode, live)
		}
	}
	// Other targets have other layouts, and pointers of several sizes.
	if m.target == "" || strings.HasPrefix(m.target, "spir64") || m.target == "spirv64" {
		if sizes, known := m.types.parameterSizes(k.parameters); known {
			s.SizesFrom, s.Sizes = schema.FromIR, sizes
		}
	}
	return s, nil
}

func parseMask(node string) (string, bool) {
	list, isList := strings.CutPrefix(node, "!{")
	flags, _, whole := splitList(list)
	mask := make([]byte, len(flags))
	for i, flag := range flags {
		switch strings.Join(strings.Fields(flag), " ") {
		case "i1 true", "i1 1":
			mask[i] = schema.DeadMark
		case "i1 false", "i1 0":
			mask[i] = schema.LiveMark
		default:
			return "", false
		}
	}
	return string(mask), isList && whole
}
