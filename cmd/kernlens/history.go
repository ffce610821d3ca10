package main

import (
	"github.com/spf13/cobra"

	"kernlens/pipeline"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history DIR",
		Short: "Find the steps in many runs",
		Long: `History orders the result folders under DIR by date, follows each kernel and metric through them, and
names the first run after each step. A spike is not a step. DIR may be an archive.
It exits 0 whatever it finds, unless --fail-within is set, and 3 if a result folder could not be read.`,
		Example: `  kernlens history results
  kernlens history archive --fail-within 3 -o trends`,
		Args: withUsage(cobra.ExactArgs(1)),
	}
	cmd.Flags().Int("fail-within", 0, "exit 1 if a change point in the latest `N` runs is a regression")
	a.asStudy(cmd, func(args []string, options pipeline.Options) (*pipeline.Changes, error) {
		return pipeline.History(cmd.Context(), args[0], options)
	})
	return cmd
}
