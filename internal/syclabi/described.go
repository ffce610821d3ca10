package syclabi

import "kernlens/internal/schema"

// Described gathers the kernels of a file that describes their arguments before elimination.
type Described struct {
	sightings    []schema.Sighting
	declarations []schema.Declared
}

// Add takes in one kernel. Its arguments count only if it says where its sizes are from.
func (d *Described) Add(kernel schema.Sighting, arguments []Argument) {
	kernel.Stage = schema.BeforeElimination
	if kernel.SizesFrom != "" {
		kernel.Sizes = Sizes(arguments)
		for _, a := range arguments {
			d.declarations = append(d.declarations, schema.Declared{Sighting: int64(len(d.sightings)), Declaration: a.Declaration})
		}
	}
	d.sightings = append(d.sightings, kernel)
}

// File returns what was added.
func (d *Described) File() schema.SyclFile {
	return schema.SyclFile{Sightings: schema.Sightings.Batch(d.sightings), Declarations: schema.Declarations.Batch(d.declarations)}
}
