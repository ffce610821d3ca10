// Kernlens analyses what GPU toolchains leave behind. See README.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"kernlens/pipeline"
)

// A run that finishes has an exit code of its own.
const (
	exitCouldNotRun = 2
	exitInterrupted = 130
)

func main() { os.Exit(runProcess()) }

func runProcess() int {
	tuneCollector()
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// To catch it would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopping...)
	defer stop()
	// A second signal kills the process, should the first find it stuck in the file system.
	context.AfterFunc(ctx, stop)
	return run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// app is the outside world, and the exit code of a command that ran.
type app struct {
	stdout, stderr io.Writer
	exitCode       int
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kernlens",
		Short: "Turn what GPU toolchains leave behind into answers and into Parquet",
		Long: `kernlens turns what GPU toolchains leave behind into answers and into Parquet: kernel recordings,
counter dumps, SYCL programs, offload logs and llvm-mca reports.

Exit codes: 0 fine; 1 a check failed; 2 could not run; 3 some inputs were unreadable or
could not be checked, and the rest was analysed. 1 wins over 3.`,
		Example: `  kernlens demo
  kernlens analyze captures -o result`,
		Version:       pipeline.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Analyse:", a.analyzeCommand(), a.diffCommand(), a.demoCommand())
	group("Collect:", a.captureCommand(), a.replayCommand())
	group("Use results:", a.reportCommand(), a.exportCommand(), a.compareCommand(), a.historyCommand(), a.tablesCommand())
	group("At scale:", a.archiveCommand(), a.mergeCommand(), a.slurmCommand())
	return root
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(usageError)
	switch err := root.ExecuteContext(ctx); {
	case errors.Is(err, context.Canceled):
		a.tell("interrupted")
		return exitInterrupted
	case err != nil:
		a.tell(err.Error())
		return exitCouldNotRun
	}
	return a.exitCode
}

// tell writes to standard error, whose own failure there is nowhere to report.
func (a *app) tell(message string) { _, _ = fmt.Fprintln(a.stderr, "kernlens:", message) }

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee '%s --help'", err, cmd.UseLine(), cmd.CommandPath())
}

func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}

// completeWith has the shell offer a flag's values.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
