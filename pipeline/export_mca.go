package pipeline

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/configs"
	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/writers/mcajson"
)

// ExportMCAJSON writes an llvm-mca report as the tool's JSON. The path is a
// result folder, or inputs to analyse; the pattern chooses among several files by source.
func ExportMCAJSON(ctx context.Context, w io.Writer, path, sourcePattern string, settings configs.Settings) error {
	var (
		wanted  = pattern.New(sourcePattern)
		out     *mcajson.Writer
		sources []string
		failed  []string
		causes  = map[string]string{}
	)
	_, err := tableSource{path: path, settings: settings}.read(ctx, func(batch arrow.Record) error {
		for _, region := range schema.Bottlenecks.Match(batch).Rows() {
			if !wanted.Match(region.Source) || len(sources) > 0 && sources[len(sources)-1] == region.Source {
				continue
			}
			if sources = append(sources, region.Source); out == nil {
				out = mcajson.NewWriter(region.Source)
			}
		}
		for _, input := range schema.Inputs.Match(batch).Rows() {
			if input.Status == schema.Failed && wanted.Match(input.Source) && isModelReport(input.Format) {
				failed = append(failed, input.Source)
			}
		}
		for _, d := range schema.Diagnostics.Match(batch).Rows() {
			if d.Severity == schema.Error && d.Line.Valid && wanted.Match(d.Source) && causes[d.Source] == "" {
				causes[d.Source] = fmt.Sprintf(": line %d: %s", d.Line.V, d.Message)
			}
		}
		if len(sources) == 1 {
			out.Add(batch)
		}
		return nil
	}, append(mcajson.Tables(), schema.Inputs.Name, schema.Diagnostics.Name)...)
	sources = slices.Compact(slices.Sorted(slices.Values(append(sources, failed...))))
	switch {
	case err != nil:
		return err
	case len(sources) == 0:
		return noMatch("llvm-mca report with a region", sourcePattern)
	case len(sources) > 1:
		return listError("there are several llvm-mca reports; choose one with --source", sources)
	case len(failed) > 0:
		return fmt.Errorf("%q is not whole, and an export would hide that%s", failed[0], causes[failed[0]])
	}
	return out.Write(w)
}

func isModelReport(format string) bool {
	return strings.Contains(format, schema.MCAJSONFormat) || strings.Contains(format, schema.MCATextFormat)
}
