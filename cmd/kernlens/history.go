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
It exits 0 whatever it finds, and 3 if a result folder could not be read.`,
		Example: `  kernlens history results
  kernlens history archive -o trends`,
		Args: withUsage(cobra.ExactArgs(1)),
	}
	a.asStudy(cmd, func(args []string, options pipeline.Options) (*pipeline.Changes, error) {
		return pipeline.History(cmd.Context(), args[0], options)
	})
	return cmd
}
