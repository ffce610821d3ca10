package htmlreport

import (
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/checks"
)

func problemSections(source *table.Source) []*section {
	problems, total := mostUrgent(schema.Diagnostics.From(source), func(a, b *schema.Diagnostic) int {
		return trueFirst(a.Severity == schema.Error, b.Severity == schema.Error)
	})
	s := &section{
		ID: "problems", Title: "Problems", Lead: "What is wrong with the input files. An error means that a file was not read whole.", total: total,
		columns: []column{{"severity", verdictColumn}, {"file", nameColumn}, {"line", numberColumn}, {"byte", numberColumn}, {"message", textColumn}},
	}
	for _, d := range problems {
		r := row{Tone: notable, Cells: []cell{text(string(d.Severity)), text(d.Source), count(d.Line), count(d.ByteOffset), text(d.Message)}}
		if d.Severity == schema.Error {
			r.Tone = tone(checks.Incomplete)
		}
		s.rows = append(s.rows, r)
	}
	return []*section{s}
}
