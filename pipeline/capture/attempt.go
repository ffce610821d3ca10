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
	"slices"
	"strconv"
	"strings"
	"syscall"

	"kernlens/internal/schema"
	"kernlens/readers/record"
	"kernlens/readers/replaylog"
	"kernlens/transforms/instances"
	"kernlens/writers/textreport"
)

const replayTool = "llvm-omp-kernel-replay"

// findReplayTool also tries the names that Debian gives those releases that read the layout.
func findReplayTool(chosen string, layout schema.Layout) (string, error) {
	const firstReplayingLLVM, farFutureLLVM = 18, 40
	newest, oldest := farFutureLLVM, firstNewLLVM
	if layout == schema.OldLayout {
		newest, oldest = firstNewLLVM-1, firstReplayingLLVM
	}
	names := []string{cmp.Or(chosen, replayTool)}
	for version := newest; chosen == "" && version >= oldest; version-- {
		names = append(names, replayTool+"-"+strconv.Itoa(version))
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	if chosen != "" {
		return "", fmt.Errorf("--tool %s: there is no such program", chosen)
	}
	return "", fmt.Errorf("%s is not on PATH; add the bin folder of the LLVM that recorded, or name the tool with --tool", replayTool)
}

// attempt is the replay of one instance, in a scratch folder of its own.
type attempt struct {
	*replayer
	folder   string
	instance *instances.Instance
	journal  *journal

	scratch, stem string
	warning       string
}

// run leaves the kernel's output at a path only if the tool ran to its end.
func (a *attempt) run(ctx context.Context, output string) (err error) {
	if err := checkReplayable(a.instance); err != nil {
		return err
	}
	if a.scratch, err = makeScratch(a.folder); err != nil {
		return err
	}
	defer os.RemoveAll(a.scratch)
	if err := a.stage(); err != nil {
		return err
	}
	if err := a.runTool(ctx); err != nil {
		return err
	}
	// Its name is a hash of the symbol and of the launch size that the device chose.
	names, err := fileNames(a.scratch)
	names = slices.DeleteFunc(names, func(name string) bool { _, role, _ := record.Classify(name); return role != schema.ReplayFile })
	if err == nil && len(names) != 1 {
		err = errors.New("the tool ended without saving an output")
	}
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(a.scratch, names[0]), output)
}

func (a *attempt) isOldLayout() bool { return a.instance.Launch.Layout == schema.OldLayout }

func (a *attempt) staged(role schema.Role) string {
	return filepath.Join(a.scratch, record.FileName(a.stem, role, a.instance.Launch.Layout))
}

// stage fills the scratch folder with links to the recording, and with what differs from it.
func (a *attempt) stage() error {
	code := substitute{symbol: a.instance.Launch.Kernel}
	linked, sha256 := []schema.Role{schema.InputFile, schema.RecordFile, schema.GlobalsFile}, a.instance.Launch.ImageSHA256
	if len(a.builds) == 0 {
		linked = append(linked, schema.ImageFile)
	} else {
		var err error
		if code, err = a.chooseCode(); err != nil {
			return err
		}
		sha256 = code.code.SHA256
	}
	a.journal.add(replaylog.ImageSHA256, sha256)
	a.journal.add(replaylog.Kernel, code.symbol)

	// The old tool finds its files by the kernel's name.
	if a.stem = a.instance.Files.Stem; a.isOldLayout() {
		a.stem = code.symbol
	}
	if strings.Contains(a.stem, "/") {
		return fmt.Errorf("%q cannot be a kernel's name", a.stem)
	}
	faults := []error{a.stageDescriptor(code.symbol)}
	for _, role := range linked {
		if name := *a.instance.Files.File(role); name != "" {
			faults = append(faults, os.Symlink(filepath.Join(a.folder, name), a.staged(role)))
		}
	}
	if code.code != nil {
		faults = append(faults, writeFile(a.staged(schema.ImageFile), io.NewSectionReader(code.code.Bytes, 0, code.code.Bytes.Size())))
	}
	return cmp.Or(faults...)
}

// chooseCode finds the kernel in the other build, and notes in the journal what it is.
func (a *attempt) chooseCode() (substitute, error) {
	build, err := buildWith(a.builds, a.folder, a.instance)
	if err != nil {
		return substitute{}, err
	}
	a.journal.add(replaylog.OtherImage, build.file.Name)
	code, err := build.substituteFor(a.folder, a.instance)
	if err != nil {
		return code, err
	}
	if producer := code.code.Producer(code.symbol); producer != "" {
		a.journal.add(replaylog.Producer, producer)
	}
	if a.warning = textreport.Printable(strings.Join(code.warnings, "; ")); a.warning != "" {
		a.journal.add(replaylog.Warning, a.warning)
	}
	return code, nil
}

func (a *attempt) stageDescriptor(symbol string) error {
	descriptor, err := os.ReadFile(filepath.Join(a.folder, a.instance.Files.Descriptor))
	if err == nil {
		descriptor, err = record.Renamed(descriptor, symbol)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(a.staged(schema.DescriptorFile), descriptor, 0o666)
}

func writeFile(path string, contents io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	return cmp.Or(err, file.Close())
}

func (a *attempt) toolArguments() []string {
	args := []string{"--save-output", "--repetitions=" + strconv.Itoa(a.options.Repetitions)}
	if a.isOldLayout() {
		args = []string{"--verify"} // without which it saves nothing
	}
	if a.options.Device != nil {
		args = append(args, "--device-id="+strconv.Itoa(*a.options.Device))
	}
	return append(args, "./"+filepath.Base(a.staged(schema.DescriptorFile)))
}

func (a *attempt) runTool(ctx context.Context) error {
	said, err := os.Create(filepath.Join(a.scratch, "tool.log"))
	if err != nil {
		return err
	}
	defer said.Close()
	limited, cancel := context.WithTimeout(ctx, a.options.Timeout)
	defer cancel()
	tool := exec.CommandContext(limited, a.tools[a.instance.Launch.Layout], a.toolArguments()...)
	tool.Dir, tool.Stdin, tool.Stdout, tool.Stderr = a.scratch, noInput(), said, said
	// Left on, recording would write through the links.
	tool.Env = slices.DeleteFunc(tool.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "LIBOMPTARGET_RECORD") || strings.HasPrefix(v, "KERNLENS_CAPTURE_")
	})
	// The tool may be a wrapper script, whose children must not keep the device.
	tool.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	tool.Cancel = func() error { return syscall.Kill(-tool.Process.Pid, syscall.SIGKILL) }

	a.journal.add(replaylog.Command, strings.Join(tool.Args, " "))
	status, err := supervise(tool, nil)
	var complaint string
	if err == nil {
		complaint = a.journal.quote(io.NewSectionReader(said, 0, 1<<62))
		a.journal.add(replaylog.ExitStatus, strconv.Itoa(status))
	}
	switch {
	case err == nil && status == 0:
		return nil
	case ctx.Err() != nil:
		return errors.New("the replay was interrupted")
	case limited.Err() != nil:
		return fmt.Errorf("it timed out after %v", a.options.Timeout)
	case err != nil:
		return err
	case status > signalStatusBase:
		return fmt.Errorf("the tool ended with signal %d, %v; %s has what it printed", status-signalStatusBase, syscall.Signal(status-signalStatusBase), journalName)
	}
	return errors.New(strings.TrimSuffix(fmt.Sprintf("the tool ended with exit status %d: %s", status, complaint), ": "))
}
