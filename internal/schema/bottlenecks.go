package schema

import "kernlens/internal/table"

func bottleneckTables() []table.Info { return nil }
