package schema

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/table"
)

var standaloneTables = slices.Concat(dumpTables(), eventTables(), bottleneckTables())

// StandsAlone reports whether a record is of a table whose rows each come from one file, whatever else is in its folder.
func StandsAlone(record arrow.Record) bool {
	return slices.ContainsFunc(standaloneTables, func(t table.Info) bool { return t.Holds(record) })
}
