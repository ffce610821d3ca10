package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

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
	cmd.Flags().StringArrayVar(&options.Folders, "folder", nil, "only kernels in or below a folder that matches `PATTERN`; may be repeated")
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
	lines := []string{fmt.Sprintf("Restored %s, to %s.", filesAndSize(restored.Files, restored.Bytes), target)}
	if restored.Settings != "" {
		lines = append(lines, "The settings of the stored analysis are in "+filepath.Join(target, restored.Settings)+"; give it to analyze with --config.")
	}
	_, err := fmt.Fprintln(a.stdout, strings.Join(lines, "\n"))
	return err
}
