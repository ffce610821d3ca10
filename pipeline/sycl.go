package pipeline

import "kernlens/internal/regular"

var syclFormats []textFormat

// syclFolder gathers what a folder's files say about SYCL kernels.
type syclFolder struct{}

// readBinary returns the name of the file's format, if it is a binary that we read.
func (f *textFile) readBinary(regular.File) string { return "" }

func (r *run) finishSycl(*reading) error { return nil }
