package layout

import (
	"cmp"
	"slices"
	"strconv"

	"kernlens/internal/element"
	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/transforms/mappings"
)

// Argument is one word passed to a kernel.
type Argument struct {
	Ordinal int
	// Word is unknown where the descriptor's words are useless.
	Word table.Null[uint64]
	// Parameter is never nil; without DWARF its fields are empty.
	Parameter *schema.Variable
}

var unknownParameter schema.Variable

// Name returns the parameter's name, or argN.
func (a Argument) Name() string { return cmp.Or(a.Parameter.Name, "arg"+strconv.Itoa(a.Ordinal)) }

// Arguments joins a descriptor's words with the kernel's parameters. DWARF
// lists dyn_ptr in its place, so it does not matter whether that is first or last.
func Arguments(d *schema.Descriptor, variables []schema.Variable) []Argument {
	arguments, usable := make([]Argument, len(d.Words)), !holdsSlotAddresses(d)
	for i, word := range d.Words {
		arguments[i] = Argument{Ordinal: i, Word: table.If(usable, uint64(word)), Parameter: &unknownParameter}
		if i < len(variables) && variables[i].Scope == schema.PositionalParameter {
			arguments[i].Parameter = &variables[i]
		}
	}
	return arguments
}

// holdsSlotAddresses detects LLVM 19 to 22, which save where each argument was
// on the host instead of its value.
func holdsSlotAddresses(d *schema.Descriptor) bool {
	if d.Layout != schema.OldLayout || !d.Base.Valid || len(d.Words) == 0 {
		return false
	}
	for i, word := range d.Words {
		if word != d.Words[0]+8*int64(i) || word <= 0 || uint64(word)-d.Base.V < uint64(d.InputBytes.V) {
			return false
		}
	}
	return true
}

// bind names a buffer after the first of the arguments that lead to it, and types it if they agree.
func (b *Buffer) bind(arguments []Argument) {
	if len(arguments) == 0 {
		return
	}
	p := arguments[0].Parameter
	b.Argument = p.Name
	named := b.Name != ""
	b.Name = cmp.Or(b.Name, arguments[0].Name())
	if slices.ContainsFunc(arguments, func(a Argument) bool { return a.Parameter.ElementType != p.ElementType }) {
		return
	}
	t := element.Named(p.ElementType)
	if b.ExtentFrom == schema.FromLog && b.Bytes%int64(t.Size()) != 0 {
		return
	}
	b.DeclaredType = p.DeclaredType
	b.setType(t, schema.FromDWARF)
	// A member mapped by itself is not a whole item of its parameter's type.
	if !isMember(b.Name) || p.Scope == schema.PointerMember {
		b.itemBytes = p.ItemBytes
	}
	b.isArray = b.isArray || !named && p.PassedBy == schema.ByPointer
}

// bindByAddress binds an argument to the entry whose element 0 it addresses,
// never to one that it merely points into. It returns the other possible pointers.
func bindByAddress(buffers []Buffer, entries []mappings.Entry, arguments []Argument) []Argument {
	byOrigin := make(map[uint64][]int, len(entries))
	for i, e := range entries {
		byOrigin[e.Origin()] = append(byOrigin[e.Origin()], i)
	}
	claims, unmatched := make([][]Argument, len(entries)), make([]Argument, 0, len(arguments))
	for _, a := range arguments {
		if !a.Word.Valid || a.Parameter.PassedBy == schema.ByValue {
			continue
		}
		candidates := byOrigin[a.Word.V]
		if len(candidates) == 0 {
			unmatched = append(unmatched, a)
		}
		// A section's element 0 can fall exactly on another buffer's start.
		if len(candidates) > 1 {
			candidates = slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !answersTo(entries[i], a.Parameter.Name) })
		}
		if len(candidates) == 1 {
			claims[candidates[0]] = append(claims[candidates[0]], a)
		}
	}
	for i := range claims {
		if buffers[i].Argument != "" {
			continue
		}
		buffers[i].bind(claims[i])
		if buffers[i].Name == buffers[i].Argument && entries[i].Expression == "" {
			buffers[i].skippedBytes = entries[i].Skipped
		}
	}
	return unmatched
}

// answersTo reports whether the kernel knows an entry by this name: the name
// in its own region if the log shows one, else the name that created the entry.
func answersTo(e mappings.Entry, name string) bool {
	expressions := e.Uses
	if len(expressions) == 0 {
		expressions = []string{e.Expression}
	}
	return name != "" && slices.ContainsFunc(expressions, func(x string) bool { return pattern.Variable(x) == name })
}

// bindByName serves Fortran, whose parameters do not line up with the words,
// and LLVM 19 to 22, whose words are useless.
func bindByName(buffers []Buffer, entries []mappings.Entry, variables []schema.Variable, arguments []Argument) {
	claims := make([][]Argument, len(entries))
	for i, v := range variables {
		isParameter := v.Scope == schema.PositionalParameter || v.Scope == schema.NamedParameter
		byAddress := v.Scope == schema.PositionalParameter && arguments[i].Word.Valid
		if byAddress || !isParameter || v.PassedBy == schema.ByValue {
			continue
		}
		if at, ok := onlyEntryNamed(v, entries, arguments); ok {
			claims[at] = append(claims[at], Argument{Parameter: &variables[i]})
		}
	}
	for i := range claims {
		buffers[i].bind(claims[i])
	}
}

// onlyEntryNamed finds a parameter's data where that is certain. A name from
// outside the kernel's region may be another scope's variable, so it counts
// only if the kernel is seen to receive that variable.
func onlyEntryNamed(v schema.Variable, entries []mappings.Entry, arguments []Argument) (at int, ok bool) {
	var data []int
	received := false
	for i, e := range entries {
		if !answersTo(e, v.Name) {
			continue
		}
		passed := len(e.Uses) > 0 || slices.ContainsFunc(arguments, func(a Argument) bool { return a.Word == table.Some(e.Origin()) })
		// An allocatable's argument is its descriptor, which is mapped under the same name as its data.
		isDescriptor := v.PassedBy == schema.ByDescriptor && e.Bytes == v.ObjectBytes
		if !isDescriptor {
			data = append(data, i)
		}
		received = received || passed && (isDescriptor || v.PassedBy != schema.ByDescriptor)
	}
	if len(data) != 1 || !received {
		return 0, false
	}
	return data[0], true
}
