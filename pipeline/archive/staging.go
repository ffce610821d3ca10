package archive

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"kernlens/internal/atomicdir"
	"kernlens/internal/chunkstore"
	"kernlens/internal/manifest"
	"kernlens/pipeline"
)

// maxIndexedChunks bounds a writer's memory. It looks for repeats in the newest 4 TiB or so of distinct data.
const maxIndexedChunks = 16 << 20

// staging is a campaign on its way into an archive. Until commit, all of it is in one scratch folder.
type staging struct {
	archive *archive
	name    string
	scratch scratch
	folder  string // becomes the campaign's
	chunks  *chunkstore.Writer
}

// stage starts a campaign; the caller calls close.
func (a *archive) stage(ctx context.Context, name string) (*staging, error) {
	if err := a.checkFree(name); err != nil {
		return nil, err
	}
	existing, err := a.index(ctx, maxIndexedChunks)
	if err != nil {
		return nil, err
	}
	scratch, err := newScratch(a.join(scratchFolder), 0o777)
	if err != nil {
		return nil, err
	}
	return &staging{archive: a, name: name, scratch: scratch, folder: scratch.work, chunks: chunkstore.NewWriter(existing, scratch.path)}, nil
}

func (s *staging) close() {
	s.chunks.Discard()
	s.scratch.remove()
}

// commit makes the data last, then what refers to it, and then shows the campaign with one rename.
func (s *staging) commit(ctx context.Context, campaign Campaign, report *reporter) (Campaign, error) {
	packs, err := s.chunks.Finish()
	if err != nil {
		return campaign, err
	}
	campaign.Name, campaign.StoredBytes = "", packs.Bytes
	if err := s.seal(&campaign, packs.Packs); err != nil {
		return campaign, err
	}
	if err := cmp.Or(ctx.Err(), s.archive.checkFree(s.name)); err != nil {
		return campaign, err
	}
	if err := s.chunks.Publish(); err != nil {
		return campaign, err
	}
	// A rename never replaces a folder that has files, so of two writers with one name, one fails here.
	if err := os.Rename(s.folder, s.archive.join(campaignsFolder, s.name)); err != nil {
		return campaign, cmp.Or(s.archive.checkFree(s.name), err)
	}
	if packs.Replaced > 0 {
		report.note(fmt.Sprintf("%s has damaged chunks, of which this campaign needed %d and stored them afresh; verify the archive",
			s.archive.path, packs.Replaced))
	}
	campaign.Name = s.name
	if err := atomicdir.Sync(s.archive.join(campaignsFolder)); err != nil {
		return campaign, err
	}
	if err := s.archive.updateCatalog(); err != nil {
		report.note(fmt.Sprintf("%s is stored, and the next add or copy will enter it in the catalog: %v", s.name, err))
	}
	return campaign, nil
}

// seal adds the second list, the record and the checksums to the first list and the result, and syncs them all.
func (s *staging) seal(campaign *Campaign, packs []chunkstore.PackName) error {
	if err := copyFile(s.join(listNames[0]), s.join(listNames[1])); err != nil {
		return err
	}
	files, toSync := listNames[:], []string{s.folder, s.join(checksumsName), s.join(recordName)}
	if campaign.Verdicts != nil {
		result, err := resultFiles(s.folder)
		if err != nil {
			return err
		}
		files, toSync = append(files, result...), append(toSync, s.join(resultFolder))
	}
	for _, file := range files {
		info, err := os.Stat(s.join(file))
		if err != nil {
			return err
		}
		campaign.StoredBytes, toSync = campaign.StoredBytes+info.Size(), append(toSync, s.join(file))
	}
	text, err := json.MarshalIndent(campaignRecord{formatVersion, pipeline.Version, *campaign, packs}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.join(recordName), append(text, '\n'), 0o666); err != nil {
		return err
	}
	if err := writeChecksums(s.folder, append([]string{recordName}, files...)); err != nil {
		return err
	}
	return atomicdir.Sync(toSync...)
}

func (s *staging) join(file string) string { return filepath.Join(s.folder, file) }

// resultFiles lists the files of a campaign's result, below the campaign's folder.
func resultFiles(folder string) ([]string, error) {
	m, err := manifest.Read(filepath.Join(folder, resultFolder))
	if err != nil {
		return nil, err
	}
	files := m.Files()
	for i, name := range files {
		files[i] = path.Join(resultFolder, path.Base(name))
	}
	return files, nil
}
