package archive

import (
	"cmp"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/filelist"
	"kernlens/internal/schema"
	"kernlens/readers/record"
)

// maxGroup bounds the files that one worker has open.
const maxGroup = 8

// group is one thing in a folder, or a recording's snapshots, which are read side by side with the record output first.
type group struct {
	// kind is empty for a pipe, socket or device.
	kind   filelist.Kind
	folder string // below the campaign's
	names  []string
}

func (g group) path(i int) string { return path.Join(g.folder, g.names[i]) }

// groups yields things to store, the same each time if nothing has changed, and ends after the first error.
type groups = iter.Seq2[group, error]

// walk yields a folder and all that is in it, each folder before its contents. It follows no link.
func walk(root string) groups {
	return func(yield func(group, error) bool) {
		if yield(group{filelist.Folder, ".", []string{"."}}, nil) {
			walkFolder(root, ".", yield)
		}
	}
}

func walkFolder(root, folder string, yield func(group, error) bool) bool {
	entries, err := os.ReadDir(filepath.Join(root, folder))
	if err != nil {
		yield(group{}, err)
		return false
	}
	var files []string
	var others []group
	for _, entry := range entries {
		if kind := kindOf(entry.Type()); kind == filelist.File {
			files = append(files, entry.Name())
		} else {
			others = append(others, group{kind, folder, []string{entry.Name()}})
		}
	}
	for _, g := range append(groupFiles(filelist.File, folder, files), others...) {
		if !yield(g, nil) || g.kind == filelist.Folder && !walkFolder(root, g.path(0), yield) {
			return false
		}
	}
	return true
}

func kindOf(mode fs.FileMode) filelist.Kind {
	switch {
	case mode.IsRegular():
		return filelist.File
	case mode.IsDir():
		return filelist.Folder
	case mode&fs.ModeSymlink != 0:
		return filelist.Link
	}
	return ""
}

// groupFiles puts each input and replay with its record output. A replay at
// another launch size shares only the first half of that one's stem.
func groupFiles(kind filelist.Kind, folder string, names []string) []group {
	var all []group
	byStem, byKernel := map[string]int{}, map[string]int{}
	for _, name := range names {
		if stem, role, _ := record.Classify(name); role == schema.RecordFile {
			all = append(all, group{kind, folder, []string{name}})
			byStem[stem], byKernel[kernelHash(stem)] = len(all), len(all)
		}
	}
	for _, name := range names {
		stem, role, _ := record.Classify(name)
		switch place := cmp.Or(byStem[stem], byKernel[kernelHash(stem)]); {
		case role == schema.RecordFile:
		case role.IsSnapshot() && place > 0 && len(all[place-1].names) < maxGroup:
			all[place-1].names = append(all[place-1].names, name)
		default:
			all = append(all, group{kind, folder, []string{name}})
		}
	}
	slices.SortFunc(all, func(a, b group) int { return strings.Compare(a.names[0], b.names[0]) })
	return all
}

func kernelHash(stem string) string {
	hash, _, _ := strings.Cut(stem, "_")
	return cmp.Or(hash, stem)
}

// inBatches passes a sequence to visit in slices whose weights add up to about limit.
func inBatches[T any](items iter.Seq2[T, error], limit int, weight func(T) int, visit func([]T) error) error {
	var batch []T
	total := 0
	for item, err := range items {
		if err != nil {
			return err
		}
		batch = append(batch, item)
		if total += weight(item); total >= limit {
			if err := visit(batch); err != nil {
				return err
			}
			batch, total = nil, 0
		}
	}
	return visit(batch)
}
