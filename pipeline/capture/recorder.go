package capture

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
	"kernlens/readers/infolog"
	"kernlens/readers/record"
)

const (
	infoLogName, reportName = "info.log", "report.txt"
	// infoMask asks for regions (1), existing mappings (2), created and removed entries (8), launches (16) and copies (32).
	infoMask = 1 | 2 | 8 | 16 | 32
	// firstNewLLVM is the first release that can be told where to record.
	firstNewLLVM = 23
)

// recorder switches on LLVM's kernel recording, and keeps the INFO log.
type recorder struct {
	options Options
	folder  *captureFolder
	device  int
	stderr  *infoPipe
	// noRedirection says why an old LLVM would record into the current folder, if it would.
	noRedirection error
}

func (r *recorder) attach(ctx context.Context, program *exec.Cmd) error {
	if version := offloadVersion(program.Path); version < firstNewLLVM {
		if r.noRedirection = r.redirectOldLLVM(ctx, program); r.noRedirection != nil && version > 0 {
			return fmt.Errorf("recording with LLVM %d needs the capture library: %w", version, r.noRedirection)
		}
	}
	dir, err := r.folder.pathWithoutBlanks()
	if err != nil {
		return err
	}
	r.device = r.chosenDevice()
	setVariable(program, "LIBOMPTARGET_RECORD", "1")
	setVariable(program, "LIBOMPTARGET_RR_SAVE_OUTPUT", "1")
	setVariable(program, "LIBOMPTARGET_RECORD_OUTPUT", "1")
	setVariable(program, "LIBOMPTARGET_RECORD_DIR", dir)
	setVariable(program, "LIBOMPTARGET_RECORD_REPORT_FILENAME", reportName)
	setVariable(program, "LIBOMPTARGET_RECORD_DEVICE", strconv.Itoa(r.device))

	// The runtime, too, takes what is not a number for 0.
	ownMask, _ := strconv.ParseInt(strings.TrimSpace(os.Getenv("LIBOMPTARGET_INFO")), 10, 64)
	setVariable(program, "LIBOMPTARGET_INFO", strconv.Itoa(int(int32(ownMask)|infoMask)))
	r.stderr, err = newInfoPipe(r.folder.file(infoLogName), cmp.Or[io.Writer](program.Stderr, io.Discard), ownMask != 0)
	if err == nil {
		program.Stderr = r.stderr.programEnd
	}
	return err
}

func (r *recorder) redirectOldLLVM(ctx context.Context, program *exec.Cmd) error {
	preload, err := library(ctx)
	if err != nil {
		return err
	}
	// Last, because a sanitizer's runtime insists on being first.
	setVariable(program, "LD_PRELOAD", colonList(os.Getenv("LD_PRELOAD"), preload))
	setVariable(program, "KERNLENS_CAPTURE_RECORDINGS", r.folder.path)
	return nil
}

// offloadVersion returns the major version of the offload runtime that a program names, or 0.
func offloadVersion(program string) int {
	object, err := elf.Open(program)
	if err != nil {
		return 0
	}
	defer object.Close() //nolint:errcheck // it was only read
	needed, _ := object.ImportedLibraries()
	for _, name := range needed {
		if version, ok := strings.CutPrefix(name, "libomptarget.so."); ok {
			major, _, _ := strings.Cut(version, ".")
			n, _ := strconv.Atoi(strings.TrimSuffix(major, "git"))
			return n
		}
	}
	return 0
}

func (r *recorder) chosenDevice() int {
	if r.options.Device != nil {
		return *r.options.Device
	}
	for _, name := range []string{"LIBOMPTARGET_RECORD_DEVICE", "OMP_DEFAULT_DEVICE"} {
		if device, err := strconv.Atoi(strings.TrimSpace(os.Getenv(name))); err == nil {
			return device
		}
	}
	return 0
}

func (r *recorder) finish() error {
	if err := r.stderr.close(); err != nil {
		return fmt.Errorf("the capture is incomplete: %w", err)
	}
	names, err := fileNames(r.folder.path)
	if err != nil {
		return err
	}
	sets, _ := record.Group(names)
	recorded, logged := sets.Rows(), readActivity(r.folder.file(infoLogName))
	if len(recorded) == 0 {
		for _, name := range []string{infoLogName, reportName} {
			_ = os.Remove(r.folder.file(name)) // it may never have been written
		}
		return fmt.Errorf("%w: %s", ErrEmpty, r.whyEmpty(logged))
	}
	if len(logged.devices) == 0 {
		r.options.warn("the program's standard error carried no LIBOMPTARGET_INFO lines, so buffers will have no names or exact extents")
	}
	others := logged.devicesOtherThan(r.device)
	switch isNew := recorded[0].Layout == schema.NewLayout; {
	case isNew && logged.recordings > 1:
		r.options.warn("%d processes recorded into %s, where the last overwrites the others' report and any kernel that they share",
			logged.recordings, r.folder.path)
	case isNew && others != "":
		r.options.warn("only device %d was recorded; kernels also ran on device %s", r.device, others)
	case !isNew && others != "" && r.options.Device != nil:
		r.options.warn("before LLVM 23 a recording cannot be limited to one device; kernels ran on device %s", others)
	}
	return nil
}

func (r *recorder) whyEmpty(logged activity) string {
	others := logged.devicesOtherThan(r.device)
	switch {
	case isOffloadDisabled():
		return offloadDisabled
	case len(logged.devices) == 0 && !logged.any:
		return "no offload runtime spoke. The program may have been built without offloading (--offload-arch or -fopenmp-targets), " +
			"have found no device, or have ended before its first target region"
	case len(logged.devices) == 0:
		return "the offload runtime launched no kernel. If it reported an error above, it could not start recording on this device"
	case !logged.devices[int64(r.device)] && logged.recordings == 0:
		return fmt.Sprintf("the offload runtime did not start recording device %d, and the kernels ran on device %s. "+
			"Unless it reported an error above, choose the device with --device", r.device, others)
	case logged.recordings == 0:
		return "kernels ran, but the offload runtime did not start recording: it is older than LLVM 16, or cannot record on this device"
	case !logged.devices[int64(r.device)]:
		return fmt.Sprintf("device %d was recorded, and the kernels ran on device %s; choose it with --device", r.device, others)
	}
	return fmt.Sprintf("the recording went elsewhere. LLVM 16 to 22 record into the current folder, unless the capture library redirects them: %v",
		cmp.Or(r.noRedirection, errors.New("the program may have dropped LD_PRELOAD")))
}

// activity is what an INFO log shows of a run.
type activity struct {
	any        bool
	recordings int
	devices    map[int64]bool // on which a kernel was launched
}

// readActivity only serves to explain, so it makes do with whatever it can read.
func readActivity(path string) activity {
	a := activity{devices: map[int64]bool{}}
	file, err := os.Open(path)
	if err != nil {
		return a
	}
	defer file.Close()
	a.any, _ = infolog.Read(textfile.NewLines(file), func(lines table.Batch[schema.InfoLine]) {
		for _, line := range lines.Rows() {
			if line.Kind == schema.RecordingStarts {
				a.recordings++
			} else if line.Kind == schema.KernelLaunched && line.Device.Valid {
				a.devices[line.Device.V] = true
			}
		}
	})
	return a
}

func (a activity) devicesOtherThan(device int) string {
	var others []string
	for _, other := range slices.Sorted(maps.Keys(a.devices)) {
		if other != int64(device) {
			others = append(others, strconv.FormatInt(other, 10))
		}
	}
	return strings.Join(others, ", ")
}

func fileNames(path string) ([]string, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	names, err := folder.Readdirnames(-1)
	return names, errors.Join(err, folder.Close())
}
