package textreport

import (
	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
)

// section is the part of a report that one analysis fills, after the recordings.
type section interface {
	// tables names what add needs, in the order of [schema.Stored].
	tables() []string
	// add sees the batches of every table, and keeps only what it may print.
	add(record arrow.Record)
	// subject says what was analysed, such as "3 kernels in counter dumps". It is empty if there is nothing to write.
	subject(run schema.Summary) string
	write(p *page, run schema.Summary)
}

func newSections(l limits) []section {
	return []section{newLaneSection(l), newArgumentSection(l), newTrafficSection(l), newBottleneckSection(l)}
}

func (r *Report) subjects() (subjects []string) {
	for _, s := range r.sections {
		if subject := s.subject(r.run.Summary); subject != "" {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}
