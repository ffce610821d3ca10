package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"kernlens/pipeline"
)

const reportFormats = "markdown, junit, html, text or json"

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Render a result folder",
		Long:  "Report renders a result folder from its tables, to standard output. It exits 0 whatever the verdicts are.",
		Example: `  kernlens report result --all
  kernlens report result --format html > report.html
  kernlens report result --format junit > junit.xml
  kernlens report result --format markdown >> "$GITHUB_STEP_SUMMARY"
  kernlens report result --format json | jq '.divergence[] | select(.verdict == "diverged")'`,
		Args: withUsage(cobra.ExactArgs(1)),
	}
	format := cmd.Flags().String("format", "text", "`FORMAT`: "+reportFormats)
	complete := cmd.Flags().Bool("all", false, "leave nothing out of the text")
	writers := map[string]func(*pipeline.Stored, context.Context, io.Writer) error{
		"text": func(s *pipeline.Stored, ctx context.Context, w io.Writer) error {
			return s.WriteReport(ctx, w, *complete)
		},
		"markdown": (*pipeline.Stored).WriteMarkdown,
		"json":     (*pipeline.Stored).WriteJSON,
		"junit":    (*pipeline.Stored).WriteJUnit,
		"html":     (*pipeline.Stored).WriteHTML,
	}
	completeWith(cmd, "format", slices.Sorted(maps.Keys(writers))...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write, known := writers[*format]
		if !known {
			return usageError(cmd, fmt.Errorf("--format is %q, and must be %s", *format, reportFormats))
		}
		if *complete && (*format == "markdown" || *format == "html") {
			return usageError(cmd, fmt.Errorf("--all does not go with --format %s, whose size is bounded", *format))
		}
		stored, err := pipeline.Open(args[0])
		if err != nil {
			return err
		}
		return write(stored, cmd.Context(), a.stdout)
	}
	return cmd
}
