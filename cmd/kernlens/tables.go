package main

import (
	"github.com/spf13/cobra"

	"kernlens/pipeline"
)

func (a *app) tablesCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "tables [NAME...]",
		Short:     "Print each column's type, unit and meaning",
		Long:      "Tables describes the named tables of a result folder or, with no name, all of them.",
		Example:   "  kernlens tables divergence\n  kernlens tables | grep -i ulp",
		ValidArgs: pipeline.TableNames(),
		Args:      cobra.ArbitraryArgs,
		RunE:      func(_ *cobra.Command, names []string) error { return pipeline.DescribeTables(a.stdout, names...) },
	}
}
