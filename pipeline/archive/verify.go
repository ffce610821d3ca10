package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/chunkstore"
	"kernlens/internal/filelist"
	"kernlens/internal/manifest"
	"kernlens/internal/ordered"
)

// Options control [Verify] and [Copy]. The zero value is ready.
type Options struct {
	// Jobs is the number of workers; by default, one per core.
	Jobs int
	Observer
}

// Verified counts what [Verify] read.
type Verified struct {
	Campaigns, Packs int
	Files, Bytes     int64
	// Affected names the campaigns that have lost files, or have damaged files of their own.
	Affected []string
	// LostCampaigns have no folder or no list of files. LostFiles are those of the others that cannot be restored.
	LostCampaigns, LostFiles int
}

// Verify reads every byte of an archive and rebuilds every chunk of every
// campaign. If the observer heard of any damage, the error wraps [ErrDamaged].
func Verify(ctx context.Context, archivePath string, options Options) (Verified, error) {
	a, err := open(archivePath)
	if err != nil {
		return Verified{}, err
	}
	// Campaigns are listed before packs, so that one being added now has all its packs in the list.
	names, gone, err := a.contents()
	if err != nil {
		return Verified{}, err
	}
	packs, err := chunkstore.ListPacks(a.join(packsFolder))
	if err != nil {
		return Verified{}, err
	}
	slices.Sort(packs)
	v := &verifying{archive: a, pool: ordered.NewPool(workers(options.Jobs)), report: &reporter{to: options.Observer}, used: map[chunkstore.PackName]bool{}}
	v.Campaigns, v.Packs = len(names), len(packs)
	if v.index, err = chunkstore.NewIndex(ctx, a.join(packsFolder), packs, allChunks); err != nil {
		return Verified{}, err
	}
	a.checkMarker(v.report)
	if err := v.checkPacks(ctx, packs); err != nil {
		return Verified{}, err
	}
	for _, name := range names {
		before := v.report.found
		if err := v.checkCampaign(ctx, name); err != nil {
			return Verified{}, err
		}
		if v.report.found > before {
			v.Affected = append(v.Affected, name)
		}
	}
	for _, name := range gone {
		v.report.damage(a.goneCampaign(name))
		v.Affected, v.LostCampaigns = append(v.Affected, name), v.LostCampaigns+1
	}
	if v.noteLeftovers(packs); v.report.found > 0 {
		return v.Verified, fmt.Errorf("%w%s", ErrDamaged, v.extentOfDamage())
	}
	return v.Verified, nil
}

func (v *Verified) extentOfDamage() (text string) {
	if v.LostCampaigns > 0 {
		text += fmt.Sprintf("; campaigns lost whole: %d", v.LostCampaigns)
	}
	if v.LostFiles > 0 {
		text += fmt.Sprintf("; files that cannot be restored: %d", v.LostFiles)
	}
	text = cmp.Or(text, ", but every captured file can still be restored")
	if len(v.Affected) > 0 {
		text += "; campaigns affected: " + strings.Join(v.Affected, ", ")
	}
	return text
}

// verifying is the state of [Verify].
type verifying struct {
	Verified
	archive *archive
	pool    *ordered.Pool
	report  *reporter
	index   *chunkstore.Index
	// packFaults has every pack that is there, and what is wrong with it, if anything.
	packFaults map[chunkstore.PackName]error
	used       map[chunkstore.PackName]bool
}

func (a *archive) checkMarker(report *reporter) {
	if a.badMarker != nil {
		report.damage(Damage{Path: markerName, Cause: a.badMarker})
	}
}

func (v *verifying) checkPacks(ctx context.Context, packs []chunkstore.PackName) error {
	faults := make([]error, len(packs))
	err := ordered.Each(ctx, v.pool, len(packs), func(i int) error {
		faults[i] = v.checkPack(packs[i])
		return nil
	})
	v.packFaults = map[chunkstore.PackName]error{}
	for i, name := range packs {
		v.packFaults[name] = faults[i]
	}
	return err
}

func (v *verifying) checkPack(pack chunkstore.PackName) error {
	sum, err := hashFile(v.archive.join(packsFolder, pack.Path()))
	if err == nil && sum != string(pack) {
		return errors.New("its SHA-256 is not its name")
	}
	return plainCause(err)
}

func (v *verifying) checkCampaign(ctx context.Context, name string) error {
	c, err := v.archive.campaign(name)
	if err != nil {
		return err
	}
	record, err := c.checkOwnFiles(v.report)
	if err != nil {
		return err
	}
	for _, pack := range record.Packs {
		fault, present := v.packFaults[pack]
		if v.used[pack] = true; !present {
			fault = cmp.Or(v.checkPack(pack), errors.New("its folder cannot be listed"))
		}
		if fault != nil {
			v.report.damage(Damage{Campaign: name, Path: filepath.Join(packsFolder, pack.Path()), Cause: fault})
		}
	}
	list, err := c.soundList()
	if err == nil {
		err = eachFile(ctx, v.pool, list, v.checkChunks, func(entry *filelist.Entry, fault error) {
			v.Files, v.Bytes = v.Files+1, v.Bytes+entry.Size()
			if fault != nil {
				v.LostFiles++
				v.report.damage(c.lost(entry.Path, fault))
			}
		})
	}
	if errors.Is(err, ErrDamaged) {
		v.LostCampaigns++
		v.report.damage(c.lost(".", errNoList))
		return nil
	}
	return err
}

// checkOwnFiles reports what is wrong in a campaign's folder, and returns its record if that is sound.
func (c *campaignFolder) checkOwnFiles(report *reporter) (campaignRecord, error) {
	record, recordErr := c.record()
	if errors.Is(recordErr, errUnknownVersion) {
		return record, recordErr
	}
	if c.sums.err != nil {
		report.damage(c.damage(checksumsName, c.sums.err))
	}
	if recordErr != nil {
		report.damage(c.damage(recordName, recordErr))
	}
	// The names come from the manifest too, in case the checksums have lost lines.
	files, _ := resultFiles(c.path)
	if record.Verdicts != nil {
		files = append(files, filepath.Join(resultFolder, manifest.FileName))
	}
	files = slices.AppendSeq(append(files, listNames[:]...), maps.Keys(c.sums.byFile))
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if err := c.sums.check(file); err != nil && file != recordName {
			report.damage(c.damage(file, err))
		}
	}
	return record, nil
}

func (v *verifying) checkChunks(pieces []piece) error {
	reader := v.index.NewReader()
	defer reader.Close()
	for i := range pieces {
		pieces[i].fault = reader.Check(pieces[i].Ref)
		v.report.advance(int64(pieces[i].Size))
	}
	return nil
}

func (v *verifying) noteLeftovers(packs []chunkstore.PackName) {
	unused := 0
	for _, pack := range packs {
		if v.used[pack] {
			continue
		}
		if unused++; v.packFaults[pack] != nil {
			v.report.damage(Damage{Path: filepath.Join(packsFolder, pack.Path()), Cause: v.packFaults[pack]})
		}
	}
	if unused > 0 && len(v.Affected) == 0 {
		v.report.note(fmt.Sprintf("packs that no campaign uses: %d; a campaign was deleted, or an add was killed or is ending now", unused))
	}
	if entries, _ := os.ReadDir(v.archive.join(scratchFolder)); len(entries) > 0 {
		v.report.note(fmt.Sprintf("%s has unfinished work, which may be deleted if no add or copy is running", v.archive.join(scratchFolder)))
	}
}
