// Package layout divides a snapshot into named, typed buffers.
//
// A wrong type can turn an integer error into rounding, so whatever is not
// certain is left as bytes, which compare exactly.
package layout

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"kernlens/internal/element"
	"kernlens/internal/pattern"
	"kernlens/internal/rules"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/window"
	"kernlens/transforms/compare"
	"kernlens/transforms/mappings"
)

// Buffer is a stretch of a snapshot and how to compare it.
type Buffer struct {
	compare.Region
	Name, Argument, DeclaredType string
	TypeFrom, ExtentFrom         schema.Provenance

	// pooled is set when an argument of another type points into the buffer, as with a shared workspace.
	pooled bool

	// These give an element its index in the source's terms.
	itemBytes, skippedBytes int64
	isArray                 bool
}

// End returns the offset after the buffer.
func (b *Buffer) End() int64 { return b.Offset + b.Bytes }

// Element names the element at a snapshot offset: "x[12]", "pos[2]+4" or "sum".
func (b *Buffer) Element(offset int64) string {
	name, at := b.Name, offset-b.Offset
	if b.Name == schema.Outside {
		return "@" + strconv.FormatInt(offset, 10)
	}
	item := b.itemBytes
	if item == 0 && b.Type != element.Unknown {
		item = int64(b.Type.Size())
	}
	variable := pattern.Variable(name)
	knowsStart := variable == name || b.skippedBytes != 0
	if item > 0 && knowsStart && (b.isArray || b.Bytes > item) {
		at += b.skippedBytes
		name, at = fmt.Sprintf("%s[%d]", variable, at/item), at%item
	}
	if at != 0 || item == 0 {
		name += "+" + strconv.FormatInt(at, 10)
	}
	return name
}

// Launch is what is known about the memory of one recorded launch.
type Launch struct {
	Descriptor *schema.Descriptor
	Base       table.Null[uint64]
	Variables  []schema.Variable
	Entries    []mappings.Entry
	// Input is what existed at the launch; the output is no shorter.
	Input       window.Source
	OutputBytes int64
}

// Plan returns buffers that cover the output exactly once, in order. It fails
// if something lies past the snapshot's end, which means that it was cut.
func Plan(l Launch, settings rules.Set) ([]Buffer, error) {
	arguments := Arguments(l.Descriptor, l.Variables)
	buffers, entries, err := l.logged()
	if err != nil {
		return nil, err
	}
	unmatched := bindByAddress(buffers, entries, arguments)
	bindByName(buffers, entries, l.Variables, arguments)
	if err := l.bindMembers(buffers, entries, unmatched); err != nil {
		return nil, err
	}
	if buffers, err = l.addInferred(buffers, unmatched); err != nil {
		return nil, err
	}
	nameUniquely(buffers)
	return finish(buffers, settings, l.OutputBytes)
}

// Whole returns the one buffer of a raw file.
func Whole(t element.Type, bytes int64, settings rules.Set) ([]Buffer, error) {
	whole := Buffer{Name: "data", ExtentFrom: schema.FromFile, isArray: true, Region: compare.Region{Bytes: bytes}}
	whole.setType(t, schema.FromSettings)
	if t = cmp.Or(settings.ForBuffer(whole.Name, "").Type, t); bytes%int64(t.Size()) != 0 {
		return nil, fmt.Errorf("%d bytes is not a whole number of %s elements", bytes, t)
	}
	return finish([]Buffer{whole}, settings, bytes)
}

func (b *Buffer) setType(t element.Type, from schema.Provenance) {
	if t != element.Unknown {
		b.Type, b.TypeFrom = t, from
	}
}

// offset places an address in the arena. The old layout does not say how large
// that is, but has DeviceMemorySize to show a cut.
func (l Launch) offset(address uint64) (int64, bool) {
	size := l.Input.Len()
	if l.Descriptor.ArenaBytes.Valid {
		size = max(size, l.Descriptor.ArenaBytes.V)
	}
	return int64(address - l.Base.V), l.Base.Valid && address-l.Base.V < uint64(size)
}

// logged returns a buffer for each entry in the arena, and those entries.
func (l Launch) logged() (buffers []Buffer, entries []mappings.Entry, err error) {
	for _, e := range l.Entries {
		offset, inArena := l.offset(e.Address)
		if !inArena || e.Bytes == 0 {
			continue
		}
		b := Buffer{Region: compare.Region{Offset: offset, Bytes: e.Bytes}, ExtentFrom: schema.FromLog}
		b.nameAfter(e)
		if e.Bytes > l.Input.Len()-offset {
			return nil, nil, fmt.Errorf("the snapshot is cut, or the log is of another run: it puts %d bytes of %s at offset %d, "+
				"and the snapshot ends at %d", e.Bytes, cmp.Or(b.Name, "a buffer"), offset, l.Input.Len())
		}
		buffers, entries = append(buffers, b), append(entries, e)
	}
	return buffers, entries, nil
}

func (b *Buffer) nameAfter(e mappings.Entry) {
	if isSourceFile(e.Expression) {
		return
	}
	variable := pattern.Variable(e.Expression)
	section := e.Expression[len(variable):]
	b.Name, b.isArray = e.Expression, section != ""
	if strings.HasPrefix(section, "[0:") || strings.HasPrefix(section, "[:") {
		b.Name = variable
	} else if section != "" && !isMember(variable) {
		// For a member, the log counts from the start of the enclosing object.
		b.skippedBytes = e.Skipped
	}
}

func isMember(variable string) bool { return strings.ContainsAny(variable, ".>%") }

// isSourceFile recognises what flang 22 logs in place of a variable's name.
var isSourceFile = regexp.MustCompile(`(?i)^[^\[\]]*(/[^\[\]]*|\.f(90|95|03|08|18))$`).MatchString

// addInferred adds a buffer for each pointer that no logged buffer explains. It runs to whatever comes next.
func (l Launch) addInferred(logged []Buffer, pointers []Argument) ([]Buffer, error) {
	buffers, holding := logged, finder(logged)
	var inferred []Argument
	for _, p := range pointers {
		offset, inArena := l.offset(p.Word.V)
		if !inArena {
			continue
		}
		host := holding(offset)
		if offset == l.Input.Len() {
			host = holding(offset - 1) // a pointer one past the last buffer is no sign of a cut
		}
		if host != nil {
			host.pooled = host.pooled || p.Parameter.ElementType != host.Type.String()
			continue
		}
		if offset >= l.Input.Len() {
			return nil, fmt.Errorf("the snapshot is cut: argument %s points at offset %d, and the snapshot ends at %d",
				p.Name(), offset, l.Input.Len())
		}
		inferred = append(inferred, p)
	}
	slices.SortStableFunc(inferred, func(a, b Argument) int { return cmp.Compare(a.Word.V, b.Word.V) })
	for len(inferred) > 0 {
		p, n := inferred[0], 1
		for n < len(inferred) && inferred[n].Word == p.Word {
			n++
		}
		aliases := inferred[:n]
		inferred = inferred[n:]
		offset, _ := l.offset(p.Word.V)
		b := Buffer{Region: compare.Region{Offset: offset, Bytes: l.Input.Len() - offset}, ExtentFrom: schema.Inferred}
		b.bind(aliases)
		if size := p.Parameter.ObjectBytes; size > 0 && len(aliases) == 1 {
			b.Bytes = min(b.Bytes, size)
		}
		buffers = append(buffers, b)
	}
	sortAndTrim(buffers)
	return buffers, nil
}

// finder sorts the buffers, and returns a search for the one that holds a byte.
func finder(buffers []Buffer) func(offset int64) *Buffer {
	sortAndTrim(buffers)
	return func(offset int64) *Buffer {
		at := sort.Search(len(buffers), func(i int) bool { return buffers[i].End() > offset })
		if at == len(buffers) || buffers[at].Offset > offset {
			return nil
		}
		return &buffers[at]
	}
}

func sortAndTrim(buffers []Buffer) {
	slices.SortStableFunc(buffers, func(a, b Buffer) int { return cmp.Compare(a.Offset, b.Offset) })
	for i := 1; i < len(buffers); i++ {
		buffers[i-1].Bytes = min(buffers[i-1].Bytes, buffers[i].Offset-buffers[i-1].Offset)
	}
}

// nameUniquely adds the offset where a name is missing or taken.
func nameUniquely(buffers []Buffer) {
	taken := make(map[string]bool, len(buffers))
	for i := range buffers {
		b := &buffers[i]
		if b.Name == "" || taken[b.Name] {
			b.Name += "@" + strconv.FormatInt(b.Offset, 10)
		}
		taken[b.Name] = true
	}
}
