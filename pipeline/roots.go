package pipeline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/schema"
)

// root is a path that the user gave.
type root struct {
	folder string // absolute
	file   string // set if the path names a file in folder
	prefix string // starts the sources of its files
}

func (r root) place(run string) schema.Place {
	return schema.RootPlace(run, filepath.ToSlash(r.folder), r.prefix)
}

// resolveRoots checks the paths and gives each a prefix. The sides of a diff
// get different ones even if they are one folder.
func resolveRoots(paths []string, areSides bool) ([]root, error) {
	if len(paths) == 0 {
		return nil, errors.New("no path was given")
	}
	roots := make([]root, len(paths))
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
		if roots[i].folder, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		if !info.IsDir() {
			roots[i].folder, roots[i].file = filepath.Dir(roots[i].folder), filepath.Base(roots[i].folder)
		}
	}
	for depth := 0; !prefixesDiffer(roots); depth++ {
		for i := range roots {
			elements := strings.Split(filepath.ToSlash(roots[i].folder), "/")
			roots[i].prefix = strings.TrimSuffix(strings.Join(elements[max(0, len(elements)-depth-1):], "/"), "/") + "/"
		}
	}
	if areSides && roots[0] == roots[1] {
		roots[0].prefix, roots[1].prefix = "first/", "second/"
	}
	return roots, nil
}

func prefixesDiffer(roots []root) bool {
	folders := map[string]string{}
	return !slices.ContainsFunc(roots, func(r root) bool {
		other, taken := folders[r.prefix]
		folders[r.prefix] = r.folder
		return taken && other != r.folder
	})
}
