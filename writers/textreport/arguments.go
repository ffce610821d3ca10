package textreport

func newArgumentSection(limits) section { return nil }
