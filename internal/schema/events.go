package schema

import "kernlens/internal/table"

func eventTables() []table.Info { return nil }
