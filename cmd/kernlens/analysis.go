package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"kernlens/configs"
	"kernlens/pipeline"
)

// asAnalysis gives a command the flags, progress bar, report and exit code that every analysis has.
func (a *app) asAnalysis(cmd *cobra.Command, analyse func(args []string, options pipeline.Options) (*pipeline.Result, error)) {
	output := cmd.Flags().StringP("output", "o", "", "write a result folder to `DIR`")
	configs.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := configs.FromFlags(cmd.Flags())
		if err != nil {
			return err
		}
		return a.follow(func(show func(float64)) (*pipeline.Result, error) {
			return analyse(args, pipeline.Options{Settings: settings, Output: *output, OnProgress: show})
		})
	}
}

// follow shows a run's progress, and then its result.
func (a *app) follow(run func(onProgress func(share float64)) (*pipeline.Result, error)) error {
	show, hide := a.progressBar()
	result, err := run(show)
	hide()
	if err != nil {
		return err
	}
	return a.present(result, result.ExitCode)
}

// outcome is what an analysis, a comparison or a history has to show.
type outcome interface {
	Problems() []string
	WriteReport(w io.Writer) error
}

// present gives a result's problems, report and exit code.
func (a *app) present(result outcome, exitCode int64) error {
	// The report lists the problems too, and one terminal need not show them twice.
	if !isTerminal(a.stdout) || !isTerminal(a.stderr) {
		for _, problem := range result.Problems() {
			a.tell(problem)
		}
	}
	a.exitCode = int(exitCode)
	return result.WriteReport(a.stdout)
}

func (a *app) progressBar() (show func(share float64), hide func()) {
	if !isTerminal(a.stderr) {
		return nil, func() {}
	}
	const steps = 1000
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription("analysing"),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	// A bar that cannot be drawn is no reason to stop.
	return func(share float64) { _ = bar.Set(int(share * steps)) }, func() { _ = bar.Clear() }
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
