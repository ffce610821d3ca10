package pipeline

var modelFormats []textFormat

// modelFolder gathers a folder's llvm-mca reports.
type modelFolder struct{}

func (r *run) finishModels(*reading) error { return nil }
