package archive

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"kernlens/internal/chunkstore"
	"kernlens/internal/filelist"
	"kernlens/internal/ordered"
)

// Copy puts campaigns in another archive, which it starts if there is none, with only the
// chunks that they need. It checks all that it copies. A damaged campaign is left out and the
// others are copied; the error then wraps [ErrDamaged]. It returns the campaigns that it copied.
// With no names, it copies every campaign.
func Copy(ctx context.Context, fromPath, toPath string, names []string, options Options) ([]Campaign, error) {
	from, err := open(fromPath)
	if err != nil {
		return nil, err
	}
	sources, damaged, err := from.campaigns(names)
	if err != nil {
		return nil, err
	}
	if isWithin(toPath, fromPath) {
		return nil, fmt.Errorf("%s is the archive %s, or lies inside it", toPath, fromPath)
	}
	to, err := openToWrite(toPath)
	if err != nil {
		return nil, err
	}
	var inUse []error
	for _, c := range sources {
		inUse = append(inUse, to.checkFree(c.name))
	}
	if err := errors.Join(inUse...); err != nil {
		return nil, err
	}
	var copied []Campaign
	pool, report := ordered.NewPool(workers(options.Jobs)), &reporter{to: options.Observer}
	for _, c := range sources {
		switch campaign, err := c.copyTo(ctx, to, pool, report); {
		case errors.Is(err, ErrDamaged):
			damaged = append(damaged, err)
		case err != nil:
			return copied, fmt.Errorf("%s was not copied: %w", c.name, err)
		default:
			copied = append(copied, campaign)
		}
	}
	return copied, errors.Join(damaged...)
}

// campaigns finds the named campaigns, or all, and gives an error for each that the archive has lost.
func (a *archive) campaigns(names []string) (found []*campaignFolder, lost []error, err error) {
	if len(names) == 0 {
		present, gone, err := a.contents()
		if err != nil {
			return nil, nil, err
		}
		names = slices.Concat(present, gone)
	}
	for i, name := range names {
		switch c, err := a.campaign(name); {
		case errors.Is(err, ErrDamaged):
			lost = append(lost, err)
		case err != nil:
			return nil, nil, err
		case !slices.Contains(names[:i], name):
			found = append(found, c)
		}
	}
	return found, lost, nil
}

func (c *campaignFolder) copyTo(ctx context.Context, to *archive, pool *ordered.Pool, report *reporter) (Campaign, error) {
	before, errLeftOut := report.found, fmt.Errorf("%w, so %s was not copied", ErrDamaged, c.name)
	record, err := c.record()
	if errors.Is(err, errUnknownVersion) {
		return Campaign{}, err
	} else if err != nil {
		report.damage(c.damage(recordName, err))
		return Campaign{}, errLeftOut
	}
	list, err := c.soundList()
	if err != nil {
		return Campaign{}, err
	}
	source, err := c.archive.newChunkSource(ctx, record.Packs)
	if err != nil {
		return Campaign{}, err
	}
	stage, err := to.stage(ctx, c.name)
	if err != nil {
		return Campaign{}, err
	}
	defer stage.close()
	if err := c.copyOwnFiles(stage, list, record.Verdicts != nil, report); err != nil {
		return Campaign{}, err
	}
	err = eachFile(ctx, pool, list, func(pieces []piece) error { return copyChunks(source, stage.chunks, pieces, report) }, func(e *filelist.Entry, fault error) {
		if fault != nil {
			report.damage(c.lost(e.Path, fault))
		}
	})
	if err != nil {
		return Campaign{}, err
	}
	if report.found > before {
		return Campaign{}, errLeftOut
	}
	return stage.commit(ctx, record.Campaign, report)
}

// copyOwnFiles copies the list and the result.
func (c *campaignFolder) copyOwnFiles(stage *staging, list string, hasResult bool, report *reporter) error {
	if err := copyFile(list, stage.join(listNames[0])); err != nil || !hasResult {
		return err
	}
	files, err := resultFiles(c.path)
	if err != nil {
		report.damage(c.damage(resultFolder, err))
		return nil
	}
	sound := true
	for _, file := range files {
		if err := c.sums.check(file); err != nil {
			report.damage(c.damage(file, err))
			sound = false
		}
	}
	if !sound {
		return nil
	}
	return copyResult(filepath.Join(c.path, resultFolder), stage.join(resultFolder))
}

func copyChunks(source chunkSource, writer *chunkstore.Writer, pieces []piece, report *reporter) error {
	session := writer.NewSession()
	defer session.Close()
	return source.load(pieces, func(i int, chunk chunkstore.Chunk) (err error) {
		var base chunkstore.Stored
		if chunk.Base != nil {
			if base, err = session.Put(chunkstore.Sum(chunk.Base), chunk.Base, chunkstore.Stored{}); err != nil {
				return err
			}
		}
		report.advance(int64(len(chunk.Data)))
		_, err = session.Put(pieces[i].ID, chunk.Data, base)
		return err
	})
}
