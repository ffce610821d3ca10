package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"kernlens/internal/atomicdir"
)

// contents returns the names of the campaigns that are there, and of those that the catalog has and are not.
func (a *archive) contents() (present, gone []string, err error) {
	// A campaign appears before its entry, so read in this order, one that is being added never seems gone.
	entered, err := a.namesIn(catalogFolder)
	if err != nil {
		return nil, nil, err
	}
	present, err = a.namesIn(campaignsFolder)
	present = slices.DeleteFunc(present, func(name string) bool { return !isFolder(a.join(campaignsFolder, name)) })
	return present, without(entered, present), err
}

// namesIn returns, sorted, the names in a folder that could be a campaign's.
func (a *archive) namesIn(folder string) (names []string, err error) {
	entries, err := os.ReadDir(a.join(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if checkName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func without(names, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

// updateCatalog enters every campaign that has no entry, as one whose writer was killed at the very end may not.
func (a *archive) updateCatalog() error {
	present, _, err := a.contents()
	if err != nil {
		return err
	}
	entered, err := a.namesIn(catalogFolder)
	for _, name := range without(present, entered) {
		err = errors.Join(err, os.WriteFile(a.join(catalogFolder, name), nil, 0o666))
	}
	return errors.Join(err, atomicdir.Sync(a.join(catalogFolder)))
}

func (a *archive) goneCampaign(name string) Damage {
	return Damage{
		Campaign: name, Path: filepath.Join(campaignsFolder, name),
		Cause: fmt.Errorf("%w; if it was deleted on purpose, delete %s too", errMissing, a.join(catalogFolder, name)),
	}
}
