package textreport

import (
	"io"
	"strings"

	"kernlens/internal/table"
)

// WriteTables describes tables from their declarations, each column on one line so that grep finds all of it.
func WriteTables(w io.Writer, tables []table.Info) error {
	var p page
	for i, t := range tables {
		if i > 0 {
			p.blank()
		}
		description, _ := t.Schema.Metadata().GetValue(table.DescriptionKey)
		p.paragraph(0, t.Name+": "+description)
		rows := [][4]string{{"column", "type", "unit", "meaning"}}
		for _, f := range t.Schema.Fields() {
			unit, _ := f.Metadata.GetValue(table.UnitKey)
			meaning, _ := f.Metadata.GetValue(table.DescriptionKey)
			rows = append(rows, [4]string{f.Name, table.TypeName(f.Type), unit, meaning})
		}
		var widths [3]int
		for _, row := range rows {
			for i := range widths {
				widths[i] = max(widths[i], len(row[i]))
			}
		}
		for _, row := range rows {
			p.line(2, strings.Join([]string{left(row[0], widths[0]), left(row[1], widths[1]), left(row[2], widths[2]), row[3]}, "  "))
		}
	}
	_, err := w.Write(p.Bytes())
	return err
}
