package archive

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/manifest"
	"kernlens/internal/regular"
	"kernlens/internal/schema"
	"kernlens/pipeline"
	"kernlens/readers/record"
)

// givenResult is a result that is offered as the analysis of a folder.
type givenResult struct {
	*manifest.Manifest
	stored       *pipeline.Stored
	path, folder string
	// rootsInPlace are those of its paths that are in the folder, or hold it. With none, it can only be of a copy.
	rootsInPlace []manifest.Root
}

// openGivenResult refuses a result that is damaged, or is no whole analysis of captures.
func openGivenResult(path, folder string) (*givenResult, error) {
	stored, err := pipeline.Open(path)
	if err != nil {
		return nil, err
	}
	m, err := manifest.Read(path)
	switch {
	case err != nil:
		return nil, err
	case m.Shard != nil:
		return nil, fmt.Errorf("%s is one shard of a run; merge the shards first", path)
	case m.Command != "analyze" && m.Command != "diff":
		return nil, fmt.Errorf("%s is a result of %s, and not of captures", path, m.Command)
	}
	inPlace := slices.DeleteFunc(slices.Clone(m.Roots), func(root manifest.Root) bool { return !isWithin(root.Path, folder) && !isWithin(folder, root.Path) })
	return &givenResult{m, stored, path, folder, inPlace}, nil
}

// checkGivenResult refuses a result that is plainly not of the folder as it is now.
func checkGivenResult(ctx context.Context, path, folder string, report *reporter) error {
	g, err := openGivenResult(path, folder)
	switch {
	case err != nil:
		return err
	case len(g.rootsInPlace) == 0:
		return g.checkAsCopy(ctx, report)
	}
	return g.checkInPlace(ctx)
}

func (g *givenResult) checkInPlace(ctx context.Context) error {
	for _, root := range g.rootsInPlace {
		err := g.eachFileRead(ctx, root, root.Path, func(file string, status regular.Status) error {
			if status.Modified.After(g.Time) {
				return fmt.Errorf("%s has changed since", shown(file))
			}
			return nil
		})
		if err == nil {
			err = g.checkNoneRecordedSince(root.Path)
		}
		if err != nil {
			return g.refusal(err)
		}
	}
	return nil
}

// checkNoneRecordedSince finds a recording or replay that came too late to get a verdict.
func (g *givenResult) checkNoneRecordedSince(root string) error {
	if isWithin(g.folder, root) {
		root = g.folder
	}
	for files, err := range walk(root) {
		if err != nil {
			return err
		}
		for i, name := range files.names {
			if _, role, _ := record.Classify(name); !role.IsSnapshot() {
				continue
			}
			if status, err := regular.Here.Stat(filepath.Join(root, files.path(i))); err == nil && status.Modified.After(g.Time) {
				return fmt.Errorf("%s is newer", shown(files.path(i)))
			}
		}
	}
	return nil
}

// checkAsCopy compares the files with those that were analysed, where they are still as they were: every night has the
// same names. A result of several paths needs only one to be the folder's original.
func (g *givenResult) checkAsCopy(ctx context.Context, report *reporter) error {
	var failure error
	for _, root := range g.Roots {
		unchecked := 0
		err := g.eachFileRead(ctx, root, g.folder, func(file string, _ regular.Status) error {
			original, status, err := regular.Here.OpenWithStatus(filepath.Join(root.Path, file))
			if err == nil {
				defer original.Close()
			}
			if err != nil || status.Changed.After(g.Time) {
				unchecked++
				return nil //nolint:nilerr // the original need not exist any more
			}
			same, err := regular.Read(regular.Here, filepath.Join(g.folder, file), func(ours regular.File) (bool, error) { return sameBytes(ctx, ours, original) })
			if err == nil && !same {
				return fmt.Errorf("it read %s, and this folder's %s differs from that", shown(original.Name), shown(file))
			}
			return err
		})
		if err == nil {
			if unchecked > 0 {
				report.note(fmt.Sprintf("%s was made from %s; files that are gone or changed there, and were matched by name alone: %d", g.path, root.Path, unchecked))
			}
			return nil
		}
		failure = cmp.Or(failure, g.refusal(err))
	}
	return failure
}

func (g *givenResult) refusal(cause error) error {
	return fmt.Errorf("%s is not the result of %s: %w; analyse it again", g.path, g.folder, cause)
}

// eachFileRead finds, in a folder, each file that the result read below one of its roots.
func (g *givenResult) eachFileRead(ctx context.Context, root manifest.Root, folder string, visit func(file string, status regular.Status) error) error {
	return g.stored.ReadTable(ctx, schema.Inputs.Name, func(batch arrow.Record) error {
		for _, input := range recognised(batch) {
			source, isBelow := strings.CutPrefix(input.Source, root.Prefix)
			if !isBelow || input.Status != schema.Read {
				continue
			}
			file := append(pathsOf(folder, source), source)[0]
			status, err := regular.Here.Stat(filepath.Join(folder, file))
			if err != nil {
				return fmt.Errorf("it read %s, which is not there", shown(source))
			}
			if err := visit(file, status); err != nil {
				return err
			}
		}
		return nil
	})
}

func sameBytes(ctx context.Context, a, b regular.File) (bool, error) {
	pair := buffers.Get().(*[2][chunkBytes]byte)
	defer buffers.Put(pair)
	same := a.Size == b.Size
	for offset := int64(0); same && offset < a.Size; offset += chunkBytes {
		n := min(chunkBytes, a.Size-offset)
		_, aErr := a.ReadAt(pair[0][:n], offset)
		_, bErr := b.ReadAt(pair[1][:n], offset)
		if err := cmp.Or(aErr, bErr, ctx.Err()); err != nil {
			return false, err
		}
		same = bytes.Equal(pair[0][:n], pair[1][:n])
	}
	return same, nil
}
