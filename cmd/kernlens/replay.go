package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kernlens/pipeline/capture"
)

const exitSomeNotReplayed = 3

func (a *app) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay DIR",
		Short: "Run recorded kernels again, with the recorded code or another build's",
		Long: `Replay runs LLVM's llvm-omp-kernel-replay on every kernel recorded under DIR, and puts the outputs and
replay.log beside the recordings, in place of an earlier replay's. Analyze then gives the verdicts.
It exits 3 if some kernel crashed, timed out or was refused.`,
		Example: `  kernlens replay recording --image build/app && kernlens analyze recording`,
		Args:    withUsage(cobra.ExactArgs(1)),
	}
	options := capture.ReplayOptions{OnKernel: a.showReplayed}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Images, "image", nil, "run the code in `FILE`: a device image, or the program or library that holds one; may be repeated")
	flags.IntVar(&options.Repetitions, "repetitions", capture.DefaultRepetitions, "run each kernel `N` times")
	flags.DurationVar(&options.Timeout, "timeout", capture.DefaultTimeout, "stop a kernel whose repetitions take longer than `TIME`, such as 90s")
	flags.StringVar(&options.Tool, "tool", "", "use this `PROGRAM` as llvm-omp-kernel-replay (default: found on PATH)")
	device := deviceFlag(cmd, "replay on device `N` (default: the recorded one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Repetitions < 1 || options.Timeout <= 0 {
			return usageError(cmd, errors.New("--repetitions and --timeout must be above 0"))
		}
		// An unset variable in a script must not replay the recorded code, which would pass.
		if slices.Contains(options.Images, "") {
			return usageError(cmd, errors.New("--image is empty"))
		}
		options.Device = device()
		outcomes, err := capture.Replay(cmd.Context(), args[0], options)
		if err != nil {
			return err
		}
		replayed := len(outcomes)
		for _, outcome := range outcomes {
			if outcome.Failure != "" {
				replayed, a.exitCode = replayed-1, exitSomeNotReplayed
			}
		}
		code := "the recorded code"
		if len(options.Images) > 0 {
			code = "the code of " + strings.Join(options.Images, " and ")
		}
		_, err = fmt.Fprintf(a.stdout, "Replayed %d of %d with %s. kernlens analyze gives the verdicts.\n", replayed, len(outcomes), code)
		return err
	}
	return cmd
}

func (a *app) showReplayed(outcome capture.Replayed) {
	kernel := outcome.KernelKey
	if outcome.Folder != "." {
		kernel += " in " + outcome.Folder
	}
	if outcome.Warning != "" {
		a.tell("warning: " + kernel + ": " + outcome.Warning)
	}
	if outcome.Failure != "" {
		a.tell(kernel + " was not replayed: " + outcome.Failure)
	} else {
		a.tell("replayed " + kernel)
	}
}
