// Package tabledocs writes the reference page for tables from their declarations.
package tabledocs

import (
	"fmt"
	"strings"

	"kernlens/internal/table"
)

const introduction = `# Tables

<!-- Generated from internal/schema by: go test ./writers/tabledocs -update -->

A [result folder](results.md) has one Parquet file for each of these tables, even when it is empty.
Unknown is null, never 0. Ordinals and indices count from 0. Tables about kernels join on ` + "`run` and `source`" + `,
and those about comparisons on ` + "`replay`" + ` too. Each file also carries these descriptions, as Arrow field metadata.
`

// Markdown returns the page.
func Markdown(tables []table.Info) string {
	var page strings.Builder
	page.WriteString(introduction)
	for _, t := range tables {
		description, _ := t.Schema.Metadata().GetValue(table.DescriptionKey)
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n| column | type | unit | meaning |\n|---|---|---|---|\n", t.Name, description)
		for _, f := range t.Schema.Fields() {
			unit, _ := f.Metadata.GetValue(table.UnitKey)
			meaning, _ := f.Metadata.GetValue(table.DescriptionKey)
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", f.Name, table.TypeName(f.Type), unit, meaning)
		}
	}
	return page.String()
}
