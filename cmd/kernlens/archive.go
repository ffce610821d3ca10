package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"kernlens/configs"
	"kernlens/pipeline/archive"
)

const exitDamaged = 1

func (a *app) archiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "archive",
		Short: "Keep campaigns of captures, with their results, in little space",
		Long: `An archive is a folder that stores each repeated chunk of its campaigns once, and each campaign's
analysis as an ordinary result folder, ARCHIVE/campaigns/NAME/result.

Exit codes: 0 fine; 1 the archive is damaged; 2 could not run.`,
		Example: `  kernlens archive add /store/kernels captures --name 2026-03-14
  kernlens archive restore /store/kernels 2026-03-14 -o again`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("name a command: add, list, verify, restore or copy"))
		},
		PersistentPreRun: func(*cobra.Command, []string) {
			// The index of a large archive outgrows the limit that suits an analysis.
			allowMoreMemory()
		},
	}
	cmd.AddCommand(a.archiveAddCommand(), a.archiveListCommand(), a.archiveVerifyCommand(), a.archiveRestoreCommand(), a.archiveCopyCommand())
	return cmd
}

func (a *app) archiveAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add ARCHIVE PATH --name NAME",
		Short: "Store a folder of captures and its analysis",
		Long: `Add stores the folder PATH and its analysis, and starts the archive if there is none.
It exits 0 once the campaign is safely stored, whatever its verdicts.`,
		Example: `  kernlens archive add /store/kernels captures --name 2026-03-14 --label compiler=clang-23
  kernlens archive add /store/kernels captures --name 2026-03-15 --result result`,
		Args: withUsage(cobra.ExactArgs(2)),
	}
	name := cmd.Flags().String("name", "", "`NAME` of the campaign, which must be new")
	result := cmd.Flags().String("result", "", "store the result folder `DIR` in place of a new analysis")
	configs.AddFlags(cmd.Flags())
	cmd.Flags().Lookup("run").Usage = "`NAME` of the run in the result (default: the campaign's)"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *name == "" {
			return usageError(cmd, errors.New("--name is required"))
		}
		for _, flag := range []string{"run", "rtol", "atol", "argument-limit"} {
			if *result != "" && cmd.Flags().Changed(flag) {
				return usageError(cmd, fmt.Errorf("--%s is for a new analysis, and cannot change the one given with --result", flag))
			}
		}
		settings, err := configs.FromFlags(cmd.Flags())
		if err != nil {
			return err
		}
		observer, hide := a.archiveObserver("storing")
		c, err := archive.Add(cmd.Context(), args[0], args[1], *name, archive.AddOptions{Settings: settings, Result: *result, Observer: observer})
		if hide(); err != nil {
			return a.archiveError(err)
		}
		return a.printStored("Stored", c)
	}
	return cmd
}

func (a *app) archiveCopyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy FROM TO [NAME...]",
		Short: "Copy campaigns into another archive",
		Long: `Copy puts the named campaigns, or all, with only the data they need, in the archive TO, which it starts
if there is none. It checks all that it copies, and does not change FROM.`,
		Example: `  kernlens archive copy /store/kernels /tape/2026-q1 2026-03-14 2026-03-15`,
		Args:    withUsage(cobra.MinimumNArgs(2)),
	}
	jobs := archiveJobsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		observer, hide := a.archiveObserver("copying")
		copied, err := archive.Copy(cmd.Context(), args[0], args[1], args[2:], archive.Options{Jobs: int(*jobs), Observer: observer})
		hide()
		for _, c := range copied {
			err = errors.Join(err, a.printStored("Copied", c))
		}
		return a.archiveError(err)
	}
	return cmd
}

func (a *app) archiveVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verify ARCHIVE",
		Short:   "Read everything, and name what is damaged",
		Long:    "Verify reads every byte and rebuilds every chunk. It names each damaged campaign and file, and then exits 1.",
		Example: "  kernlens archive verify /store/kernels",
		Args:    withUsage(cobra.ExactArgs(1)),
	}
	jobs := archiveJobsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		observer, hide := a.archiveObserver("verifying")
		observer.OnDamage = func(d archive.Damage) {
			hide()
			_, _ = fmt.Fprintln(a.stdout, d) // the exit code tells of the damage in any case
		}
		v, err := archive.Verify(cmd.Context(), args[0], archive.Options{Jobs: int(*jobs), Observer: observer})
		if hide(); err != nil {
			return a.archiveError(err)
		}
		_, err = fmt.Fprintf(a.stdout, "No damage in %s: %s, in %s.\n", counted(v.Campaigns, "campaign"), filesAndSize(v.Files, v.Bytes), counted(v.Packs, "pack"))
		return err
	}
	return cmd
}

func archiveJobsFlag(cmd *cobra.Command) *uint16 {
	return cmd.Flags().Uint16("jobs", 0, "`N` workers (default: one per core)")
}

// archiveError turns damage into its own exit code.
func (a *app) archiveError(err error) error {
	if errors.Is(err, archive.ErrDamaged) {
		a.tell(err.Error())
		a.exitCode = exitDamaged
		return nil
	}
	return err
}

// archiveObserver writes to standard error, with a count of bytes if that is a terminal.
func (a *app) archiveObserver(doing string) (observer archive.Observer, hide func()) {
	hide = func() {}
	if isTerminal(a.stderr) {
		bar := progressbar.NewOptions64(-1, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(doing), progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))
		// A bar that cannot be drawn is no reason to stop.
		observer.OnProgress, hide = func(bytes int64) { _ = bar.Set64(bytes) }, func() { _ = bar.Clear() }
	}
	observer.OnNote = func(message string) { hide(); a.tell(message) }
	observer.OnDamage = func(d archive.Damage) { observer.OnNote(d.String()) }
	return observer, hide
}
