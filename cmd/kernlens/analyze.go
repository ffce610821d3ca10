package main

import (
	"github.com/spf13/cobra"

	"kernlens/pipeline"
)

func (a *app) analyzeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "analyze PATH...",
		Short: "Compare recordings with their replays, and measure lane efficiency",
		Long: `Analyze finds LLVM kernel recordings under each PATH and compares them with their replays.
It also reads counter dumps from GTPin, instcount, Nsight Compute and rocprof, and says which
kernels waste SIMD lanes. A PATH that names one of a recording's files selects that recording.`,
		Example: `  kernlens analyze captures
  kernlens analyze captures -o results/tonight --label compiler=clang-23 --config kernlens.yaml`,
		Args: withUsage(cobra.MinimumNArgs(1)),
	}
	a.asAnalysis(cmd, func(paths []string, options pipeline.Options) (*pipeline.Result, error) {
		return pipeline.Analyze(cmd.Context(), paths, options)
	})
	return cmd
}
