package pipeline

import (
	"context"
	"errors"
	"slices"

	"kernlens/internal/diag"
	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/readers/image"
	"kernlens/readers/record"
	"kernlens/transforms/instances"
	"kernlens/transforms/mappings"
)

// setsPerTask lets a folder of many recordings use every worker.
const setsPerTask = 256

// reading is a folder whose small files are being read.
type reading struct {
	*ledger
	// emit passes on the rows of the files that stand alone. Without it, only recordings and their logs are read.
	emit    func(batches) error
	capture schema.Capture
	kernels []string
	logs    []*mappings.Log
	sycl    syclFolder
	models  modelFolder
}

// read reads everything in a folder but its snapshots. It emits the rows of
// the files that stand alone, if emit is set, and returns the instances.
func (r *run) read(ctx context.Context, l *ledger, emit func(batches) error) ([]*instances.Instance, error) {
	in := reading{ledger: l, emit: emit}
	if err := r.readRecordings(ctx, &in); err != nil {
		return nil, err
	}
	if err := r.readTexts(ctx, &in); err != nil {
		return nil, err
	}
	if err := errors.Join(r.finishSycl(&in), r.finishModels(&in)); err != nil {
		return nil, err
	}
	all, findings := instances.Assemble(l.folder.place, in.capture, in.logs)
	l.report(findings...)
	return all, ctx.Err()
}

type recordingFiles struct {
	record.Contents
	images  image.Contents
	kernels []string
}

func (r *run) readRecordings(ctx context.Context, in *reading) error {
	var clashes []string
	in.capture.FileSets, clashes = record.Group(in.folder.files)
	sets := in.capture.FileSets.Rows()
	stems := make(map[string]bool, len(sets))
	for i := range sets {
		stems[sets[i].Stem] = true
	}
	for i, name := range in.folder.files {
		if stem, role, _ := record.Classify(name); role != "" && stems[stem] {
			if in.rows[i].Format = string(role); role != schema.ReplayFile || r.command != diffCommand {
				in.rows[i].Status = schema.Read
			}
		}
	}
	for _, name := range clashes {
		if _, role, _ := record.Classify(name); role.IsSnapshot() {
			in.report(diag.Failure(name, errors.New("its recording has another file in the same role")))
		}
	}
	chunks := slices.Collect(slices.Chunk(sets, setsPerTask))
	return ordered.Map(ctx, r.pool, len(chunks), func(i int) (recordingFiles, error) {
		files := recordingFiles{Contents: record.Read(in.dir, chunks[i])}
		var requests []image.Request
		files.kernels, requests = imageRequests(chunks[i], files.Contents)
		files.images = r.images.Read(ctx, in.dir, requests)
		return files, nil
	}, func(files recordingFiles) error {
		c := &in.capture
		c.Descriptors, c.Globals = append(c.Descriptors, files.Descriptors), append(c.Globals, files.Globals)
		c.Images, c.Variables = append(c.Images, files.images.Images), append(c.Variables, files.images.Variables)
		in.kernels = append(in.kernels, files.kernels...)
		in.report(slices.Concat(files.Findings, files.images.Findings)...)
		return nil
	})
}

// imageRequests asks each image about its own kernel and saved globals.
func imageRequests(sets []schema.FileSet, contents record.Contents) (kernels []string, requests []image.Request) {
	globals := map[string][]string{}
	for _, g := range contents.Globals.Rows() {
		globals[g.Stem] = append(globals[g.Stem], g.Name)
	}
	for _, d := range contents.Descriptors.Rows() {
		kernels = append(kernels, d.Kernel)
		// Descriptors come in the order of their sets.
		for sets[0].Stem != d.Stem {
			sets = sets[1:]
		}
		if sets[0].Image != "" {
			requests = append(requests, image.Request{
				Stem: d.Stem, File: sets[0].Image, Kernel: d.Kernel, Arguments: len(d.Words), Globals: globals[d.Stem],
			})
		}
	}
	return kernels, requests
}
