package schema

import "kernlens/internal/table"

func argumentTables() []table.Info { return nil }
