package capture

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/regular"
	"kernlens/readers/image"
	"kernlens/transforms/instances"
	"kernlens/transforms/pairing"
)

// otherBuild is the device code that is replayed in place of the recorded code.
type otherBuild struct {
	file   regular.File
	images []*image.Code
	// matches are keyed by the SHA-256 of a recorded image, which LLVM repeats for every instance.
	matches map[string]*match
}

// match is the counterpart of a recorded image.
type match struct {
	recorded, other *image.Code
	symbols         map[string]string
	// added holds the keys of the kernels that only the other image has, until they have been reported.
	added []string
	err   error
}

// substitute is the code that stands in for one kernel.
type substitute struct {
	code   *image.Code
	symbol string
	// warnings say what goes unchecked.
	warnings []string
}

func openBuild(path string) (*otherBuild, error) {
	file, err := regular.Here.Open(path)
	if err != nil {
		return nil, rootCause(err)
	}
	images, err := image.ReadCode(file.Reader())
	images = slices.DeleteFunc(images, func(c *image.Code) bool { return len(c.Kernels) == 0 })
	if err == nil && len(images) == 0 {
		err = errors.New("it holds no OpenMP offload kernel")
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &otherBuild{file: file, images: images, matches: map[string]*match{}}, nil
}

// buildWith returns the one file that has an instance's kernel, as a program and its libraries each have their own.
func buildWith(builds []*otherBuild, folder string, instance *instances.Instance) (*otherBuild, error) {
	if len(builds) == 1 {
		return builds[0], nil
	}
	holders := slices.DeleteFunc(slices.Clone(builds), func(b *otherBuild) bool { return b.matchFor(folder, instance).symbols[instance.Launch.Kernel] == "" })
	switch len(holders) {
	case 0:
		return nil, fmt.Errorf("none of the %d images has a single kernel that matches %s", len(builds), instance.Launch.KernelKey)
	case 1:
		return holders[0], nil
	}
	return nil, fmt.Errorf("both %s and %s have a kernel that matches %s", holders[0].file.Name, holders[1].file.Name, instance.Launch.KernelKey)
}

func (b *otherBuild) matchFor(folder string, instance *instances.Instance) *match {
	if b.matches[instance.Launch.ImageSHA256] == nil {
		b.matches[instance.Launch.ImageSHA256] = b.match(filepath.Join(folder, instance.Files.Image))
	}
	return b.matches[instance.Launch.ImageSHA256]
}

func (b *otherBuild) substituteFor(folder string, instance *instances.Instance) (substitute, error) {
	m := b.matchFor(folder, instance)
	if m.err != nil {
		return substitute{}, m.err
	}
	kernel, words := instance.Launch.Kernel, len(instance.Descriptor.Words)
	s := substitute{code: m.other, symbol: m.symbols[kernel]}
	if s.symbol == "" {
		return s, fmt.Errorf("no kernel in %s matches %s, or several do", b.file.Name, instance.Launch.KernelKey)
	}
	// The tool would write the recorded value over whatever follows a variable that has shrunk.
	for _, global := range instance.Globals {
		if size, ok := m.other.GlobalBytes[global.Name]; ok && size != global.Bytes {
			return s, fmt.Errorf("the global %s was recorded with %d bytes, and has %d in the other build", global.Name, global.Bytes, size)
		}
	}
	checked, err := pairing.CheckParameters(m.recorded.Parameters(kernel, words), m.other.Parameters(s.symbol, words), words)
	if err != nil {
		return s, err
	}
	if !checked {
		s.warnings = append(s.warnings, "the parameters of the two builds could not be compared; build both with -g")
	}
	if n := len(m.added); n > 0 {
		const shown = 5
		s.warnings = append(s.warnings, fmt.Sprintf("%s has kernels that the recorded build lacked (%d, such as %s); record again to check them",
			b.file.Name, n, strings.Join(m.added[:min(n, shown)], ", ")))
		m.added = nil
	}
	return s, nil
}

// match pairs all the kernels of the two images, so that those that were never launched help to place the rest.
func (b *otherBuild) match(recordedImage string) *match {
	all, err := regular.Read(regular.Here, recordedImage, func(file regular.File) ([]*image.Code, error) { return image.ReadCode(file.Reader()) })
	if err != nil {
		return &match{err: fmt.Errorf("its recorded image is unusable: %w", rootCause(err))}
	}
	m := &match{recorded: all[0]}
	if m.other, m.err = b.imageFor(m.recorded.Target); m.err != nil {
		return m
	}
	m.symbols = pairing.Symbols(kernelsOf(m.recorded), kernelsOf(m.other))
	paired := slices.Sorted(maps.Values(m.symbols))
	for _, symbol := range m.other.Kernels {
		if _, found := slices.BinarySearch(paired, symbol); !found {
			m.added = append(m.added, kernelname.Parse(symbol).Key())
		}
	}
	return m
}

func kernelsOf(code *image.Code) (kernels []pairing.Kernel) {
	for _, symbol := range code.Kernels {
		kernels = append(kernels, pairing.Kernel{Symbol: symbol, File: code.File(symbol)})
	}
	return kernels
}

// imageFor lets the GPU's model differ if there is no choice, as when the replay is on newer hardware.
func (b *otherBuild) imageFor(target image.Target) (*image.Code, error) {
	candidates := slices.DeleteFunc(slices.Clone(b.images), func(c *image.Code) bool { return c.Target.Machine != target.Machine })
	if len(candidates) == 0 {
		return nil, fmt.Errorf("it was recorded on %v, for which %s has no code", target.Machine, b.file.Name)
	}
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(c *image.Code) bool { return c.Target != target })
	}
	if len(candidates) != 1 {
		return nil, fmt.Errorf("%s has several images for %v, and no single one for the recorded model; build it for one", b.file.Name, target.Machine)
	}
	return candidates[0], nil
}
