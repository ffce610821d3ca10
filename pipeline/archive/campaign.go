package archive

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kernlens/internal/chunkstore"
	"kernlens/internal/filelist"
)

const (
	recordName   = "campaign.json"
	resultFolder = "result"
)

// listNames are two copies of the list of files, since one flipped bit in it would lose them all.
var listNames = [2]string{"files-1.zst", "files-2.zst"}

// Campaign describes a stored campaign.
type Campaign struct {
	// Name is its folder's.
	Name string `json:"name,omitempty"`
	// Date is the date of the run, and Added when it was first archived.
	Date   time.Time         `json:"date"`
	Added  time.Time         `json:"added"`
	Labels map[string]string `json:"labels"`
	// Source is the folder that was added.
	Source string `json:"source"`
	Files  int64  `json:"files"`
	Bytes  int64  `json:"bytes"`
	// StoredBytes is how much the archive grew: its new packs, its lists of files and its result.
	StoredBytes int64 `json:"stored_bytes"`
	// Verdicts is nil if the campaign holds nothing that kernlens reads, and then it has no result folder.
	Verdicts *Verdicts `json:"verdicts"`
}

// Verdicts are the columns of these names in the result's runs table.
type Verdicts struct {
	ExitCode        int64 `json:"exit_code"`
	Identical       int64 `json:"identical"`
	WithinTolerance int64 `json:"within_tolerance"`
	Diverged        int64 `json:"diverged"`
	NotComparable   int64 `json:"not_comparable"`
	NotReplayed     int64 `json:"not_replayed"`
	BelowMinimum    int64 `json:"below_minimum"`
	Unproven        int64 `json:"unproven"`
	OverLimit       int64 `json:"over_limit"`
	KnownFailures   int64 `json:"known_failures"`
	FilesFailed     int64 `json:"files_failed"`
}

// campaignRecord is campaign.json.
type campaignRecord struct {
	Version     int    `json:"version"`
	ToolVersion string `json:"tool_version"`
	Campaign
	Packs []chunkstore.PackName `json:"packs"`
}

// campaignFolder is a campaign's own files, as they are now.
type campaignFolder struct {
	archive    *archive
	name, path string
	sums       checksums
}

func (a *archive) campaign(name string) (*campaignFolder, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	c := &campaignFolder{archive: a, name: name, path: a.join(campaignsFolder, name)}
	if !isFolder(c.path) {
		if exists(a.join(catalogFolder, name)) {
			return nil, fmt.Errorf("%w: %s", ErrDamaged, a.goneCampaign(name))
		}
		return nil, fmt.Errorf("%s has no campaign %q", a.path, name)
	}
	c.sums = readChecksums(c.path)
	return c, nil
}

func (c *campaignFolder) damage(file string, cause error) Damage {
	return Damage{Campaign: c.name, Path: filepath.Join(campaignsFolder, c.name, file), Cause: cause}
}

func (c *campaignFolder) lost(path string, cause error) Damage {
	return Damage{Campaign: c.name, Path: path, Lost: true, Cause: cause}
}

// record reads campaign.json. An error other than errUnknownVersion is damage.
func (c *campaignFolder) record() (campaignRecord, error) {
	var record campaignRecord
	if err := c.sums.check(recordName); err != nil {
		return record, err
	}
	text, err := os.ReadFile(filepath.Join(c.path, recordName))
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	switch {
	case record.Version > formatVersion:
		return campaignRecord{}, unknownVersion(c.path, record.Version)
	case err != nil:
		return campaignRecord{}, err
	case record.Version != formatVersion:
		return campaignRecord{}, errors.New("it gives no version")
	case slices.ContainsFunc(record.Packs, func(name chunkstore.PackName) bool { return !name.Valid() }):
		return campaignRecord{}, errors.New("a pack's name is malformed")
	}
	record.Name = c.name
	return record, nil
}

var errNoList = errors.New("both copies of its list of files are damaged, so no file can be restored")

// soundList returns the path of a copy of the list of files that can be trusted.
func (c *campaignFolder) soundList() (string, error) {
	for _, name := range listNames {
		if c.sums.check(name) == nil {
			return filepath.Join(c.path, name), nil
		}
	}
	if c.onlyChecksumsAreDamaged() {
		return filepath.Join(c.path, listNames[0]), nil
	}
	return "", fmt.Errorf("%w: campaign %s: %w", ErrDamaged, c.name, errNoList)
}

// onlyChecksumsAreDamaged reports that the lists agree with each other, and that the checksums have lost both or fail the record too.
func (c *campaignFolder) onlyChecksumsAreDamaged() bool {
	first, err := hashFile(filepath.Join(c.path, listNames[0]))
	second, _ := hashFile(filepath.Join(c.path, listNames[1]))
	unlisted := c.sums.byFile[listNames[0]] == "" && c.sums.byFile[listNames[1]] == ""
	return err == nil && first == second && (unlisted || c.sums.check(recordName) != nil)
}

// readList yields the entries of a list of files, each after its folder's, and ends after the first error.
func readList(list string) iter.Seq2[filelist.Entry, error] {
	return func(yield func(filelist.Entry, error) bool) {
		file, err := os.Open(list)
		if err != nil {
			yield(filelist.Entry{}, err)
			return
		}
		defer file.Close()
		for entry, err := range filelist.Read(bufio.NewReader(file)) {
			if err != nil {
				err = fmt.Errorf("%w: %s: %w", ErrDamaged, list, err)
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
