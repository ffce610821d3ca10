package image

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
)

// Target is the hardware that an image is for.
type Target struct {
	Machine elf.Machine
	// Flags hold the GPU's model.
	Flags uint32
}

// Code is a device image, as far as replaying it goes.
type Code struct {
	// Bytes lie in the file that was read.
	Bytes  *io.SectionReader
	SHA256 string
	Target Target
	// Kernels are the symbols of its OpenMP kernels, sorted.
	Kernels []string
	// GlobalBytes has the size of each exported variable.
	GlobalBytes map[string]int64

	info debugInfo
}

// Parameters returns a kernel's parameters and the pointers in the structs that they lead to. It is empty without DWARF.
func (c *Code) Parameters(kernel string, arguments int) []schema.Variable {
	_, variables := c.info.lookUp(Request{Kernel: kernel, Arguments: arguments})
	return variables
}

// Producer names the compiler of a kernel. It is empty without DWARF.
func (c *Code) Producer(kernel string) string {
	producer, _ := c.info.lookUp(Request{Kernel: kernel})
	return producer
}

// File returns the last element of the path that was compiled into a kernel. It is empty without DWARF.
func (c *Code) File(kernel string) string {
	path := cmp.Or(c.info.kernels[kernel+debugSuffix].file, c.info.kernels[kernel].file)
	return path[strings.LastIndexByte(path, '/')+1:]
}

const offloadSection, offloadMagic = ".llvm.offloading", "\x10\xff\x10\xad"

// ReadCode reads a device image, or those in a program, a shared library or LLVM's offload container.
func ReadCode(file *io.SectionReader) (all []*Code, err error) {
	defer recoverMalformed(&err)
	images, err := findImages(file)
	if err != nil {
		return nil, err
	}
	for _, image := range images {
		if !startsWith(image, elf.ELFMAG) || isRelocatable(image) {
			continue
		}
		code, err := readCode(image)
		if err != nil {
			return nil, err
		}
		all = append(all, code)
	}
	if len(all) == 0 {
		return nil, errors.New("it holds no linked device code, as in an object file or a build for JIT compilation")
	}
	return all, nil
}

func isRelocatable(file io.ReaderAt) bool {
	object, err := elf.NewFile(file)
	return err == nil && object.Type == elf.ET_REL
}

func startsWith(file io.ReaderAt, magic string) bool {
	start := make([]byte, len(magic))
	_, err := file.ReadAt(start, 0)
	return err == nil && string(start) == magic
}

func findImages(file *io.SectionReader) ([]*io.SectionReader, error) {
	if startsWith(file, offloadMagic) {
		return unpack(file)
	}
	object, err := elf.NewFile(file)
	if err != nil {
		return nil, fmt.Errorf("it is cut, or is neither a device image nor a program: %w", err)
	}
	if section := object.Section(offloadSection); section != nil {
		return unpack(io.NewSectionReader(file, int64(section.Offset), int64(section.Size)))
	}
	return []*io.SectionReader{file}, nil
}

// The header and an entry of LLVM's offload container. Offsets count from the header.
type (
	containerHeader struct {
		Magic                     [4]byte
		Version                   uint32
		Bytes, EntriesAt, Entries int64 // in version 1, the size of the one entry
	}
	containerEntry struct {
		_                   [24]byte
		ImageAt, ImageBytes int64
	}
)

// unpack reads containers that follow one another, with padding between them.
func unpack(file *io.SectionReader) (images []*io.SectionReader, err error) {
	const alignment, newestVersion = 8, 2
	errCut := errors.New("its offload container is cut or malformed")
	for at := int64(0); at < file.Size(); at = (at + alignment) / alignment * alignment {
		rest := io.NewSectionReader(file, at, file.Size()-at)
		if !startsWith(rest, offloadMagic) {
			continue
		}
		var h containerHeader
		if binary.Read(rest, binary.LittleEndian, &h) != nil || h.Bytes < int64(binary.Size(h)) || h.Bytes > rest.Size() || h.EntriesAt < 0 {
			return nil, errCut
		}
		if h.Version == 1 {
			h.Entries = 1
		} else if h.Version > newestVersion {
			return nil, fmt.Errorf("its offload container has version %d, which is newer than this kernlens", h.Version)
		}
		entries := io.NewSectionReader(rest, h.EntriesAt, h.Bytes-h.EntriesAt)
		for range h.Entries {
			var e containerEntry
			if binary.Read(entries, binary.LittleEndian, &e) != nil || e.ImageAt < 0 || e.ImageBytes < 0 || e.ImageBytes > h.Bytes-e.ImageAt {
				return nil, errCut
			}
			images = append(images, io.NewSectionReader(rest, e.ImageAt, e.ImageBytes))
		}
		at += h.Bytes - 1
	}
	return images, nil
}

func readCode(image *io.SectionReader) (*Code, error) {
	object, err := elf.NewFile(image)
	if err != nil {
		return nil, fmt.Errorf("the device image is cut or is not ELF: %w", err)
	}
	code := &Code{Bytes: image, GlobalBytes: map[string]int64{}}
	if code.info, err = parse(image); err != nil {
		return nil, err
	}
	if code.SHA256, err = digest(io.NewSectionReader(image, 0, image.Size())); err != nil {
		return nil, err
	}
	var header elf.Header64
	if err := binary.Read(io.NewSectionReader(image, 0, image.Size()), object.ByteOrder, &header); err != nil {
		return nil, err
	}
	code.Target = Target{object.Machine, header.Flags}
	// A cubin has only the first table, and a stripped image only the second.
	static, _ := object.Symbols()
	dynamic, _ := object.DynamicSymbols()
	for _, symbol := range slices.Concat(static, dynamic) {
		switch kind := elf.ST_TYPE(symbol.Info); {
		case elf.ST_BIND(symbol.Info) == elf.STB_LOCAL || symbol.Section == elf.SHN_UNDEF:
		case kind == elf.STT_OBJECT:
			code.GlobalBytes[symbol.Name] = int64(symbol.Size)
		case kind == elf.STT_FUNC && kernelname.Parse(symbol.Name).Line > 0:
			code.Kernels = append(code.Kernels, symbol.Name)
		}
	}
	slices.Sort(code.Kernels)
	code.Kernels = slices.Compact(code.Kernels)
	return code, nil
}

func digest(file io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
