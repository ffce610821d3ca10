package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"kernlens/pipeline"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Render a result folder",
		Long:  "Report renders a result folder from its tables. It exits 0 whatever the verdicts are.",
		Example: `  kernlens report result --all
  kernlens report result --format json | jq '.divergence[] | select(.verdict == "diverged")'`,
		Args: withUsage(cobra.ExactArgs(1)),
	}
	format := cmd.Flags().String("format", "text", "`FORMAT`: text or json")
	complete := cmd.Flags().Bool("all", false, "leave nothing out of the text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *format != "text" && *format != "json" {
			return usageError(cmd, fmt.Errorf("--format is %q, and must be text or json", *format))
		}
		stored, err := pipeline.Open(args[0])
		if err != nil {
			return err
		}
		if *format == "json" {
			return stored.WriteJSON(cmd.Context(), a.stdout)
		}
		return stored.WriteReport(cmd.Context(), a.stdout, *complete)
	}
	return cmd
}
