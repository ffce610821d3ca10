package pipeline

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/textreport"
)

// TableNames lists every table that some command stores.
func TableNames() []string {
	var names []string
	for _, t := range schema.All() {
		names = append(names, t.Name)
	}
	return names
}

// DescribeTables writes the type, unit and meaning of each column of the named tables or, with no name, of all.
// A name may be written as that of the table's file.
func DescribeTables(w io.Writer, names ...string) error {
	all, known := schema.All(), TableNames()
	if len(names) == 0 {
		return textreport.WriteTables(w, all)
	}
	var chosen []table.Info
	for _, name := range names {
		at := slices.Index(known, strings.TrimSuffix(strings.ToLower(name), ".parquet"))
		if at < 0 {
			return fmt.Errorf("there is no table %q; the tables are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[at])
	}
	return textreport.WriteTables(w, chosen)
}
