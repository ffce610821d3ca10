package capture

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// The marks that library/ leaves.
const (
	markLoaded      = "loaded"
	markUnsupported = "unsupported"
	markActive      = "active"
	markNamed       = "named"
	markFailed      = "failed"
)

// eventCollector has the OpenMP runtime load the library as its OMPT tool.
type eventCollector struct {
	options Options
	folder  *captureFolder
	process process
}

func (c *eventCollector) attach(ctx context.Context, program *exec.Cmd) error {
	tool, err := library(ctx)
	if err != nil {
		return err
	}
	if own := os.Getenv("OMP_TOOL_LIBRARIES"); own != "" {
		c.options.warn("OpenMP runs one tool at a time, so the one in OMP_TOOL_LIBRARIES (%s) is left out", own)
	}
	setVariable(program, "OMP_TOOL", "enabled")
	setVariable(program, "OMP_TOOL_LIBRARIES", tool)
	setVariable(program, "KERNLENS_CAPTURE_EVENTS", c.folder.path)
	setVariable(program, "KERNLENS_CAPTURE_RANKS", strings.Join(c.process.rankVariablesBelow(program.Path), ","))
	setVariable(program, "KERNLENS_CAPTURE_MARKS", c.folder.marks)
	if c.options.Names {
		setVariable(program, "KERNLENS_CAPTURE_INFO", strconv.Itoa(infoMask))
	}
	return nil
}

func (c *eventCollector) finish() error {
	if c.folder.isMarked(markFailed) {
		return errors.New("the event log could not be written to the end, so the capture is incomplete")
	}
	if c.folder.isMarked(markActive) {
		if c.options.Names && !c.folder.isMarked(markNamed) {
			c.options.warn("the log has no names: --names needs the program to use LLVM's libomptarget as a shared library")
		}
		return nil
	}
	// These name the devices and hold nothing else.
	const logs, ranks = "events*.log", rankFolderPrefix + "*"
	sawDevices := false
	for _, pattern := range []string{logs, ranks + "/" + logs} {
		names, _ := fs.Glob(os.DirFS(c.folder.path), pattern) // the pattern is valid
		for _, name := range names {
			sawDevices = true
			_ = os.Remove(c.folder.file(name)) // at worst it stays
			if rank := filepath.Dir(name); rank != "." {
				_ = os.Remove(c.folder.file(rank)) // fails until it is empty
			}
		}
	}
	return fmt.Errorf("%w: %s", ErrEmpty, c.whyEmpty(sawDevices))
}

func (c *eventCollector) whyEmpty(sawDevices bool) string {
	switch {
	case isOffloadDisabled():
		return offloadDisabled
	case sawDevices:
		return "the offload runtime started, but the program ran no target region on a device and moved no data"
	case c.folder.isMarked(markLoaded):
		return "the program used OpenMP, but no offload device reported in. It may have been built without offloading " +
			"(--offload-arch or -fopenmp-targets), have found no device, or lack the unversioned libomp.so through which the offload runtime reaches a tool"
	case c.folder.isMarked(markUnsupported):
		return "the program's OpenMP runtime is too old to report target regions to a tool (OMPT's EMI callbacks)"
	}
	return "no OpenMP runtime loaded the capture library. The program may not have reached any OpenMP code, may use a runtime without OMPT " +
		"(such as GCC's), or may have an OMPT tool of its own built in; OMP_TOOL_VERBOSE_INIT=stderr makes LLVM's runtime say which"
}

const offloadDisabled = "OMP_TARGET_OFFLOAD=disabled keeps every target region on the host"

func isOffloadDisabled() bool {
	return strings.EqualFold(strings.TrimSpace(os.Getenv("OMP_TARGET_OFFLOAD")), "disabled")
}
