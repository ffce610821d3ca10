package textreport

func newTrafficSection(limits) section { return nil }
