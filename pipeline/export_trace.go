package pipeline

import (
	"context"
	"errors"
	"io"

	"kernlens/configs"
	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/writers/trace"
)

// ExportTrace writes the events of offload logs as Trace Event JSON. The path is a
// result folder, or inputs to analyse; the pattern, if any, chooses logs by source.
func ExportTrace(ctx context.Context, w io.Writer, path, sourcePattern string, settings configs.Settings) error {
	from, survey := tableSource{path: path, settings: settings}, trace.NewSurvey(pattern.New(sourcePattern))
	if _, err := from.read(ctx, survey.Add, schema.EventLogs.Name, schema.Events.Name); err != nil {
		return err
	}
	if survey.Empty() {
		return errors.New("no offload log with an event matches")
	}
	out := trace.NewWriter(w, survey)
	if _, err := from.read(ctx, out.Write, schema.Events.Name); err != nil {
		return err
	}
	return out.Close()
}
