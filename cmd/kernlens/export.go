package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"kernlens/configs"
	"kernlens/pipeline"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export PATH --as FORMAT",
		Short: "Write a producer's own format, or one buffer's values",
		Long: `Export writes to standard output, from a result folder or from captures.

  record-report  LLVM's own kernel record report, one for each folder
  simdprof       a GTPin dump, in the tool's own layout
  buffer         one buffer's input, record and replay values, as Parquet`,
		Example: `  kernlens export result --as record-report
  kernlens export captures --as buffer --kernel smooth --buffer out > out.parquet`,
		Args: withUsage(cobra.ExactArgs(1)),
	}
	var query pipeline.BufferQuery
	flags := cmd.Flags()
	format := flags.String("as", "", "`FORMAT`: record-report, simdprof or buffer")
	flags.StringVar(&query.Kernel, "kernel", "", "`PATTERN` for the kernel's symbol, key or function")
	flags.StringVar(&query.Buffer, "buffer", "", "`PATTERN` for the buffer's variable or argument")
	flags.StringVar(&query.Source, "source", "", "`PATTERN` for the descriptor or the dump, if there are several")
	flags.StringVar(&query.Replay, "replay", "", "`PATTERN` for the replay output, if there are several")
	configs.AddFileFlag(flags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := configs.FromFlags(flags)
		switch {
		case err != nil:
			return err
		case *format == "record-report" && query != pipeline.BufferQuery{}:
			return usageError(cmd, errors.New("--kernel, --buffer, --source and --replay do not go with --as record-report"))
		case *format == "record-report":
			return pipeline.ExportRecordReport(cmd.Context(), a.stdout, args[0], settings)
		case *format == "simdprof" && query != pipeline.BufferQuery{Source: query.Source}:
			return usageError(cmd, errors.New("--kernel, --buffer and --replay go with --as buffer"))
		case *format == "simdprof":
			return pipeline.ExportSimdprof(cmd.Context(), a.stdout, args[0], query.Source, settings)
		case *format != "buffer":
			return usageError(cmd, fmt.Errorf("--as is %q, and must be record-report, simdprof or buffer", *format))
		case isTerminal(a.stdout):
			return errors.New("the output is Parquet; redirect it to a file")
		}
		return pipeline.ExportBuffer(cmd.Context(), a.stdout, args[0], query, settings)
	}
	return cmd
}
