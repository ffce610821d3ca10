package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kernlens/configs"
	"kernlens/pipeline"
)

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare --base DIR... --new DIR...",
		Short: "Say what changed between result folders",
		Long: `Compare matches the kernels of two sets of runs, across rebuilds and moved lines, and judges each
metric. Exact metrics regress on any worsening; times need a rank test and a minimum effect.
A DIR is a result folder of analyze or diff, or a folder that holds some. It exits 1 on a regression.`,
		Example: `  kernlens compare --base results/yesterday --new results/tonight
  kernlens compare --base main/* --new branch/* --min-effect 0.03 -o changes`,
	}
	sides := &sides{flags: cmd.Flags()}
	cmd.Flags().Var(sideFlag{sides, &sides.base}, "base", "result folders of the earlier runs; may be repeated")
	cmd.Flags().Var(sideFlag{sides, &sides.next}, "new", "result folders of the runs to judge; may be repeated")
	cmd.Args = withUsage(func(*cobra.Command, []string) error { return sides.finish() })
	a.asStudy(cmd, func(_ []string, options pipeline.Options) (*pipeline.Changes, error) {
		return pipeline.Compare(cmd.Context(), sides.base, sides.next, options)
	})
	return cmd
}

// sides gives --base and --new the arguments that follow them, as a shell's wildcards need.
type sides struct {
	flags      *pflag.FlagSet
	base, next []string
	current    *[]string
	taken      int
}

// take gives the arguments parsed since the last call to the flag before them.
func (s *sides) take() error {
	arguments := s.flags.Args()[s.taken:]
	if len(arguments) == 0 {
		return nil
	}
	if s.current == nil {
		return fmt.Errorf("%s follows neither --base nor --new", arguments[0])
	}
	*s.current, s.taken = append(*s.current, arguments...), s.flags.NArg()
	return nil
}

func (s *sides) finish() error {
	if len(s.base) == 0 || len(s.next) == 0 {
		return errors.New("both --base and --new are needed")
	}
	return s.take()
}

type sideFlag struct {
	*sides
	folders *[]string
}

func (f sideFlag) Set(folder string) error {
	err := f.take()
	f.current, *f.folders = f.folders, append(*f.folders, folder)
	return err
}

func (sideFlag) String() string { return "" }
func (sideFlag) Type() string   { return "DIR..." }

// asStudy gives a command the flags, progress bar, report and exit code of compare and history.
func (a *app) asStudy(cmd *cobra.Command, study func(args []string, options pipeline.Options) (*pipeline.Changes, error)) {
	output := cmd.Flags().StringP("output", "o", "", "write a result folder to `DIR`")
	configs.AddChangeFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := configs.FromFlags(cmd.Flags())
		if err != nil {
			return err
		}
		allowMoreMemory() // every run's values are held at once
		show, hide := a.progressBar()
		changes, err := study(args, pipeline.Options{Settings: settings, Output: *output, OnProgress: show})
		if hide(); err != nil {
			return err
		}
		return a.present(changes, changes.ExitCode)
	}
}
