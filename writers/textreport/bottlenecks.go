package textreport

func newBottleneckSection(limits) section { return nil }
