// Kernlens analyses what GPU toolchains leave behind. See README.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second signal kills the process, should the first find it stuck in the file system.
	context.AfterFunc(ctx, stop)
	return run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// tuneCollector spends spare memory on fewer collections, up to what the mapped windows leave of 256 MiB.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(250)
		debug.SetMemoryLimit(160 << 20)
	}
}

// app is the outside world, and the exit code of a command that ran.
type app struct {
	stdout, stderr io.Writer
	exitCode       int
}

var commands = []func(*app) *cobra.Command{
	(*app).analyzeCommand, (*app).diffCommand, (*app).demoCommand, (*app).reportCommand, (*app).exportCommand,
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := &cobra.Command{
		Use:   "kernlens",
		Short: "Explain GPU kernel replays and counter dumps",
		Long: `kernlens compares LLVM's kernel replays with their recordings, finds idle SIMD lanes in counter
dumps, and writes a report and Parquet tables.

Exit codes: 0 fine; 1 a check failed; 2 could not run; 3 some inputs were unreadable or
could not be checked, and the rest was analysed. 1 wins over 3.`,
		Version:       pipeline.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, command := range commands {
		root.AddCommand(command(a))
	}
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
