package main

import (
	"strings"

	"github.com/spf13/cobra"

	"kernlens/pipeline"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff RECORD REPLAY",
		Short: "Compare two trees of recordings, or two raw files",
		Long: `Diff compares the outputs of two recordings of one program, kernel by kernel, across rebuilds
and moved lines. Bytes that neither kernel wrote do not count.
Given two files, it compares them as one buffer of --type, or byte for byte without it.`,
		Example: `  kernlens diff yesterday today -o results/today
  kernlens diff expected.bin actual.bin --type f32 --rtol 1e-4`,
		Args: withUsage(cobra.ExactArgs(2)),
	}
	elementType := cmd.Flags().String("type", "", "element `TYPE` of raw files: i8 to i64, u8 to u64, f16, bf16, f32 or f64")
	completeWith(cmd, "type", strings.Fields("i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64")...)
	a.asAnalysis(cmd, func(paths []string, options pipeline.Options) (*pipeline.Result, error) {
		return pipeline.Diff(cmd.Context(), paths[0], paths[1], *elementType, options)
	})
	return cmd
}
