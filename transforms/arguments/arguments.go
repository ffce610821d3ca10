// Package arguments joins what a folder's files say about SYCL kernels into one
// row for each kernel and mask, and holds its live bytes to the limit.
package arguments

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/diag"
	"kernlens/internal/rules"
	"kernlens/internal/schema"
)

// batchRows is how many kernels and parameters are gathered before they are emitted.
const batchRows = 2048

// Folder gathers the files of one folder.
type Folder struct {
	place   schema.Place
	rules   rules.Set
	limit   int64
	kernels map[string][]*sighting
	// byFile serves to pair symbols with properties.
	byFile map[string][]*sighting
}

// sighting is one file's account of a kernel.
type sighting struct {
	schema.Sighting
	file         string
	declarations []schema.Declaration
	// inferred describes all the arguments, if the file's kernel_signatures leave no doubt.
	inferred *sighting
}

// NewFolder starts a folder whose kernels may have so many bytes of live arguments.
func NewFolder(place schema.Place, rules rules.Set, limit int64) *Folder {
	return &Folder{place: place, rules: rules, limit: limit, kernels: map[string][]*sighting{}, byFile: map[string][]*sighting{}}
}

// Add takes in a file, and returns the rows of its properties.
func (f *Folder) Add(file schema.SyclFile) arrow.Record {
	rows := file.Sightings.Rows()
	all := make([]*sighting, len(rows))
	for i, row := range rows {
		all[i] = &sighting{Sighting: row, file: file.Name}
		f.kernels[row.Kernel] = append(f.kernels[row.Kernel], all[i])
	}
	for _, d := range file.Declarations.Rows() {
		all[d.Sighting].declarations = append(all[d.Sighting].declarations, d.Declaration)
	}
	infer(all, file.Signatures.Rows())
	f.byFile[file.Name] = all

	values, origin := file.Properties.Rows(), f.place.Origin(file.Name)
	properties := make([]schema.Property, len(values))
	for i, value := range values {
		properties[i] = schema.Property{Origin: origin, PropertyValue: value}
	}
	return schema.Properties.Batch(properties).Record()
}

// Pair says that two whole files describe one image, so that a symbol with no mask is a kernel from which nothing was removed.
func (f *Folder) Pair(symbols, properties string) {
	masked := map[string]bool{}
	for _, s := range f.byFile[properties] {
		masked[s.Kernel] = true
	}
	for _, s := range f.byFile[symbols] {
		if !masked[s.Kernel] {
			s.Stage = schema.AfterElimination
		}
	}
}

// Emit passes on the rows, in order of the kernels' symbols, and returns the doubts.
func (f *Folder) Emit(emit func([]arrow.Record) error) (findings []schema.Finding, err error) {
	var kernels []schema.KernelArguments
	var parameters []schema.Parameter
	symbols := slices.Sorted(maps.Keys(f.kernels))
	for n, symbol := range symbols {
		sightings := f.kernels[symbol]
		slices.SortStableFunc(sightings, func(a, b *sighting) int { return strings.Compare(a.file, b.file) })
		for i, b := range buildsOf(sightings) {
			row := f.row(b, int64(i))
			kernels, parameters = append(kernels, row), b.appendParameters(parameters, row.BuiltKernel)
			if b.doubted != nil {
				findings = append(findings, diag.Warning(b.doubted.file, fmt.Errorf(
					"its sizes for %s are not used, as another file disagrees; are they from one build?", row.KernelKey)))
			}
		}
		if len(kernels)+len(parameters) >= batchRows || n == len(symbols)-1 {
			if err := emit([]arrow.Record{schema.DeadArguments.Batch(kernels).Record(), schema.Parameters.Batch(parameters).Record()}); err != nil {
				return nil, err
			}
			kernels, parameters = kernels[:0], parameters[:0]
		}
	}
	return findings, nil
}
