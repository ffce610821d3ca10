package record

import (
	"io"

	"kernlens/internal/diag"
	"kernlens/internal/regular"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Contents is what the descriptors and globals files of some file sets hold.
type Contents struct {
	Descriptors table.Batch[schema.Descriptor]
	Globals     table.Batch[schema.SavedGlobal]
	// Findings has an error for each file that gave no rows because it is broken.
	Findings []schema.Finding
}

// Read reads the descriptors and globals of file sets in a folder.
func Read(folder regular.Folder, sets []schema.FileSet) Contents {
	var findings []schema.Finding
	var globals []schema.SavedGlobal
	scratch := make([]byte, 4096)
	descriptors := make([]schema.Descriptor, 0, len(sets))
	for _, set := range sets {
		if set.Descriptor != "" {
			d, err := regular.ReadSmall(folder, set.Descriptor, scratch, readDescriptor)
			if err != nil {
				findings = append(findings, diag.Failure(set.Descriptor, err))
			} else {
				d.Stem = set.Stem
				descriptors = append(descriptors, d)
			}
		}
		if set.Globals != "" {
			values, err := regular.ReadSmall(folder, set.Globals, scratch, func(file io.Reader, size int64) ([]schema.GlobalValue, error) {
				return readGlobals(file, size, set.Layout)
			})
			if err != nil {
				findings, values = append(findings, diag.Failure(set.Globals, err)), nil
			}
			for _, v := range values {
				globals = append(globals, schema.SavedGlobal{Stem: set.Stem, GlobalValue: v})
			}
		}
	}
	return Contents{schema.Descriptors.Batch(descriptors), schema.SavedGlobals.Batch(globals), findings}
}
