package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"kernlens/configs"
	"kernlens/pipeline"
)

func (a *app) analyzeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "analyze PATH...",
		Short: "Analyse recordings, counter dumps, SYCL builds, offload logs and llvm-mca reports",
		Long: `Analyze works out what each file under the PATHs is, and prints a report:

  LLVM kernel recordings                       where a replay differs, and whether it is only rounding
  GTPin, instcount, Nsight Compute, rocprof    which kernels and instructions waste SIMD lanes
  SYCL programs and build files                dead arguments, and live ones against the limit
  OMPT and LIBOMPTARGET_INFO logs              every byte moved, and the copies that were not needed
  llvm-mca reports                             what limits each loop

A PATH that names one of a recording's files selects that recording.`,
		Example: `  kernlens analyze captures
  kernlens analyze captures -o results/tonight --label compiler=clang-23 --config kernlens.yaml
  kernlens analyze captures --run tonight --shard 0/8 -o shards/0`,
		Args: withUsage(cobra.MinimumNArgs(1)),
	}
	shard := cmd.Flags().String("shard", "", "analyse only part `I/N` of the work, with I from 0, for merge to join; needs --run")
	fromStdin := cmd.Flags().Bool("stdin-settings", false, "take every setting from JSON on standard input, as the jobs of slurm do")
	a.asAnalysis(cmd, func(paths []string, options pipeline.Options) (_ *pipeline.Result, err error) {
		if cmd.Flags().Changed("shard") {
			if options.Shard, err = pipeline.ParseShard(*shard); err != nil {
				return nil, usageError(cmd, err)
			}
		}
		if *fromStdin {
			if options.Settings, err = decodeSettings(cmd.InOrStdin()); err != nil {
				return nil, err
			}
		}
		return pipeline.Analyze(cmd.Context(), paths, options)
	})
	return cmd
}

func decodeSettings(r io.Reader) (settings configs.Settings, err error) {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&settings); err != nil {
		return settings, fmt.Errorf("settings on standard input: %w", err)
	}
	return settings, nil
}
