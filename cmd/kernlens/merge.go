package main

import (
	"github.com/spf13/cobra"

	"kernlens/pipeline"
)

func (a *app) mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge DIR... [-o DIR]",
		Short: "Join the shards of a run",
		Long: `Merge joins the result folders of analyze --shard into the tables, report and exit code of a
single run. Each DIR is a shard, or a folder of shards. It refuses shards that are missing,
repeated, damaged, or made from other inputs or settings.`,
		Example: `  kernlens merge shards/* -o result`,
		Args:    withUsage(cobra.MinimumNArgs(1)),
	}
	output := cmd.Flags().StringP("output", "o", "", "write a result folder to `DIR`")
	cmd.RunE = func(cmd *cobra.Command, folders []string) error {
		return a.follow(func(onProgress func(float64)) (*pipeline.Result, error) {
			return pipeline.Merge(cmd.Context(), folders, pipeline.Options{Output: *output, OnProgress: onProgress})
		})
	}
	return cmd
}
