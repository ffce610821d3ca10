package image

import (
	"cmp"
	"debug/dwarf"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
)

// debugSuffix marks the subprogram on which clang puts a kernel's source-level parameters.
const debugSuffix = "_debug__"

type subprogram struct {
	producer, file      string
	fortran             bool
	parameters, members []schema.Variable
}

type debugInfo struct {
	producer string // of the first unit
	kernels  map[string]subprogram
	globals  map[string]schema.Variable
}

func (info debugInfo) lookUp(request Request) (producer string, variables []schema.Variable) {
	add := func(v schema.Variable, scope schema.Scope) {
		v.Stem, v.Scope = request.Stem, scope
		variables = append(variables, v)
	}
	kernel, fromClang := info.kernels[request.Kernel+debugSuffix]
	scope := schema.PositionalParameter
	if !fromClang {
		// Outside Fortran, the entry point's own parameters are the runtime's, not the user's.
		if kernel = info.kernels[request.Kernel]; !kernel.fortran {
			kernel.parameters, kernel.members = nil, nil
		}
	}
	if !fromClang || len(kernel.parameters) != request.Arguments {
		scope = schema.NamedParameter
	}
	for _, p := range kernel.parameters {
		add(p, scope)
	}
	for _, m := range kernel.members {
		add(m, schema.PointerMember)
	}
	for _, name := range request.Globals {
		if global, ok := info.globals[name]; ok {
			add(global, schema.GlobalVariable)
		}
	}
	return cmp.Or(kernel.producer, info.producer), variables
}

func readDebugInfo(data *dwarf.Data) (debugInfo, error) {
	info := debugInfo{kernels: map[string]subprogram{}, globals: map[string]schema.Variable{}}
	types := &typeReader{data: data, known: map[typeUse]dataType{}}
	var unit subprogram
	entries := data.Reader()
	for types.err == nil {
		entry, err := entries.Next()
		if err != nil || entry == nil {
			return info, err
		}
		switch name := text(entry, dwarf.AttrName); entry.Tag {
		case dwarf.TagCompileUnit:
			unit = subprogram{producer: text(entry, dwarf.AttrProducer), file: name, fortran: isFortran(number(entry, dwarf.AttrLanguage))}
			info.producer = cmp.Or(info.producer, unit.producer)
		case dwarf.TagVariable:
			if name = cmp.Or(text(entry, dwarf.AttrLinkageName), name); name != "" {
				info.globals[name] = types.of(entry).variable(name, false)
			}
		case dwarf.TagSubprogram:
			if strings.HasPrefix(name, kernelname.Prefix) && !strings.Contains(name, ".omp_") {
				info.kernels[name] = types.kernel(entry, unit)
			}
			entries.SkipChildren()
		default:
		}
	}
	return info, types.err
}

func (r *typeReader) kernel(entry *dwarf.Entry, unit subprogram) subprogram {
	for _, child := range r.children(entry) {
		if child.Tag == dwarf.TagFormalParameter {
			t, name := r.of(child), text(child, dwarf.AttrName)
			unit.parameters = append(unit.parameters, t.variable(name, unit.fortran))
			unit.members = append(unit.members, r.members(t, name)...)
		}
	}
	return unit
}

func isFortran(language int64) bool {
	const f77, f90, f95, f03, f08, f18 = 0x07, 0x08, 0x0e, 0x22, 0x23, 0x2d
	switch language {
	case f77, f90, f95, f03, f08, f18:
		return true
	}
	return false
}

func text(entry *dwarf.Entry, attribute dwarf.Attr) string {
	s, _ := entry.Val(attribute).(string)
	return s
}

// number returns 0 for an attribute that is absent or computed at run time.
func number(entry *dwarf.Entry, attribute dwarf.Attr) int64 {
	n, _ := entry.Val(attribute).(int64)
	return n
}
