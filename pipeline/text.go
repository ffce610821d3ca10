package pipeline

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/transforms/efficiency"
)

// textFile is one file on its way through the registry. It may read its folder's state, and changes only its own.
type textFile struct {
	run    *run
	folder *reading
	name   string
	// emit passes on the rows of a format that stands alone.
	emit func(batches) error

	dump      *efficiency.Dump
	binary    bool
	formats   []string
	findings  []schema.Finding
	handovers []func(*reading) error
}

// inOrder defers a change to the folder's state until the earlier files have made theirs.
func (f *textFile) inOrder(change func(in *reading) error) { f.handovers = append(f.handovers, change) }

func (f *textFile) fail(err error) {
	if err != nil {
		f.findings = append(f.findings, diag.Failure(f.name, err))
	}
}

func (f *textFile) warn(err error) { f.findings = append(f.findings, diag.Warning(f.name, err)) }

// mixedDumpBytes is the size past which a dump with no recording beside it is
// taken to be all that its file holds. Searching on would double its time.
const mixedDumpBytes = 64 << 20

// textResult is either rows from a file or, once it has been read, the file.
type textResult struct {
	records batches
	done    *textFile
}

// readTexts offers each file that is no part of a recording to the registry.
func (r *run) readTexts(ctx context.Context, in *reading) error {
	var names []string
	for i, name := range in.folder.files {
		wanted := in.folder.named == nil || in.folder.named[name] || len(in.kernels) > 0
		// None of the text formats is JSON.
		if wanted && in.rows[i].Format == "" && !in.folder.special[name] && !strings.HasSuffix(name, schema.DescriptorSuffix) {
			names = append(names, name)
		}
	}
	var read []*textFile
	err := ordered.Stream(ctx, r.pool, len(names), func(i int, deliver func(textResult) error) error {
		f := &textFile{run: r, folder: in, name: names[i]}
		if in.emit != nil && (in.folder.named == nil || in.folder.named[f.name]) {
			f.emit = func(records batches) error { return deliver(textResult{records: records}) }
		}
		if err := f.read(ctx); err != nil {
			return err
		}
		return deliver(textResult{done: f})
	}, func(result textResult) error {
		if result.done == nil {
			return in.emit(result.records)
		}
		read = append(read, result.done)
		for _, change := range result.done.handovers {
			if err := change(in); err != nil {
				return err
			}
		}
		result.done.handovers = nil
		return nil
	})
	for _, f := range read {
		in.merge(f)
	}
	return err
}

func (in *reading) merge(f *textFile) {
	in.report(f.findings...)
	for i, name := range f.formats {
		switch {
		case name == "":
		case f.binary || textFormats[i].standsAlone:
			f.run.recognised.Store(true)
		default:
			in.logFiles = append(in.logFiles, f.name)
		}
	}
	if formats := slices.DeleteFunc(f.formats, func(name string) bool { return name == "" }); len(formats) > 0 {
		row := in.row(f.name)
		row.Format, row.Status = strings.Join(formats, "+"), schema.Read
	}
}

// read fails only if the run must stop. What is wrong with the file goes into its findings.
func (f *textFile) read(ctx context.Context) error {
	file, err := f.folder.dir.Open(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.warn(errors.New("this link leads nowhere"))
		return nil
	case err != nil:
		f.fail(err) // it could be the log that shows a crash
		return nil
	}
	defer file.Close()
	text := func() io.Reader {
		return textfile.NewReader(bufio.NewReaderSize(interruptible{ctx, file.Reader()}, int(min(file.Size, 64<<10))))
	}
	f.formats = make([]string, len(textFormats))
	for i, err := range sniff(f.name, text()) {
		if errors.Is(err, errBinary) {
			if f.emit != nil {
				f.binary, f.formats = true, []string{f.readBinary(file)}
			}
			break
		}
		if f.fail(err); err != nil || textFormats[i].standsAlone && f.emit == nil {
			continue
		}
		if f.formats[i], err = textFormats[i].read(f, textfile.NewLines(text())); err != nil {
			return err
		}
		if f.formats[i] != "" && textFormats[i].standsAlone && len(f.folder.kernels) == 0 && file.Size > mixedDumpBytes {
			break
		}
	}
	return ctx.Err()
}

// interruptible lets Ctrl-C stop the reading of a long file.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
