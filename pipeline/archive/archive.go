// Package archive keeps campaigns of captures for years, each with its
// analysis, in a folder that stores every repeated chunk once.
//
// [Add] and [Copy] write; [List], [Verify] and [Restore] read. Any number of
// processes may do so at once, with no locks. An error means that the work
// could not be done; one that wraps [ErrDamaged] means that damage was found.
// docs/archive-format.md specifies the files.
package archive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kernlens/internal/atomicdir"
	"kernlens/internal/chunkstore"
	"kernlens/internal/manifest"
)

const (
	formatName    = "kernlens-archive"
	formatVersion = 1

	markerName      = manifest.ArchiveMarker
	markerText      = `{"format":"kernlens-archive","version":1}` + "\n"
	packsFolder     = "packs"
	campaignsFolder = "campaigns"
	// catalogFolder has an empty file for each campaign, so that the loss of a whole one shows.
	catalogFolder = "catalog"
	scratchFolder = "tmp"
)

// Errors that callers may want to tell apart.
var (
	ErrDamaged   = errors.New("the archive is damaged")
	ErrNameInUse = errors.New("the name is in use")
)

// archive is an archive's folder.
type archive struct {
	path string
	// badMarker says what is wrong with the file that gives the version. The rest can be read without it.
	badMarker error
}

func open(path string) (*archive, error) {
	a := &archive{path: path}
	text, err := os.ReadFile(a.join(markerName))
	if string(text) == markerText {
		return a, nil
	}
	var marker struct {
		Format  string
		Version *int
	}
	if json.Unmarshal(text, &marker) == nil && marker.Format == formatName && marker.Version != nil && *marker.Version != formatVersion {
		return nil, unknownVersion(path, *marker.Version)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err != nil && (!isFolder(a.join(packsFolder)) || !isFolder(a.join(campaignsFolder))) {
		return nil, fmt.Errorf("%s is not an archive: it has no %s", path, markerName)
	}
	a.badMarker = fmt.Errorf("it must be the one line %s", strings.TrimSpace(markerText))
	return a, nil
}

var errUnknownVersion = errors.New("unknown version")

func unknownVersion(path string, version int) error {
	return fmt.Errorf("%w: %s has archive format %d, and this kernlens reads format %d", errUnknownVersion, path, version, formatVersion)
}

// openToWrite starts an archive if the folder is absent or empty.
func openToWrite(path string) (*archive, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	empty, err := isEmpty(path)
	if err == nil && empty {
		err = writeMarker(path)
	}
	if err != nil {
		return nil, err
	}
	a, err := open(path)
	if err != nil {
		return nil, err
	}
	if a.badMarker != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrDamaged, a.join(markerName), a.badMarker)
	}
	for _, folder := range []string{packsFolder, campaignsFolder, catalogFolder, scratchFolder} {
		if err := os.MkdirAll(a.join(folder), 0o777); err != nil {
			return nil, err
		}
	}
	return a, atomicdir.Sync(path)
}

// isEmpty overlooks what a killed process left, and what a new file system has.
func isEmpty(folder string) (bool, error) {
	entries, err := os.ReadDir(folder)
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !atomicdir.IsScratch(e.Name()) && e.Name() != "lost+found" }), err
}

// writeMarker may race with another process, which writes the same bytes.
func writeMarker(folder string) error {
	scratch := atomicdir.ScratchIn(folder)
	defer os.RemoveAll(scratch)
	if err := os.WriteFile(scratch, []byte(markerText), 0o666); err != nil {
		return err
	}
	if err := atomicdir.Sync(scratch); err != nil {
		return err
	}
	_ = atomicdir.Sync(filepath.Join(folder, "..")) // it may not be ours to read
	return os.Rename(scratch, filepath.Join(folder, markerName))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (a *archive) join(names ...string) string { return filepath.Join(a.path, filepath.Join(names...)) }

func (a *archive) checkFree(name string) error {
	if _, err := os.Lstat(a.join(campaignsFolder, name)); err == nil {
		return fmt.Errorf("%w: %s already has a campaign %q", ErrNameInUse, a.path, name)
	}
	return nil
}

// checkName keeps a campaign's name to what can be a visible folder's.
func checkName(name string) error {
	const maxBytes = 200
	if name == "" || len(name) > maxBytes || name[0] == '.' || !utf8.ValidString(name) ||
		strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%q cannot name a campaign: a name is 1 to %d bytes of text with no slash, and does not start with a dot", name, maxBytes)
	}
	return nil
}

const allChunks = math.MaxInt

// index reads the tables of the archive's packs, newest first.
func (a *archive) index(ctx context.Context, maxChunks int) (*chunkstore.Index, error) {
	packs, err := chunkstore.ListPacks(a.join(packsFolder))
	if err != nil {
		return nil, err
	}
	return chunkstore.NewIndex(ctx, a.join(packsFolder), packs, maxChunks)
}

// workers is limited so that memory and open files are, and a file system is busy long before that.
func workers(jobs int) int {
	const most = 16
	return min(cmp.Or(max(jobs, 0), runtime.GOMAXPROCS(0)), most)
}
