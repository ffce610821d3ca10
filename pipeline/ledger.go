package pipeline

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/regular"
	"kernlens/internal/schema"
	"kernlens/readers/snapshot"
	"kernlens/transforms/divergence"
)

// ledger accounts for every file of a folder, and becomes its inputs and diagnostics.
type ledger struct {
	folder   *folder
	dir      regular.Folder
	rows     []schema.Input // one for each of folder.files
	findings []schema.Finding
	// logFiles names the text files that are about the recordings.
	logFiles []string
}

// openLedger opens the folder; the caller closes dir.
func openLedger(f *folder) *ledger {
	l := &ledger{folder: f, dir: regular.OpenFolder(f.path), rows: make([]schema.Input, len(f.files))}
	for i := range l.rows {
		l.rows[i].Status = schema.Skipped
	}
	return l
}

// row returns a file's row.
func (l *ledger) row(name string) *schema.Input {
	if i, found := slices.BinarySearch(l.folder.files, name); found {
		return &l.rows[i]
	}
	return &schema.Input{}
}

func (l *ledger) report(findings ...schema.Finding) { l.findings = append(l.findings, findings...) }

// firstSteps says what would turn a file into one that is read.
var firstSteps = map[string]string{
	".s": "; run llvm-mca on it first", ".bc": "; run llvm-dis on it first", ".gz": "; unpack it first", ".zst": "; unpack it first",
	".ncu-rep": "; export it with ncu --import FILE --csv --page raw",
}

// refuseUnread fails each file that was asked for by name and gave nothing, unless it has failed already.
func (l *ledger) refuseUnread() {
	failed := map[string]bool{}
	for _, finding := range l.findings {
		failed[finding.File] = failed[finding.File] || finding.Severity == schema.Error
	}
	for name := range l.folder.named {
		switch {
		case l.row(name).Format != "" || failed[name]:
		case l.folder.special[name]:
			l.report(diag.Failure(name, errors.New("a pipe or a device cannot be read twice; save it to a file first")))
		default:
			l.report(diag.Failure(name, errors.New("this is no file that kernlens reads"+firstSteps[path.Ext(name)])))
		}
	}
}

// batches returns the rows of the files that keep selects.
func (l *ledger) batches(keep fileFilter) batches {
	f := l.folder
	l.refuseUnread()
	inputs := make([]schema.Input, 0, len(f.files))
	var diagnostics []schema.Diagnostic
	if f.err != nil {
		origin := schema.Origin{Run: f.place.Run, Source: cmp.Or(f.place.Prefix, "."), Rank: f.place.Rank}
		inputs = append(inputs, schema.Input{Origin: origin, Status: schema.Failed})
		diagnostics = append(diagnostics, schema.Diagnostic{Origin: origin, Problem: diag.Failure("", f.err).Problem})
	}
	slices.SortStableFunc(l.findings, func(a, b schema.Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line.V, b.Line.V))
	})
	for _, finding := range slices.Compact(l.findings) {
		row := l.row(finding.File)
		if finding.Severity == schema.Error {
			row.Status = schema.Failed
		}
		if !keep(finding.File, row) {
			continue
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
	findings []schema.Finding
}

func (v *visit) Open(name string) (divergence.Snapshot, error) {
	file, err := snapshot.Open(v.ledger.dir, name)
	if err != nil {
		return nil, err
	}
	v.open = append(v.open, file)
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
	v.ledger.report(v.findings...)
	v.findings = v.findings[:0]
}
