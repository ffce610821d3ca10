// Package capture makes the files that the pipeline analyses. [Run] runs a
// program with event collection or kernel recording on, and [Replay] runs the
// recorded kernels again with LLVM's tool.
package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrEmpty reports a program that ran and left nothing to analyse. The error that wraps it says why.
var ErrEmpty = errors.New("nothing was captured")

// Options control [Run].
type Options struct {
	// Dir receives the capture; under an MPI launcher, its subfolder rank-N does. It must be new or empty.
	Dir string
	// Record saves kernels for replay, instead of logging events.
	Record bool
	// Names adds the runtime's INFO lines to the events, which name variables, source lines and kernels. A recording always has them.
	Names bool
	// Device is the device to record. Nil means the one that the environment chooses, or 0.
	Device *int
	// Ranks limits the capture to some MPI ranks; the others only run. Empty means all.
	Ranks Ranks

	// Stdin, Stdout and Stderr are the program's, as in [exec.Cmd].
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals are sent on to the program.
	Signals <-chan os.Signal
	// OnWarning receives what the user should know about a capture that goes ahead.
	OnWarning func(message string)
}

func (o Options) warn(format string, args ...any) {
	if o.OnWarning != nil {
		o.OnWarning(fmt.Sprintf(format, args...))
	}
}

// A collector is one kind of capture.
type collector interface {
	// attach prepares the program to be captured.
	attach(ctx context.Context, program *exec.Cmd) error
	// finish checks what the program left.
	finish() error
}

// Run runs a command and captures it. The end of the context kills the program.
//
// The status is the program's own, or 128 plus the number of the signal that ended it.
// It can come with an error, since a program that fails may also leave nothing.
func Run(ctx context.Context, command []string, options Options) (status int, err error) {
	if err := options.check(command); err != nil {
		return 0, err
	}
	program := exec.CommandContext(ctx, command[0], command[1:]...)
	// As in a shell, a PATH that names the current folder means it.
	if errors.Is(program.Err, exec.ErrDot) {
		program.Err = nil
	}
	program.Env, program.Stdin, program.Stdout, program.Stderr = os.Environ(), options.Stdin, options.Stdout, options.Stderr

	process, err := launchedProcess(options.Ranks)
	if err != nil {
		return 0, err
	}
	if !process.isCaptured() {
		return supervise(program, options.Signals)
	}
	folder, err := claimFolder(options.Dir, process)
	if err != nil {
		return 0, err
	}
	defer folder.release()

	var c collector = &eventCollector{options: options, folder: folder, process: process}
	if options.Record {
		c = &recorder{options: options, folder: folder}
	}
	if err := c.attach(ctx, program); err != nil {
		return 0, err
	}
	status, err = supervise(program, options.Signals)
	return status, cmp.Or(err, c.finish(), ctx.Err())
}

func (o Options) check(command []string) error {
	switch {
	case len(command) == 0:
		return errors.New("no program was given")
	case o.Dir == "":
		return errors.New("no folder was given for the capture")
	case o.Device != nil && !o.Record:
		return errors.New("--device needs --record; events are captured on every device")
	case o.Device != nil && *o.Device < 0:
		return fmt.Errorf("--device is %d, and devices count from 0", *o.Device)
	case isLauncher(command[0]) && (o.Record || len(o.Ranks) > 0):
		return fmt.Errorf("each rank needs a kernlens of its own, so put the launcher first: %s ... kernlens capture ... -- PROGRAM",
			filepath.Base(command[0]))
	}
	return nil
}

// setVariable outranks what the program inherited, as the last of equal names wins.
func setVariable(program *exec.Cmd, name, value string) {
	program.Env = append(program.Env, name+"="+value)
}

// colonList joins the entries that are not empty.
func colonList(first, second string) string { return strings.Trim(first+":"+second, ":") }
