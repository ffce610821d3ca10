package image

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"strings"

	"kernlens/internal/element"
	"kernlens/internal/schema"
)

// dataType is a DWARF type with its typedefs and qualifiers resolved.
// debug/dwarf's own types leave out references and base classes.
type dataType struct {
	name string
	// leaf is the scalar type that fills every byte, if one does.
	leaf element.Type
	// bytes is 0 if unknown; itemBytes is that of the innermost item of an array.
	bytes, itemBytes int64
	empty            bool
	// passedBy is set for pointers, references and Fortran descriptors; target for the first two.
	passedBy        schema.Passing
	target          *dataType
	descriptorBytes int64
	// pointers are a struct's pointer members, those of its bases and nested structs included.
	pointers []pointerMember
}

type pointerMember struct {
	path   string
	offset int64
	entry  *dwarf.Entry
}

// members returns the pointers to scalars in the struct that a parameter leads to.
func (r *typeReader) members(parameter dataType, owner string) []schema.Variable {
	if parameter.target == nil {
		return nil
	}
	access := "."
	if parameter.passedBy == schema.ByPointer {
		access = "->"
	}
	var variables []schema.Variable
	for _, p := range parameter.target.pointers {
		if v := r.of(p.entry).variable(owner+access+p.path, false); v.ElementType != "" {
			v.Owner, v.MemberOffset = owner, p.offset
			variables = append(variables, v)
		}
	}
	return variables
}

func (t dataType) variable(name string, fortran bool) schema.Variable {
	v := schema.Variable{Name: name, DeclaredType: t.name, PassedBy: cmp.Or(t.passedBy, schema.ByValue)}
	data := t
	switch {
	case t.target != nil:
		if data = *t.target; t.passedBy == schema.ByReference {
			v.ObjectBytes = data.bytes
		}
	case t.passedBy == schema.ByDescriptor:
		v.ObjectBytes = t.descriptorBytes
	case fortran:
		v.PassedBy = schema.ByReference
	}
	v.ElementType, v.ItemBytes = data.leaf.String(), data.itemBytes
	return v
}

// typeReader resolves types, each once, and keeps the first error.
type typeReader struct {
	data  *dwarf.Data
	known map[typeUse]dataType
	depth int
	// inMember stops at pointers, so that a struct never leads back to itself.
	inMember bool
	err      error
}

type typeUse struct {
	offset   dwarf.Offset
	inMember bool
}

const (
	pointerBytes = 8
	maxDepth     = 200
	maxNameBytes = 200
	maxPointers  = 256
)

// of returns the type that an entry refers to.
func (r *typeReader) of(entry *dwarf.Entry) dataType {
	offset, ok := entry.Val(dwarf.AttrType).(dwarf.Offset)
	if !ok || r.depth == maxDepth {
		return dataType{name: "void"}
	}
	use := typeUse{offset, r.inMember}
	if t, ok := r.known[use]; ok {
		return t
	}
	entries := r.data.Reader()
	entries.Seek(offset)
	definition, err := entries.Next()
	if err != nil || definition == nil {
		r.err = cmp.Or(r.err, err, fmt.Errorf("no type at offset %#x", offset))
		return dataType{}
	}
	// A malformed type that contains itself finds this and is unknown.
	r.known[use] = dataType{}
	r.depth++
	t := r.resolve(definition)
	r.depth--
	t.name = t.name[:min(len(t.name), maxNameBytes)]
	r.known[use] = t
	return t
}

func (r *typeReader) resolve(entry *dwarf.Entry) dataType {
	name, size := text(entry, dwarf.AttrName), number(entry, dwarf.AttrByteSize)
	switch entry.Tag {
	case dwarf.TagBaseType:
		return baseType(name, number(entry, dwarf.AttrEncoding), size)
	case dwarf.TagTypedef, dwarf.TagEnumerationType, dwarf.TagRestrictType, dwarf.TagVolatileType, dwarf.TagAtomicType:
		t := r.of(entry)
		t.name = cmp.Or(name, t.name)
		return t
	case dwarf.TagConstType:
		t := r.of(entry)
		if t.target == nil {
			t.name = "const " + t.name
		}
		return t
	case dwarf.TagPointerType:
		return r.indirect(entry, schema.ByPointer, " *")
	case dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		return r.indirect(entry, schema.ByReference, " &")
	case dwarf.TagArrayType:
		return r.array(entry)
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		return r.record(entry, name, size)
	default:
		return dataType{name: name, bytes: size, itemBytes: size}
	}
}

func (r *typeReader) indirect(entry *dwarf.Entry, passedBy schema.Passing, sigil string) dataType {
	var target dataType
	if !r.inMember {
		target = r.of(entry)
	}
	return dataType{name: target.name + sigil, bytes: pointerBytes, itemBytes: pointerBytes, passedBy: passedBy, target: &target}
}

func baseType(name string, encoding, size int64) dataType {
	const boolean, complexFloat, float, signed, signedChar, unsigned, unsignedChar, utf = 2, 3, 4, 5, 6, 7, 8, 16
	t := dataType{name: name, bytes: size, itemBytes: size}
	switch encoding {
	case complexFloat:
		t.leaf = floatType(name, size/2)
	case float:
		t.leaf = floatType(name, size)
	case signed, signedChar:
		t.leaf = element.Named(fmt.Sprint("i", 8*size))
	case boolean, unsigned, unsignedChar, utf:
		t.leaf = element.Named(fmt.Sprint("u", 8*size))
	}
	return t
}

// floatType tells the two 16-bit formats apart by name, which is all that DWARF offers.
func floatType(name string, size int64) element.Type {
	switch {
	case size != 2:
		return element.Named(fmt.Sprint("f", 8*size))
	case strings.Contains(name, "bf16") || name == "real(kind=3)":
		return element.BF16
	case name == "_Float16" || name == "__fp16" || name == "half" || name == "real(kind=2)":
		return element.F16
	}
	return element.Unknown
}

func (r *typeReader) array(entry *dwarf.Entry) dataType {
	item := r.of(entry)
	t := dataType{name: item.name, leaf: item.leaf, bytes: item.bytes, itemBytes: item.itemBytes}
	dimensions := r.children(entry)
	for _, dimension := range dimensions {
		count := number(dimension, dwarf.AttrCount)
		if t.bytes *= count; count > 0 {
			t.name += fmt.Sprintf("[%d]", count)
		} else {
			t.name += "[]"
		}
	}
	if entry.Val(dwarf.AttrDataLocation) != nil {
		// ISO_Fortran_binding.h: a header of three words, and three more for each dimension.
		t.passedBy, t.descriptorBytes = schema.ByDescriptor, 3*pointerBytes*int64(1+len(dimensions))
	}
	return t
}

// record gives a struct its members' scalar type if they share one.
func (r *typeReader) record(entry *dwarf.Entry, name string, size int64) dataType {
	t := dataType{name: cmp.Or(name, "struct"), bytes: size, itemBytes: size, empty: size > 0}
	for _, child := range r.children(entry) {
		isData := child.Tag == dwarf.TagMember && child.Val(dwarf.AttrDeclaration) == nil
		if !isData && child.Tag != dwarf.TagInheritance {
			continue
		}
		member := r.member(child)
		t.addPointers(child, member)
		switch {
		case member.empty && !isData:
		case member.passedBy != "" || !t.empty && member.leaf != t.leaf:
			t.leaf, t.empty = element.Unknown, false
		default:
			t.leaf, t.empty = member.leaf, false
		}
	}
	if entry.Tag == dwarf.TagUnionType {
		t.pointers = nil // which member is in use is unknown
	}
	return t
}

func (t *dataType) addPointers(entry *dwarf.Entry, member dataType) {
	offset, isFixed := entry.Val(dwarf.AttrDataMemberLoc).(int64)
	name, inner := text(entry, dwarf.AttrName), member.pointers
	if member.passedBy == schema.ByPointer {
		inner = []pointerMember{{entry: entry}}
	}
	for _, p := range inner {
		if isFixed && len(t.pointers) < maxPointers {
			t.pointers = append(t.pointers, pointerMember{strings.Trim(name+"."+p.path, "."), offset + p.offset, p.entry})
		}
	}
}

// member returns a member's type, with no leaf for a bit field.
func (r *typeReader) member(entry *dwarf.Entry) dataType {
	if entry.Val(dwarf.AttrBitSize) != nil {
		return dataType{}
	}
	defer func(was bool) { r.inMember = was }(r.inMember)
	r.inMember = true
	return r.of(entry)
}

// children returns an entry's direct children.
func (r *typeReader) children(parent *dwarf.Entry) []*dwarf.Entry {
	if !parent.Children {
		return nil
	}
	entries := r.data.Reader()
	entries.Seek(parent.Offset)
	_, err := entries.Next()
	var children []*dwarf.Entry
	for err == nil {
		var child *dwarf.Entry
		if child, err = entries.Next(); child == nil || child.Tag == 0 {
			break
		}
		children = append(children, child)
		entries.SkipChildren()
	}
	r.err = cmp.Or(r.err, err)
	return children
}
