package pipeline

import (
	"io"
	"sync"

	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/mca"
	"kernlens/transforms/bottleneck"
)

var modelFormats = []textFormat{
	{signatures: mca.JSONSignatures, readWhole: readModelJSON, standsAlone: true, inJSONFiles: true},
	// A report may have been saved as .json with the -json flag forgotten.
	{signatures: mca.TextSignatures, read: readModelText, standsAlone: true, inJSONFiles: true},
}

// regionsAtOnce is how many regions a file holds before it waits for its turn.
const regionsAtOnce = 128

// modelFile is the state of one file's llvm-mca reports.
type modelFile struct {
	mca.File
	regions []*schema.Region
}

// modelFolder gathers the rows of a folder's reports, as each has too few for batches of its own.
type modelFolder struct{ rows *bottleneck.Rows }

var modelRows = sync.Pool{New: func() any { return new(bottleneck.Rows) }}

func readModelJSON(f *textFile, text io.Reader) (string, error) {
	found, err := f.modelReader().ReadJSON(text)
	return f.endModels(nameIf(found, schema.MCAJSONFormat), err)
}

func readModelText(f *textFile, lines *textfile.Lines) (string, error) {
	found, err := f.modelReader().ReadText(lines)
	return f.endModels(nameIf(found, schema.MCATextFormat), err)
}

func (f *textFile) modelReader() *mca.File {
	origin := f.folder.folder.place.Origin(f.name)
	f.models.Emit = func(region *schema.Region) error {
		bottleneck.Judge(region, origin)
		if f.models.regions = append(f.models.regions, region); len(f.models.regions) < regionsAtOnce {
			return nil
		}
		return f.handOver(f.models.take())
	}
	return &f.models.File
}

// take returns the change that adds the regions read so far to their folder's rows.
func (m *modelFile) take() func(*reading) error {
	regions := m.regions
	m.regions = nil
	return func(in *reading) error {
		for _, region := range regions {
			if in.models.rows == nil {
				in.models.rows = modelRows.Get().(*bottleneck.Rows)
			}
			if err := in.models.rows.Add(region, in.emit); err != nil {
				return err
			}
		}
		return nil
	}
}

func (f *textFile) endModels(format string, err error) (string, error) {
	for _, fault := range f.models.Faults {
		f.fail(fault)
	}
	for _, doubt := range f.models.Doubts {
		f.warn(doubt)
	}
	f.models.Faults, f.models.Doubts = nil, nil
	if err != nil {
		return format, err
	}
	return format, f.handOver(f.models.take())
}

func (r *run) finishModels(in *reading) error {
	if in.models.rows == nil {
		return nil
	}
	last := in.models.rows.Flush()
	modelRows.Put(in.models.rows)
	return in.emit(last)
}
