package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kernlens/internal/schema"
	"kernlens/pipeline"
	"kernlens/readers/record"
	"kernlens/readers/replaylog"
	"kernlens/transforms/instances"
	"kernlens/transforms/layout"
	"kernlens/writers/textreport"
)

// The defaults of [ReplayOptions]. The first repetition includes warm-up.
const (
	DefaultRepetitions = 6
	DefaultTimeout     = 10 * time.Minute
)

// ReplayOptions control [Replay]. The zero value is ready.
type ReplayOptions struct {
	// Images name device images, or programs and libraries that hold one, whose code runs in place of the recorded code.
	Images []string
	// Repetitions is how often each kernel runs. LLVM 18's tool runs it once.
	Repetitions int
	// Timeout limits all the repetitions of one kernel.
	Timeout time.Duration
	// Tool is LLVM's llvm-omp-kernel-replay. By default it is found on PATH.
	Tool string
	// Device, if set, replaces the recorded device's number.
	Device *int
	// OnKernel receives each outcome as it is known.
	OnKernel func(Replayed)
}

// Replayed is the outcome of one instance. That it ran is no verdict: the analysis gives that.
// Its text is safe to print.
type Replayed struct {
	// Folder is its path below the folder given, or ".".
	Folder    string
	KernelKey string
	// Failure says why there is no output, and Warning what could not be checked.
	Failure, Warning string
}

// Replay runs every recorded instance under a folder, in recording order. It replaces
// the outputs and the log of an earlier replay, and changes nothing else. However it ends,
// the analysis will take none of the earlier outputs for one of this replay's.
func Replay(ctx context.Context, dir string, options ReplayOptions) ([]Replayed, error) {
	if options.Repetitions < 0 || options.Timeout < 0 || options.Device != nil && *options.Device < 0 {
		return nil, errors.New("the repetitions, the time limit and the device cannot be negative")
	}
	options.Repetitions, options.Timeout = cmp.Or(options.Repetitions, DefaultRepetitions), cmp.Or(options.Timeout, DefaultTimeout)
	// An interruption must wait until the earlier outputs are disowned.
	folders, err := replayableFolders(context.WithoutCancel(ctx), dir)
	if err != nil {
		return nil, err
	}
	unlock, err := lockFolders(folders)
	if err != nil {
		return nil, err
	}
	defer unlock()

	r := replayer{options: options}
	defer r.close()
	if err := r.prepare(folders); err != nil {
		return nil, errors.Join(err, disownOutputs(folders, err))
	}
	var faults []error
	for _, folder := range folders {
		faults = append(faults, startJournal(folder), removeOutputs(folder), removeScratch(folder.Path))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	for _, folder := range folders {
		if err := r.replayFolder(ctx, folder); err != nil {
			return r.outcomes, err
		}
	}
	return r.outcomes, nil
}

// replayableFolders fails unless something can be replayed.
func replayableFolders(ctx context.Context, dir string) ([]pipeline.RecordedFolder, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name the folder of the recording", dir)
	}
	folders, err := pipeline.Recordings(ctx, dir)
	if err != nil {
		return nil, err
	}
	var first error
	for _, folder := range folders {
		for _, instance := range folder.Instances {
			err := checkReplayable(instance)
			if err == nil {
				return folders, nil
			}
			first = cmp.Or(first, err)
		}
	}
	if first == nil {
		return nil, fmt.Errorf("%s holds no recording; make one with kernlens capture --record", dir)
	}
	err = fmt.Errorf("nothing in %s can be replayed: %w", dir, first)
	return nil, errors.Join(err, disownOutputs(folders, first))
}

const useDiff = "; record the other build too, and compare the two with kernlens diff"

func checkReplayable(instance *instances.Instance) error {
	d := instance.Descriptor
	switch {
	case d == nil:
		return errors.New(instance.Problem)
	case slices.ContainsFunc(layout.Arguments(d, nil), func(a layout.Argument) bool { return !a.Word.Valid }):
		return errors.New("LLVM 19 to 22 do not record the values of a kernel's arguments" + useDiff)
	case !d.Base.Valid:
		return errors.New("LLVM 16 and 17 record neither the device image nor the memory's address" + useDiff)
	case instance.Files.Input == "":
		return errors.New("its input snapshot is missing")
	case instance.Files.Image == "":
		return errors.New("its device image is missing")
	}
	return nil
}

func lockFolders(folders []pipeline.RecordedFolder) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	for _, folder := range folders {
		release, err := lockFolder(folder.Path)
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

// disownOutputs serves a replay that cannot start. It removes nothing, and leaves alone a folder that was never replayed.
func disownOutputs(folders []pipeline.RecordedFolder, cause error) error {
	var faults []error
	for _, folder := range folders {
		if slices.ContainsFunc(folder.Instances, func(i *instances.Instance) bool { return len(earlierOutputs(i)) > 0 }) {
			faults = append(faults, refuseAll(folder, cause))
		}
	}
	return errors.Join(faults...)
}

// earlierOutputs includes those at other launch sizes, which would otherwise pass beside the new ones.
func earlierOutputs(instance *instances.Instance) (names []string) {
	for _, replay := range instance.Replays {
		if replay.File != "" {
			names = append(names, replay.File)
		}
	}
	return names
}

func removeOutputs(folder pipeline.RecordedFolder) error {
	var faults []error
	for _, instance := range folder.Instances {
		for _, name := range earlierOutputs(instance) {
			if err := os.Remove(filepath.Join(folder.Path, name)); !errors.Is(err, fs.ErrNotExist) {
				faults = append(faults, err)
			}
		}
	}
	return errors.Join(faults...)
}

// replayer is the state of [Replay].
type replayer struct {
	options  ReplayOptions
	tools    map[schema.Layout]string
	builds   []*otherBuild // none to replay the recorded code
	outcomes []Replayed
}

func (r *replayer) prepare(folders []pipeline.RecordedFolder) (err error) {
	for _, path := range r.options.Images {
		build, err := openBuild(path)
		if err != nil {
			return fmt.Errorf("--image %s: %w", path, err)
		}
		r.builds = append(r.builds, build)
	}
	r.tools = map[schema.Layout]string{}
	for _, folder := range folders {
		for _, instance := range folder.Instances {
			if layout := instance.Launch.Layout; r.tools[layout] == "" && checkReplayable(instance) == nil {
				if r.tools[layout], err = findReplayTool(r.options.Tool, layout); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *replayer) close() {
	for _, build := range r.builds {
		build.file.Close()
	}
}

func (r *replayer) replayFolder(ctx context.Context, folder pipeline.RecordedFolder) error {
	journal, err := openJournal(folder.Path)
	if err != nil {
		return err
	}
	for _, instance := range folder.Instances {
		if ctx.Err() != nil || journal.err != nil {
			break
		}
		outcome := Replayed{
			Folder: textreport.Printable(instance.Place.Folder), KernelKey: textreport.Printable(cmp.Or(instance.Launch.KernelKey, instance.Files.Stem)),
		}
		journal.add(replaylog.Started, descriptorName(instance))
		output := record.FileName(instance.Files.Stem, schema.ReplayFile, instance.Launch.Layout)
		attempt := attempt{replayer: r, folder: folder.Path, instance: instance, journal: journal}
		if err := attempt.run(ctx, filepath.Join(folder.Path, output)); err != nil {
			outcome.Failure = textreport.Printable(err.Error())
			journal.add(replaylog.Failed, outcome.Failure)
		} else {
			journal.add(replaylog.Saved, output)
		}
		outcome.Warning = attempt.warning
		if r.outcomes = append(r.outcomes, outcome); r.options.OnKernel != nil {
			r.options.OnKernel(outcome)
		}
	}
	return cmp.Or(journal.close(), ctx.Err())
}
