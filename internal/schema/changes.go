package schema

import "kernlens/internal/table"

// StoredBy lists the tables in the result folder of a command.
func StoredBy(string) []table.Info { return Stored() }

// All lists every table that some command stores.
func All() []table.Info { return Stored() }
