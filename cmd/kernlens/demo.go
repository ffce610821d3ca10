package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"kernlens/pipeline"
	"kernlens/pipeline/demo"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Analyse a built-in campaign of real captures",
		Long:  "Demo runs analyze on captures that are built in. It shows failures, and exits 0 all the same.",
		Example: `  kernlens demo
  kernlens demo --captures captures -o result`,
		Args:    withUsage(cobra.NoArgs),
		PostRun: func(*cobra.Command, []string) { a.exitCode = 0 },
	}
	keepIn := cmd.Flags().String("captures", "", "keep the captures in `DIR`, to try other commands on")
	a.asAnalysis(cmd, func(_ []string, options pipeline.Options) (*pipeline.Result, error) {
		folder := *keepIn
		if folder == "" {
			var err error
			if folder, err = os.MkdirTemp("", "kernlens-demo-"); err != nil {
				return nil, err
			}
			defer os.RemoveAll(folder)
		}
		if err := demo.Extract(folder); err != nil {
			return nil, err
		}
		options.Settings.Run = cmp.Or(options.Settings.Run, "demo")
		return pipeline.Analyze(cmd.Context(), []string{folder}, options)
	})
	return cmd
}
