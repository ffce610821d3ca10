package divergence

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"kernlens/internal/diag"
	"kernlens/internal/rules"
	"kernlens/internal/schema"
	"kernlens/internal/window"
	"kernlens/transforms/compare"
	"kernlens/transforms/instances"
	"kernlens/transforms/layout"
)

// Snapshot is an open file of device memory.
type Snapshot interface {
	window.Source
	Modified() time.Time
	// Encoded reports that the bytes are not raw memory.
	Encoded() bool
	// Check fails if the file has changed since it was opened.
	Check() error
}

// Files is the caller's access to one folder. The caller closes what is opened.
type Files interface {
	Open(name string) (Snapshot, error)
	Report(schema.Finding)
}

// allocationBytes is what LLVM rounds every allocation, and so every snapshot, up to.
const allocationBytes = 16

// recording is an instance with its snapshots opened and checked.
type recording struct {
	*instances.Instance
	files         Files
	settings      rules.Set
	input, record Snapshot // record may be nil without a problem
	buffers       []layout.Buffer
	problem       error
}

func (a Analyzer) load(instance *instances.Instance, files Files) *recording {
	return a.loadWith(a.Rules.ForKernel(instance.Place.Folder, instance.Launch.KernelID), instance, files)
}

func (a Analyzer) loadWith(settings rules.Set, instance *instances.Instance, files Files) *recording {
	r := &recording{Instance: instance, files: files, settings: settings}
	// Recording again writes the descriptor and the input; a kernel that then crashes leaves the old output.
	if r.problem = r.open(); r.problem == nil && r.record != nil && a.isOlder(r.record.Modified(), r.input.Modified()) {
		if descriptor, err := files.Open(r.Files.Descriptor); err != nil || a.isOlder(r.record.Modified(), descriptor.Modified()) {
			r.problem = a.stale("record output", "descriptor and the input")
		}
	}
	return r
}

func (r *recording) open() error {
	if r.Descriptor == nil {
		return errors.New(r.Problem)
	}
	if r.Files.Input == "" {
		return errors.New("its input snapshot is missing")
	}
	var err error
	if r.input, err = openSnapshot(r.files, r.Files.Input, "input snapshot"); err != nil {
		return err
	}
	if stated := r.Descriptor.InputBytes; stated.Valid && stated.V != r.input.Len() {
		return blame(r.files, r.Files.Input, diag.AtByte(min(stated.V, r.input.Len()), fmt.Sprintf(
			"the input snapshot is cut or of another launch: it has %d bytes, and DeviceMemorySize is %d", r.input.Len(), stated.V)))
	}
	outputBytes := r.input.Len()
	if r.Files.Record != "" {
		if r.record, err = r.openOutput(r.Files.Record, "record output"); err != nil {
			return err
		}
		outputBytes = r.record.Len()
	}
	r.buffers, err = layout.Plan(layout.Launch{
		Descriptor: r.Descriptor, Base: r.Launch.BaseAddress, Variables: r.Variables, Entries: r.Logged.Entries(),
		Input: r.input, OutputBytes: outputBytes,
	}, r.settings)
	return err
}

func (r *recording) openOutput(name, what string) (Snapshot, error) {
	output, err := openSnapshot(r.files, name, what)
	if err == nil && output.Len() < r.input.Len() {
		return nil, blame(r.files, name, diag.AtByte(output.Len(),
			fmt.Sprintf("the %s is cut: it has %d bytes, and the input has %d", what, output.Len(), r.input.Len())))
	}
	return output, err
}

func openSnapshot(files Files, name, what string) (Snapshot, error) {
	s, err := openRaw(files, name, what)
	if err == nil && s.Len()%allocationBytes != 0 {
		return nil, blame(files, name, diag.AtByte(s.Len(),
			fmt.Sprintf("the %s is cut: it has %d bytes, and LLVM writes a multiple of %d", what, s.Len(), allocationBytes)))
	}
	return s, err
}

func openRaw(files Files, name, what string) (Snapshot, error) {
	s, err := files.Open(name)
	switch {
	case err != nil:
		return nil, blame(files, name, fmt.Errorf("the %s is unreadable: %s", what, diag.Cause(err)))
	case s.Encoded():
		return nil, blame(files, name, fmt.Errorf("the %s is encoded (it starts with OMPRR), and only raw memory can be compared", what))
	}
	return s, nil
}

// blame reports an error against a file and returns it.
func blame(files Files, name string, err error) error {
	files.Report(diag.Failure(name, err))
	return err
}

func (r *recording) newComparison(replay string) *comparison {
	c := &comparison{buffers: r.buffers, watched: make([]watchedFile, 0, compare.MaxWindows)}
	c.row.Comparison = schema.Comparison{Origin: r.Launch.Origin, KernelID: r.Launch.KernelID, Replay: replay}
	c.row.KnownFailure = r.settings.KnownFailure()
	c.row.InputSnapshot, c.row.RecordSnapshot = r.Place.Source(r.Files.Input), r.Place.Source(r.Files.Record)
	c.snapshots.Input, c.snapshots.Record = r.input, r.record
	r.watchedBy(c)
	return c
}

func (r *recording) watchedBy(c *comparison) {
	if r.input != nil && r.record != nil {
		c.watch(r.files, r.Files.Input, r.input)
		c.watch(r.files, r.Files.Record, r.record)
	}
}

// usable returns why two recordings cannot be compared on this one's account.
func (r *recording) usable() error {
	if r.record == nil {
		return cmp.Or(r.problem, errNoRecordOutput)
	}
	return r.problem
}
