package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/configs"
	"kernlens/internal/manifest"
	"kernlens/internal/schema"
	"kernlens/transforms/instances"
	"kernlens/writers/recordreport"
)

// ExportRecordReport writes LLVM's own record report for each folder that had
// one. The path is a result folder, or captures to analyse.
func ExportRecordReport(ctx context.Context, w io.Writer, path string, settings configs.Settings) error {
	report := recordreport.NewWriter(w)
	if _, err := (tableSource{path: path, settings: settings}).read(ctx, report.Write, schema.Launches.Name, schema.Inputs.Name); err != nil {
		return err
	}
	return report.Close()
}

func noMatch(wanted, sourcePattern string) error {
	return fmt.Errorf("no %s matches --source %q; a source is a file's path below PATH", wanted, sourcePattern)
}

// tableSource gives an export its tables, from a result folder or from a run of its own.
type tableSource struct {
	path     string
	settings configs.Settings
	wanted   func(*instances.Instance) bool
}

// provenance says where and when the inputs behind some tables were read.
type provenance struct {
	roots []manifest.Root
	// readAt is zero for a run that has only just read them.
	readAt time.Time
}

func (s tableSource) read(ctx context.Context, visit func(arrow.Record) error, tables ...string) (provenance, error) {
	stored, err := Open(s.path)
	if errors.Is(err, manifest.ErrNotResult) {
		return s.analyze(ctx, visit, tables)
	}
	if err != nil {
		return provenance{}, err
	}
	for _, name := range tables {
		if err := stored.ReadTable(ctx, name, visit); err != nil {
			return provenance{}, err
		}
	}
	return provenance{stored.manifest.Roots, stored.manifest.Time}, nil
}

func (s tableSource) analyze(ctx context.Context, visit func(arrow.Record) error, tables []string) (provenance, error) {
	r, err := newRun(analyzeCommand, []string{s.path}, Options{Settings: s.settings, OnBatch: func(name string, batch arrow.Record) error {
		if slices.Contains(tables, name) {
			return visit(batch)
		}
		return nil
	}})
	if err != nil {
		return provenance{}, err
	}
	r.wanted = s.wanted
	_, err = r.analyze(ctx)
	return provenance{roots: r.manifestRoots()}, err
}
