package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"slices"

	"kernlens/internal/atomicdir"
	"kernlens/internal/manifest"
	"kernlens/internal/ordered"
	"kernlens/internal/table"
	"kernlens/writers/parquetfile"
)

// resultWriter writes a result folder.
type resultWriter struct {
	dir    *atomicdir.Dir
	tables []*tableFile
}

type tableFile struct {
	table.Info
	*parquetfile.Writer
	hash hash.Hash
}

func newResultWriter(path string, tables []table.Info) (*resultWriter, error) {
	dir, err := atomicdir.New(path, holdsOnlyAResult)
	if err != nil {
		return nil, err
	}
	w := &resultWriter{dir: dir}
	for _, info := range tables {
		t := &tableFile{Info: info, hash: sha256.New()}
		file, err := dir.Create(manifest.TableFile(info.Name))
		if err == nil {
			t.Writer, err = parquetfile.NewWriter(io.MultiWriter(file, t.hash), info.Schema)
		}
		if err != nil {
			dir.Discard()
			return nil, err
		}
		w.tables = append(w.tables, t)
	}
	return w, nil
}

// CheckOutput says whether what is at a path now would stop a run from writing its result there. It changes nothing.
func CheckOutput(path string) error {
	entries, err := os.ReadDir(path)
	if len(entries) > 0 {
		err = holdsOnlyAResult(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	return nil
}

func holdsOnlyAResult(path string) error {
	m, err := manifest.Read(path)
	if err != nil {
		return fmt.Errorf("only an empty folder or an earlier result is replaced, and %w", err)
	}
	// Joining would clean the path, and so not follow links.
	if _, err := os.Stat(path + "/../../../" + manifest.ArchiveMarker); err == nil {
		return fmt.Errorf("%s is in an archive, where nothing is replaced", path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if entry.IsDir() || !slices.Contains(m.Files(), entry.Name()) {
			return fmt.Errorf("%s holds %s, which is not part of the earlier result and would be lost", path, entry.Name())
		}
	}
	return err
}

// write encodes different tables in parallel.
func (w *resultWriter) write(ctx context.Context, pool *ordered.Pool, records batches) error {
	touched := slices.DeleteFunc(slices.Clone(w.tables), func(t *tableFile) bool { return !slices.ContainsFunc(records, t.Holds) })
	return ordered.Each(ctx, pool, len(touched), func(i int) error {
		for _, record := range records {
			if !touched[i].Holds(record) {
				continue
			}
			if err := touched[i].Write(record); err != nil {
				return err
			}
		}
		return nil
	})
}

// finish completes the manifest with the versions and the tables, and moves the folder into place.
func (w *resultWriter) finish(ctx context.Context, pool *ordered.Pool, m manifest.Manifest, report func(io.Writer) error) error {
	if err := ordered.Each(ctx, pool, len(w.tables), func(i int) error { return w.tables[i].Close() }); err != nil {
		return err
	}
	m.Format, m.FormatVersion, m.ToolVersion = manifest.Format, manifest.Version, Version
	for _, t := range w.tables {
		m.Tables = append(m.Tables, manifest.Table{Name: t.Name, Rows: t.Rows(), SHA256: hex.EncodeToString(t.hash.Sum(nil))})
	}
	for name, write := range map[string]func(io.Writer) error{manifest.ReportName: report, manifest.FileName: m.Write} {
		file, err := w.dir.Create(name)
		if err != nil {
			return err
		}
		if err := write(file); err != nil {
			return err
		}
	}
	return w.dir.Commit()
}

func (w *resultWriter) discard() { w.dir.Discard() }
