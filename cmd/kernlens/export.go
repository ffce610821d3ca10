package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kernlens/configs"
	"kernlens/pipeline"
)

// exportRequest is what the command line gives an export.
type exportRequest struct {
	path     string
	query    pipeline.BufferQuery
	settings configs.Settings
}

type exporter func(ctx context.Context, w io.Writer, r exportRequest) error

type exportFormat struct {
	name, meaning string
	// selectors are the flags that it takes.
	selectors []string
	write     exporter
}

var exportFormats = []exportFormat{
	{"record-report", "LLVM's own kernel record report, one for each folder", nil, func(ctx context.Context, w io.Writer, r exportRequest) error {
		return pipeline.ExportRecordReport(ctx, w, r.path, r.settings)
	}},
	{"simdprof", "a GTPin dump, in the tool's own layout", []string{"source"}, ofSource(pipeline.ExportSimdprof)},
	{"sycl-props", "a SYCL property file", []string{"source"}, ofSource(pipeline.ExportSyclProperties)},
	{"trace", "offload events as Trace Event JSON, for Perfetto", []string{"source"}, ofSource(pipeline.ExportTrace)},
	{"mca-json", "an llvm-mca report with its bottleneck analysis, as the tool's JSON", []string{"source"}, ofSource(pipeline.ExportMCAJSON)},
	{"buffer", "one buffer's input, record and replay values, as Parquet", exportSelectors, func(ctx context.Context, w io.Writer, r exportRequest) error {
		if isTerminal(w) {
			return errors.New("the output is Parquet; redirect it to a file")
		}
		return pipeline.ExportBuffer(ctx, w, r.path, r.query, r.settings)
	}},
}

func ofSource(export func(ctx context.Context, w io.Writer, path, source string, s configs.Settings) error) exporter {
	return func(ctx context.Context, w io.Writer, r exportRequest) error {
		return export(ctx, w, r.path, r.query.Source, r.settings)
	}
}

var exportSelectors = []string{"kernel", "buffer", "source", "replay"}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export PATH --as FORMAT",
		Short: "Write a producer's own format, or one for a viewer",
		Long:  "Export writes to standard output, from a result folder or from captures.\n",
		Example: `  kernlens export result --as record-report
  kernlens export events.log --as trace > trace.json
  kernlens export captures --as buffer --kernel smooth --buffer out > out.parquet`,
		Args: withUsage(cobra.ExactArgs(1)),
	}
	var names []string
	for _, format := range exportFormats {
		names = append(names, format.name)
		cmd.Long += fmt.Sprintf("\n  %-14s %s", format.name, format.meaning)
	}
	var request exportRequest
	flags := cmd.Flags()
	name := flags.String("as", "", "`FORMAT`, from the list above")
	flags.StringVar(&request.query.Kernel, "kernel", "", "`PATTERN` for the kernel's symbol, key or function")
	flags.StringVar(&request.query.Buffer, "buffer", "", "`PATTERN` for the buffer's variable or argument")
	flags.StringVar(&request.query.Source, "source", "", "`PATTERN` for the input file, if there are several")
	flags.StringVar(&request.query.Replay, "replay", "", "`PATTERN` for the replay output, if there are several")
	configs.AddFileFlag(flags)
	completeWith(cmd, "as", names...)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		at := slices.Index(names, *name)
		if at < 0 {
			return usageError(cmd, fmt.Errorf("--as is %q, and must be one of %s", *name, strings.Join(names, ", ")))
		}
		for _, selector := range exportSelectors {
			if flags.Changed(selector) && !slices.Contains(exportFormats[at].selectors, selector) {
				return usageError(cmd, fmt.Errorf("--%s does not go with --as %s", selector, *name))
			}
		}
		request.path = args[0]
		if request.settings, err = configs.FromFlags(flags); err != nil {
			return err
		}
		return exportFormats[at].write(cmd.Context(), a.stdout, request)
	}
	return cmd
}
