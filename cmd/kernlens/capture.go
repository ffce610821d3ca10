package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"kernlens/pipeline/capture"
)

func (a *app) captureCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capture -o DIR [flags] -- PROGRAM [ARG...]",
		Short: "Run a program, and log its offload events or record its kernels",
		Long: `Capture runs an unmodified OpenMP offload program, and leaves a folder for analyze. It logs every
target region, allocation, copy and launch; with --record, it saves each kernel for replay instead.
The program keeps its streams, signals and exit status. Under srun or mpirun, rank N writes DIR/rank-N.`,
		Example: `  kernlens capture -o events -- ./app input.dat
  kernlens capture --names -o events -- ./app
  kernlens capture --record -o recording -- ./app
  srun -n 64 kernlens capture --record --ranks 0,8-11 -o recording -- ./app`,
		Args: withUsage(cobra.MinimumNArgs(1)),
	}
	options := capture.Options{Stdin: os.Stdin, Stdout: a.stdout, Stderr: a.stderr, OnWarning: func(message string) { a.tell("warning: " + message) }}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVarP(&options.Dir, "output", "o", "", "write the capture to `DIR`, which must be new or empty")
	flags.BoolVar(&options.Record, "record", false, "record kernels with their inputs and outputs")
	flags.BoolVar(&options.Names, "names", false, "also log the names of kernels and, for a -g build, of variables and source lines")
	device := deviceFlag(cmd, "record device `N` (default: OMP_DEFAULT_DEVICE, or 0)")
	flags.Func("ranks", "capture only the MPI ranks in `LIST`, such as 0,4-7", func(list string) error {
		ranks, err := capture.ParseRanks(list)
		options.Ranks = append(options.Ranks, ranks...)
		return err
	})
	_ = cmd.MarkFlagRequired("output") // it exists
	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		signals, stop := signalsToPassOn()
		defer stop()
		options.Device, options.Signals = device(), signals
		// What a signal means is for the program to decide.
		status, err := capture.Run(context.WithoutCancel(cmd.Context()), command, options)
		if a.exitCode = status; err != nil && status != 0 {
			a.tell(err.Error())
			return nil
		}
		return err
	}
	return cmd
}

// deviceFlag returns a function that gives the device, or nil if none was chosen.
func deviceFlag(cmd *cobra.Command, usage string) func() *int {
	device := cmd.Flags().Int("device", 0, usage)
	return func() *int {
		if !cmd.Flags().Changed("device") {
			return nil
		}
		return device
	}
}

// inheritedIgnores are the signals that nohup or a shell switched off, noted before main handles them.
var inheritedIgnores = slices.DeleteFunc([]os.Signal{syscall.SIGHUP, syscall.SIGINT}, func(s os.Signal) bool { return !signal.Ignored(s) })

func signalsToPassOn() (passed <-chan os.Signal, stop func()) {
	caught, forwarded, done := make(chan os.Signal, 16), make(chan os.Signal, 16), make(chan struct{})
	signal.Notify(caught, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGALRM, syscall.SIGABRT, syscall.SIGPIPE)
	for _, s := range inheritedIgnores {
		signal.Ignore(s)
	}
	go func() {
		for {
			select {
			case s := <-caught:
				// A broken pipe is our own, and the terminal's keys reach the program by themselves.
				if isKey := s == syscall.SIGINT || s == syscall.SIGQUIT; s != syscall.SIGPIPE && (!isKey || !inForeground()) {
					forwarded <- s
				}
			case <-done:
				return
			}
		}
	}()
	return forwarded, func() { signal.Stop(caught); close(done) }
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
