package pipeline

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/readers/snapshot"
	"kernlens/transforms/divergence"
)

// ledger accounts for every file of a folder, and becomes its inputs and diagnostics.
type ledger struct {
	folder   *folder
	rows     []schema.Input // one for each of folder.files
	findings []schema.Finding
}

func newLedger(f *folder) *ledger {
	l := &ledger{folder: f, rows: make([]schema.Input, len(f.files))}
	for i := range l.rows {
		l.rows[i].Status = schema.Skipped
	}
	return l
}

// row returns a file's row. Rows of different files may be changed concurrently.
func (l *ledger) row(name string) *schema.Input {
	if i, found := slices.BinarySearch(l.folder.files, name); found {
		return &l.rows[i]
	}
	return &schema.Input{}
}

func (l *ledger) report(findings ...schema.Finding) { l.findings = append(l.findings, findings...) }

// close returns the rows of the files that keep selects.
func (l *ledger) close(keep func(name string, row *schema.Input) bool) batches {
	f := l.folder
	for name := range f.named {
		if l.row(name).Format == "" {
			l.report(diag.Failure(name, errors.New("this is no file that kernlens reads")))
		}
	}
	var inputs []schema.Input
	var diagnostics []schema.Diagnostic
	if f.err != nil {
		origin := schema.Origin{Run: f.place.Run, Source: cmp.Or(f.place.Prefix, ".")}
		inputs = append(inputs, schema.Input{Origin: origin, Status: schema.Failed})
		diagnostics = append(diagnostics, schema.Diagnostic{Origin: origin, Problem: diag.Failure("", f.err).Problem})
	}
	slices.SortStableFunc(l.findings, func(a, b schema.Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line.V, b.Line.V))
	})
	for _, finding := range slices.Compact(l.findings) {
		row := l.row(finding.File)
		if !keep(finding.File, row) {
			continue
		}
		if finding.Severity == schema.Error {
			row.Status = schema.Failed
		}
		diagnostics = append(diagnostics, schema.Diagnostic{Origin: f.place.Origin(finding.File), Problem: finding.Problem})
	}
	for i, name := range f.files {
		if row := &l.rows[i]; keep(name, row) {
			row.Origin = f.place.Origin(name)
			inputs = append(inputs, *row)
		}
	}
	return batches{schema.Inputs.Batch(inputs).Record(), schema.Diagnostics.Batch(diagnostics).Record()}
}

// visit is one task's access to a folder. It implements [divergence.Files],
// and keeps its findings until the task's turn comes.
type visit struct {
	ledger   *ledger
	open     []*snapshot.File
	opened   []string
	findings []schema.Finding
}

func (v *visit) Open(name string) (divergence.Snapshot, error) {
	file, err := snapshot.Open(v.ledger.folder.path + string(filepath.Separator) + name)
	if err != nil {
		return nil, err
	}
	v.open, v.opened = append(v.open, file), append(v.opened, name)
	return file, nil
}

func (v *visit) Report(finding schema.Finding) { v.findings = append(v.findings, finding) }

func (v *visit) closeFiles() {
	for _, file := range v.open {
		file.Close()
	}
	v.open = v.open[:0]
}

// settle enters the visit in the ledger, and leaves it empty for reuse.
func (v *visit) settle() {
	for _, name := range v.opened {
		v.ledger.row(name).Status = schema.Read
	}
	v.ledger.report(v.findings...)
	v.opened, v.findings = v.opened[:0], v.findings[:0]
}
