package pipeline

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/atomicdir"
	"kernlens/internal/manifest"
	"kernlens/internal/ordered"
	"kernlens/internal/schema"
)

// folder is the files directly in one directory.
type folder struct {
	place schema.Place
	path  string // with no links in it
	files []string
	// special holds the names of pipes, sockets and devices, which must not be opened.
	special map[string]bool
	// named holds the files given as paths, if the folder itself was not given.
	named map[string]bool
	err   error

	subfolders, links []string
}

func (f *folder) child(name, realPath string) *folder {
	return &folder{path: realPath, place: f.place.Child(name)}
}

func (f *folder) holdsFilesOf(other *folder) bool {
	return len(other.files) > 0 && (strings.HasPrefix(other.path+"/", f.path+"/") || strings.HasPrefix(other.place.Prefix, f.place.Prefix))
}

// walker lists every folder under some roots once, however they overlap or link to one another.
type walker struct {
	pool    *ordered.Pool
	visited map[string]*folder
	folders []*folder
}

// discover returns the folders under the roots, in path order.
func (r *run) discover(ctx context.Context, roots []root) ([]*folder, error) {
	w := walker{pool: r.pool, visited: map[string]*folder{}}
	tops := make([]*folder, len(roots))
	var whole []*folder
	for i, root := range roots {
		realPath, err := filepath.EvalSymlinks(root.folder)
		if err != nil {
			return nil, err
		}
		tops[i] = &folder{path: realPath, place: root.place(r.options.Settings.Run)}
		if root.file == "" {
			whole = append(whole, tops[i])
		}
	}
	if err := w.walk(ctx, whole); err != nil {
		return nil, err
	}
	for i, root := range roots {
		if root.file != "" {
			w.name(tops[i], root.file)
		} else if len(roots) > 1 && tops[i].err == nil && !slices.ContainsFunc(w.folders, tops[i].holdsFilesOf) {
			r.warnings = append(r.warnings, r.paths[i]+" holds no files")
		}
	}
	folders := slices.DeleteFunc(w.folders, func(f *folder) bool { return len(f.files) == 0 && f.err == nil })
	slices.SortFunc(folders, func(a, b *folder) int { return comparePaths(a.place.Prefix, b.place.Prefix) })
	return folders, nil
}

// comparePaths keeps a folder's contents together, whatever its siblings are called.
func comparePaths(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}

func (w *walker) claim(f *folder) bool {
	if w.visited[f.path] != nil {
		return false
	}
	w.visited[f.path], w.folders = f, append(w.folders, f)
	return true
}

// walk goes level by level, and follows links last, so that a folder goes by its real name if it has one here.
func (w *walker) walk(ctx context.Context, level []*folder) error {
	var linked []*folder
	for len(level)+len(linked) > 0 {
		if len(level) == 0 {
			level, linked = linked, nil
		}
		level = slices.DeleteFunc(level, func(f *folder) bool { return !w.claim(f) })
		if err := ordered.Each(ctx, w.pool, len(level), func(i int) error { level[i].list(); return nil }); err != nil {
			return err
		}
		var next []*folder
		for _, f := range level {
			for _, name := range f.subfolders {
				next = append(next, f.child(name, filepath.Join(f.path, name)))
			}
			for _, name := range f.links {
				target, err := filepath.EvalSymlinks(filepath.Join(f.path, name))
				// A link back up would bring in everything beside the path given.
				if err == nil && !strings.HasPrefix(f.path+"/", strings.TrimSuffix(target, "/")+"/") {
					linked = append(linked, f.child(name, target))
				}
			}
		}
		level = next
	}
	return nil
}

// name selects one file, unless its whole folder is selected already.
func (w *walker) name(f *folder, file string) {
	if w.claim(f) {
		f.list()
		f.named = map[string]bool{}
	}
	// Listing leaves out a result folder's files, and naming one must still be an error.
	f = w.visited[f.path]
	if at, found := slices.BinarySearch(f.files, file); !found {
		f.files = slices.Insert(f.files, at, file)
	}
	if f.named != nil {
		f.named[file] = true
	}
}

func (f *folder) list() {
	dir, err := os.Open(f.path)
	if f.err = err; err != nil {
		return
	}
	defer dir.Close()
	// Sorting the names costs half as much as os.ReadDir's sorting of the entries.
	entries, err := dir.ReadDir(-1)
	f.err, f.files = err, make([]string, 0, len(entries))
	for _, entry := range entries {
		name, kind := entry.Name(), entry.Type()
		folders := &f.subfolders
		if kind&fs.ModeSymlink != 0 {
			// A dangling link stays a file, which fails if it is one of ours.
			kind, folders = 0, &f.links
			if info, err := os.Stat(filepath.Join(f.path, name)); err == nil {
				kind = info.Mode().Type()
			}
		}
		switch {
		case kind.IsDir() && atomicdir.IsScratch(name):
		case kind.IsDir():
			*folders = append(*folders, name)
		case kind.IsRegular():
			f.files = append(f.files, name)
		default:
			if f.special == nil {
				f.special = map[string]bool{}
			}
			f.files, f.special[name] = append(f.files, name), true
		}
	}
	slices.Sort(f.files)
	slices.Sort(f.subfolders)
	slices.Sort(f.links)
	f.dropResult()
	if _, found := slices.BinarySearch(f.files, manifest.WorkMarker); found {
		f.files, f.subfolders, f.links = nil, nil, nil
	}
}

// dropResult passes over a result folder's own files, and keeps any others.
func (f *folder) dropResult() {
	if _, found := slices.BinarySearch(f.files, manifest.FileName); !found {
		return
	}
	if m, err := manifest.Read(f.path); err == nil {
		ours := m.Files()
		f.files = slices.DeleteFunc(f.files, func(name string) bool { return slices.Contains(ours, name) })
	}
}
