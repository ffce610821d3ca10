package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"kernlens/pipeline/archive"
)

func (a *app) archiveRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore ARCHIVE NAME -o DIR",
		Short: "Give back a campaign's files, or those of chosen kernels",
		Long: `Restore writes a campaign's files into DIR, which must be absent or empty, with their modes, times,
empty folders and links. It leaves out and names any file that is damaged, and then exits 1.
Chosen kernels come with the logs of their folders and the settings of the stored analysis.`,
		Example: `  kernlens archive restore /store/kernels 2026-03-14 -o captures
  kernlens archive restore /store/kernels 2026-03-14 -o one --kernel 'smooth*' --folder stencil`,
		Args: withUsage(cobra.ExactArgs(2)),
	}
	var options archive.RestoreOptions
	output := cmd.Flags().StringP("output", "o", "", "restore into `DIR`")
	cmd.Flags().StringArrayVar(&options.Kernels, "kernel", nil, "only kernels whose symbol, key or function matches `PATTERN`; may be repeated")
	cmd.Flags().StringArrayVar(&options.Folders, "folder", nil, "only kernels in a folder that matches `PATTERN`; may be repeated")
	cmd.Flags().BoolVar(&options.FollowLinks, "follow-links", false, "replace links out of the campaign with the files that the analysis read there")
	jobs := archiveJobsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *output == "" {
			return usageError(cmd, errors.New("-o is required"))
		}
		observer, hide := a.archiveObserver("restoring")
		options.Options = archive.Options{Jobs: int(*jobs), Observer: observer}
		restored, err := archive.Restore(cmd.Context(), args[0], args[1], *output, options)
		if hide(); err == nil || restored.Lost > 0 {
			err = errors.Join(err, a.printRestored(restored, *output))
		}
		return a.archiveError(err)
	}
	return cmd
}

func (a *app) printRestored(restored archive.Restored, target string) error {
	const maxSources = 10
	text := fmt.Sprintf("Restored %s, to %s.\n", filesAndSize(restored.Files, restored.Bytes), target)
	if restored.Settings != "" {
		text += fmt.Sprintf("To analyse a chosen kernel again, give analyze --config %q and its file:\n", filepath.Join(target, restored.Settings))
	}
	for _, source := range restored.Sources[:min(len(restored.Sources), maxSources)] {
		text += fmt.Sprintf("  %q\n", filepath.Join(target, source))
	}
	if more := len(restored.Sources) - maxSources; more > 0 {
		text += fmt.Sprintf("  and %d more\n", more)
	}
	_, err := fmt.Fprint(a.stdout, text)
	return err
}
