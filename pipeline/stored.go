package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/manifest"
	"kernlens/internal/regular"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/readers/parquetfile"
	"kernlens/writers/jsonreport"
	"kernlens/writers/textreport"
)

// Stored is a result folder.
type Stored struct {
	path     string
	manifest *manifest.Manifest
}

// Open reads a result folder's manifest and checks every table against it.
func Open(path string) (*Stored, error) {
	m, err := manifest.Read(path)
	if err != nil {
		return nil, err
	}
	s := &Stored{path, m}
	for _, t := range m.Tables {
		if err := s.verify(t); err != nil {
			return nil, err
		}
	}
	return s, s.checkUnlisted()
}

// checkUnlisted keeps a manifest that has lost an entry from passing a table off as empty.
func (s *Stored) checkUnlisted() error {
	for _, t := range schema.StoredBy(s.Command()) {
		if _, found := s.listed(t.Name); found {
			continue
		}
		if _, err := os.Lstat(s.tablePath(t.Name)); err == nil {
			return fmt.Errorf("%s is damaged: it does not list %s", filepath.Join(s.path, manifest.FileName), manifest.TableFile(t.Name))
		}
	}
	return nil
}

var hashBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func (s *Stored) verify(t manifest.Table) error {
	sum, err := regular.Read(regular.Here, s.tablePath(t.Name), func(file regular.File) (string, error) {
		hash, buffer := sha256.New(), hashBuffers.Get().(*[128 << 10]byte)
		defer hashBuffers.Put(buffer)
		_, err := io.CopyBuffer(hash, file.Reader(), buffer[:])
		return hex.EncodeToString(hash.Sum(nil)), err
	})
	if err == nil && sum != t.SHA256 {
		return fmt.Errorf("%s is damaged: its SHA-256 is not the one in the manifest", s.tablePath(t.Name))
	}
	return err
}

// listed returns a table's entry in the manifest. It has none if the folder is another command's, or older than the table.
func (s *Stored) listed(name string) (entry manifest.Table, found bool) {
	at := slices.IndexFunc(s.manifest.Tables, func(t manifest.Table) bool { return t.Name == name })
	if at < 0 {
		return entry, false
	}
	return s.manifest.Tables[at], true
}

// Command returns the command that made the result, such as analyze or compare.
func (s *Stored) Command() string { return s.manifest.Command }

func (s *Stored) tablePath(name string) string {
	return filepath.Join(s.path, manifest.TableFile(filepath.Base(name)))
}

// ReadTable passes the rows of a table to visit, in batches that need no Release.
func (s *Stored) ReadTable(ctx context.Context, name string, visit func(batch arrow.Record) error) error {
	tables := schema.All()
	at := slices.IndexFunc(tables, func(t table.Info) bool { return t.Name == name })
	if at < 0 {
		return fmt.Errorf("there is no table %q", name)
	}
	return s.readColumns(ctx, tables[at], visit)
}

// readColumns reads a table, or a view of one.
func (s *Stored) readColumns(ctx context.Context, columns table.Info, visit func(batch arrow.Record) error) error {
	entry, found := s.listed(columns.Name)
	if !found {
		return nil
	}
	file, err := regular.Here.Open(s.tablePath(columns.Name))
	if err != nil {
		return err
	}
	defer file.Close()
	var stopped error
	left := entry.Rows
	err = parquetfile.Read(file, file.Size, columns.Schema, func(batch arrow.Record) error {
		if left -= batch.NumRows(); left < 0 {
			return errRowCount
		}
		if stopped = ctx.Err(); stopped == nil {
			stopped = visit(batch)
		}
		return stopped
	})
	if err == nil && left != 0 {
		err = errRowCount
	}
	if err == nil || stopped != nil {
		return stopped
	}
	return fmt.Errorf("%s is damaged: %w", s.tablePath(columns.Name), err)
}

var errRowCount = errors.New("its number of rows is not the one in the manifest")

// WriteReport writes the text that the run printed or, if complete is set, one that leaves nothing out.
func (s *Stored) WriteReport(ctx context.Context, w io.Writer, complete bool) error {
	if err := s.shard().writeBanner(w); err != nil {
		return err
	}
	return s.writeText(ctx, w, complete)
}

// shard returns nil for a whole run.
func (s *Stored) shard() *Shard {
	if s.manifest.Shard == nil {
		return nil
	}
	return &Shard{s.manifest.Shard.Index, s.manifest.Shard.Count}
}

func (s *Stored) writeText(ctx context.Context, w io.Writer, complete bool) error {
	var report interface {
		Add(batch arrow.Record)
		Write(w io.Writer) error
	}
	tables := textreport.Tables()
	if command := s.Command(); command == schema.CompareCommand || command == schema.HistoryCommand {
		report, tables = textreport.NewChanges(complete), textreport.ChangeTables()
	} else {
		report = textreport.New(complete)
	}
	for _, name := range tables {
		if err := s.ReadTable(ctx, name, func(batch arrow.Record) error { report.Add(batch); return nil }); err != nil {
			return err
		}
	}
	return report.Write(w)
}

// WriteJSON writes one object that has each table's rows under its name, runs first.
func (s *Stored) WriteJSON(ctx context.Context, w io.Writer) error {
	document, tables := jsonreport.NewWriter(w), schema.StoredBy(s.Command())
	last := len(tables) - 1
	for _, t := range slices.Concat(tables[last:], tables[:last]) {
		if err := document.StartTable(t.Name); err != nil {
			return err
		}
		if err := s.ReadTable(ctx, t.Name, document.Write); err != nil {
			return err
		}
	}
	return document.Close()
}
