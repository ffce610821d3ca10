package pipeline

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"kernlens/internal/diag"
	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/transforms/efficiency"
)

// textFile is one file on its way through the registry. It may read its folder's state, and changes only its own.
type textFile struct {
	run    *run
	folder *reading
	name   string
	// emit passes on the rows of a format that stands alone.
	emit func(batches) error
	// deliver passes something on to the folder, and may wait for the earlier files.
	deliver func(textResult) error

	models    modelFile
	dump      *efficiency.Dump
	handovers []func(*reading) error
	textOutcome
}

// textOutcome is what the ledger needs to know about a file.
type textOutcome struct {
	formats  []string
	findings []schema.Finding
	// standsAlone and isLog say which kinds of format it has.
	standsAlone, isLog bool
}

// inOrder defers a change to the folder's state until the earlier files have made theirs.
func (f *textFile) inOrder(change func(in *reading) error) { f.handovers = append(f.handovers, change) }

// handOver is [textFile.inOrder] for changes that are too large to pile up until the file ends.
func (f *textFile) handOver(change func(in *reading) error) error {
	return f.deliver(textResult{change: change})
}

func (f *textFile) fail(err error) {
	if err != nil {
		f.findings = append(f.findings, diag.Failure(f.name, err))
	}
}

func (f *textFile) warn(err error) { f.findings = append(f.findings, diag.Warning(f.name, err)) }

// mixedDumpBytes is the size past which a dump with no recording beside it is
// taken to be all that its file holds. Searching on would double its time.
const mixedDumpBytes = 64 << 20

// textResult is rows from a file, a change to its folder or, once it has been read, the file.
type textResult struct {
	records batches
	change  func(*reading) error
	done    *textFile
}

// readTexts offers each file that is no part of a recording to the registry.
func (r *run) readTexts(ctx context.Context, in *reading) error {
	var names []string
	for i, name := range in.folder.files {
		wanted := in.folder.named == nil || in.folder.named[name] || len(in.kernels) > 0
		// The only formats in JSON stand alone.
		if wanted && in.rows[i].Format == "" && !in.folder.special[name] && (in.emitsFor(name) || !isNamedJSON(name)) {
			names = append(names, name)
		}
	}
	// Files that are still being read look at the folder's rows, so these are entered afterwards.
	outcomes := make([]textOutcome, 0, len(names))
	err := ordered.Stream(ctx, r.pool, len(names), func(i int, deliver func(textResult) error) error {
		f := &textFile{run: r, folder: in, name: names[i], deliver: deliver}
		if in.emitsFor(f.name) {
			f.emit = func(records batches) error { return deliver(textResult{records: records}) }
		}
		if err := f.read(ctx); err != nil {
			return err
		}
		return deliver(textResult{done: f})
	}, func(result textResult) error {
		if result.change != nil {
			return result.change(in)
		}
		if result.done == nil {
			return in.emit(result.records)
		}
		for _, change := range result.done.handovers {
			if err := change(in); err != nil {
				return err
			}
		}
		outcomes = append(outcomes, result.done.textOutcome)
		return nil
	})
	for i, outcome := range outcomes {
		r.enter(in, names[i], outcome)
	}
	return err
}

func (in *reading) emitsFor(name string) bool {
	return in.emit != nil && (in.folder.named == nil || in.folder.named[name])
}

func (r *run) enter(in *reading, name string, outcome textOutcome) {
	in.report(outcome.findings...)
	if outcome.standsAlone {
		r.recognised.Store(true)
	}
	if outcome.isLog {
		in.logFiles = append(in.logFiles, name)
	}
	if len(outcome.formats) > 0 {
		row := in.row(name)
		row.Format, row.Status = strings.Join(outcome.formats, "+"), schema.Read
	}
}

// read fails only if the run must stop. What is wrong with the file goes into its findings.
func (f *textFile) read(ctx context.Context) error {
	file, err := f.folder.dir.Open(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP):
		f.warn(errors.New("this link leads nowhere"))
		return nil
	case err != nil:
		f.fail(err) // it could be the log that shows a crash
		return nil
	}
	defer file.Close()
	source := textSources.Get().(*textSource)
	defer textSources.Put(source)
	if err := source.load(ctx, file); err != nil {
		f.fail(err)
		return nil
	}
	if err := f.offer(source); err != nil {
		return err
	}
	return ctx.Err()
}

// offer gives the file to each format that it may be of.
func (f *textFile) offer(source *textSource) (err error) {
	names := make([]string, len(textFormats))
	f.formats = names
	for i, sniffErr := range sniff(f.name, source.open()) {
		format := &textFormats[i]
		if errors.Is(sniffErr, errBinary) {
			if f.emit != nil {
				names[0] = f.readBinary(source.ctx, source.file)
				f.standsAlone = names[0] != ""
			}
			break
		}
		sniffErr = f.confirmLabels(format, source, sniffErr)
		if f.fail(sniffErr); sniffErr != nil || format.standsAlone && f.emit == nil {
			continue
		}
		if names[i], err = format.readFrom(f, source.open()); err != nil {
			return err
		}
		if names[i] == "" {
			continue
		}
		f.standsAlone, f.isLog = f.standsAlone || format.standsAlone, f.isLog || !format.standsAlone
		if isNamedJSON(f.name) || format.standsAlone && len(f.folder.kernels) == 0 && source.file.Size > mixedDumpBytes {
			break
		}
	}
	f.formats = slices.Clone(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
	return nil
}
