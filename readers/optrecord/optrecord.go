// Package optrecord reads the remarks about SYCL kernel arguments in an LLVM
// optimisation record (.opt.yaml), the only file that has their names.
//
// It goes line by line, as LLVM writes one scalar to a line. A record can hold
// gigabytes of other remarks, which a YAML library would take minutes to decode.
package optrecord

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// Signature is in every remark about an argument.
const Signature = "'Arg '"

// Places in a remark's list of Args.
const (
	ordinalItem     = 1
	descriptionItem = 3
	variableItem    = 4
	fieldItem       = 6
	typeItem        = 8
	bytesItem       = 11
	items           = 13
)

var placePattern = regexp.MustCompile(`File: *(.*), *Line: *(\d+),`)

// remark is one YAML document.
type remark struct {
	start           int64
	isSycl, ended   bool
	function, place string
	items           []string
}

type record struct {
	described syclabi.Described
	found     bool

	kernel       schema.Sighting
	arguments    []syclabi.Argument
	descriptions []string
}

// Read reads a record, and reports whether it has remarks about arguments. After an error, it keeps the kernels that were whole.
func Read(_ string, lines *textfile.Lines) (file schema.SyclFile, found bool, err error) {
	var r record
	var open remark
	for err == nil && lines.Next() {
		switch line := lines.Raw(); {
		case bytes.HasPrefix(line, []byte("--- !")):
			open.ended = true
			err = r.take(&open)
			open = remark{start: lines.Number(), items: open.items[:0]}
		case !lines.Terminated() && len(line) > 0 && len(bytes.Trim(line, "- ")) == 0:
			open.ended = false // the next remark has only begun
		case open.start > 0 && bytes.HasPrefix(line, []byte("Pass:")):
			open.isSycl = scalar(line) == "sycl"
		case open.isSycl:
			open.add(line)
		}
	}
	if err == nil {
		err = r.take(&open)
	}
	// A remark that has not got as far as its pass may have been the kernel's next argument.
	if err == nil && r.found && open.start >= lines.Number()-1 {
		err = diag.AtLine(open.start, "this remark is cut")
	}
	if err = cmp.Or(lines.Err(), err); err == nil {
		r.endKernel()
	}
	return r.described.File(), r.found, err
}

func (m *remark) add(line []byte) {
	switch {
	case string(line) == "...":
		m.ended = true
	case bytes.HasPrefix(line, []byte("- ")):
		m.items = append(m.items, scalar(line))
	case bytes.HasPrefix(line, []byte("Function:")):
		m.function = scalar(line)
	case m.function == "" && len(m.place) < textfile.MaxLine && !bytes.HasPrefix(line, []byte("Name:")):
		m.place += string(line) // DebugLoc may wrap
	}
}

// scalar returns the value after a line's key.
func scalar(line []byte) string {
	_, value, _ := bytes.Cut(line, []byte(":"))
	return unquote(string(bytes.TrimSpace(value)))
}

func unquote(text string) string {
	if len(text) >= 2 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return strings.ReplaceAll(text[1:len(text)-1], "''", "'")
	}
	if unquoted, err := strconv.Unquote(text); err == nil {
		return unquoted
	}
	return text
}

func (r *record) take(m *remark) error {
	if !m.isSycl || len(m.items) > 0 && m.items[0] != "Arg " && len(m.items[0]) >= len(Signature) {
		return nil
	}
	r.found = true
	if len(m.items) != items || m.function == "" || !m.ended {
		return diag.AtLine(m.start, "this remark about an argument is cut or malformed")
	}
	if m.items[ordinalItem] == "0" {
		r.endKernel()
		r.kernel = schema.Sighting{Kernel: m.function, SizesFrom: schema.FromOptRecord}
		if match := placePattern.FindStringSubmatch(m.place); match != nil {
			line, err := strconv.ParseInt(match[2], 10, 64)
			r.kernel.SourceFile, r.kernel.Line = unquote(match[1]), table.If(err == nil && line > 0, line)
		}
	}
	size, err := strconv.ParseUint(m.items[bytesItem], 10, 40)
	switch {
	case m.function != r.kernel.Kernel || m.items[ordinalItem] != strconv.Itoa(len(r.arguments)):
		return diag.AtLine(m.start, "the remark about this kernel's previous argument is missing")
	case err != nil:
		return diag.AtLine(m.start, "this argument's size is not a number of bytes")
	}
	field := strings.TrimSuffix(strings.TrimSpace(strings.TrimPrefix(m.items[fieldItem], "Field:")), ",")
	declaration := schema.Declaration{Name: cmp.Or(field, m.items[variableItem])}
	if m.items[typeItem] != "Compiler generated" {
		declaration.TypeName = m.items[typeItem]
	}
	r.arguments = append(r.arguments, syclabi.Argument{Bytes: int64(size), Declaration: declaration})
	r.descriptions = append(r.descriptions, m.items[descriptionItem])
	r.markAccessor()
	return nil
}

// markAccessor knows an accessor by its four arguments, as its type may go by an alias.
func (r *record) markAccessor() {
	first := len(r.arguments) - len(syclabi.AccessorParts)
	if first < 0 {
		return
	}
	parts, description := r.arguments[first:], r.descriptions[first]
	for i, typeName := range []string{"*", "range<", "range<", "id<"} {
		if !strings.Contains(parts[i].TypeName, typeName) || parts[i].Name != parts[0].Name || r.descriptions[first+i] != description {
			return
		}
	}
	object := syclabi.AccessorObject
	if strings.HasSuffix(description, "stream,") {
		object = syclabi.StreamObject
	}
	for i := range parts {
		parts[i].Object, parts[i].Part = object, syclabi.AccessorParts[i]
	}
}

func (r *record) endKernel() {
	if len(r.arguments) > 0 {
		r.described.Add(r.kernel, r.arguments)
	}
	r.arguments, r.descriptions = r.arguments[:0], r.descriptions[:0]
}
