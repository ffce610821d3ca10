package capture

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// strayOutputWait is how long a process that outlives the program may hold up a stream that passes through us.
const strayOutputWait = 5 * time.Second

// supervise runs a program to its end, sending it the signals that arrive, and returns its status as a shell would.
func supervise(program *exec.Cmd, signals <-chan os.Signal) (status int, err error) {
	if program.SysProcAttr == nil {
		program.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(program.SysProcAttr)
	// The parent in question is the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	program.WaitDelay = strayOutputWait
	if err := program.Start(); err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", program.Args[0], rootCause(err))
	}
	ended := make(chan error)
	go func() { ended <- program.Wait() }()
	for {
		select {
		case signal := <-signals:
			_ = program.Process.Signal(signal) // it may just have ended
		case err := <-ended:
			if program.ProcessState == nil {
				return 0, err
			}
			return shellStatus(program.ProcessState), nil
		}
	}
}

const signalStatusBase = 128

func shellStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalStatusBase + int(status.Signal())
	}
	return state.ExitCode()
}

// noInput does without /dev/null, which a bare root folder lacks.
func noInput() io.Reader { return strings.NewReader("") }

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
