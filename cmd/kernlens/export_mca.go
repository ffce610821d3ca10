package main

import (
	"context"
	"io"

	"kernlens/pipeline"
)

func init() {
	exportFormats = append(exportFormats, exportFormat{
		name: "mca-json", meaning: "an llvm-mca report with its bottleneck analysis, as the tool's JSON", selectors: []string{"source"},
		write: func(ctx context.Context, w io.Writer, r exportRequest) error {
			return pipeline.ExportMCAJSON(ctx, w, r.path, r.query.Source, r.settings)
		},
	})
}
