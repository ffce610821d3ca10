// Package record reads the small files of LLVM's kernel recordings: it groups
// them by name, and decodes descriptors and globals.
package record

import (
	"regexp"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

var suffixes = []struct {
	suffix string
	role   schema.Role
	layout schema.Layout // set for snapshots, whose suffixes only LLVM uses
}{
	{schema.DescriptorSuffix, schema.DescriptorFile, ""},
	{".globals", schema.GlobalsFile, ""},
	{".image", schema.ImageFile, ""},
	{".record_input", schema.InputFile, schema.NewLayout},
	{".record_output", schema.RecordFile, schema.NewLayout},
	{".replay_output", schema.ReplayFile, schema.NewLayout},
	{".memory", schema.InputFile, schema.OldLayout},
	{".original.output", schema.RecordFile, schema.OldLayout},
	{".replay.output", schema.ReplayFile, schema.OldLayout},
}

// Classify returns the stem of a file's name and the role that its suffix suggests, if any.
func Classify(name string) (stem string, role schema.Role, layout schema.Layout) {
	for _, s := range suffixes {
		if at := len(name) - len(s.suffix); at > 0 && name[at] == '.' && strings.EqualFold(name[at:], s.suffix) {
			return name[:at], s.role, s.layout
		}
	}
	return name, "", ""
}

// FileName returns what LLVM calls the file that has a role in a recording.
func FileName(stem string, role schema.Role, layout schema.Layout) string {
	for _, s := range suffixes {
		if s.role == role && (s.layout == "" || s.layout == layout) {
			return stem + s.suffix
		}
	}
	return ""
}

// A 64-bit hash has fewer than ten digits once in 10^10.
var hashedStem = regexp.MustCompile(`^\d{10,20}_\d{10,20}$`)

// LayoutOfStem returns the layout in which LLVM would choose this stem, if any.
func LayoutOfStem(stem string) schema.Layout {
	switch {
	case strings.HasPrefix(stem, kernelname.Prefix):
		return schema.OldLayout
	case hashedStem.MatchString(stem):
		return schema.NewLayout
	}
	return ""
}

// Group sorts a folder's names into file sets, in order of first appearance.
// A stem makes a set if it has a snapshot or is one that LLVM would choose.
// Clashes are further files for a role that a set has filled.
func Group(names []string) (sets table.Batch[schema.FileSet], clashes []string) {
	all, index := make([]schema.FileSet, 0, len(names)/4), make(map[string]int, len(names)/4)
	for _, name := range names {
		stem, role, layout := Classify(name)
		if role == "" {
			continue
		}
		i, seen := index[stem]
		if !seen {
			i, index[stem] = len(all), len(all)
			all = append(all, schema.FileSet{Stem: stem})
		}
		if slot := all[i].File(role); *slot == "" {
			*slot = name
		} else {
			clashes = append(clashes, name)
		}
		if layout != "" {
			all[i].Layout = layout
		}
	}
	recordings := all[:0]
	for _, set := range all {
		if set.Layout == "" {
			set.Layout = LayoutOfStem(set.Stem)
		}
		if set.Layout != "" {
			recordings = append(recordings, set)
		}
	}
	return schema.FileSets.Batch(recordings), clashes
}
