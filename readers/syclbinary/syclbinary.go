// Package syclbinary reads the SYCL device images of a linked ELF file: their
// kernels, masks and properties, the live arguments' sizes from their SPIR-V,
// and the host code's kernel_signatures. It needs no symbols, and holds little of the file at once.
package syclbinary

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/ordered"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/readers/spirv"
)

const (
	bundlePrefix = "__CLANG_OFFLOAD_BUNDLE__sycl-"
	// imageList has the address and the size of each image.
	imageList = ".tgtimg"
	// registration is the runtime's function that every program calls with its images.
	registration = "__sycl_register_lib"
)

// The files that may have SYCL kernels, and cannot show them.
var (
	ErrUnlinked = errors.New("this file's SYCL device code is not linked into a program yet; " +
		"link it, and analyse the program, the shared library or the output of -fsycl-link")
	ErrCut = errors.New("this ELF file is cut, too early to tell whether it has SYCL kernels")
)

// Read reads an ELF file, and reports whether it is one with SYCL images. After an error, it keeps the images that are sound.
func Read(ctx context.Context, pool *ordered.Pool, file io.ReaderAt, size int64) (contents schema.SyclFile, found bool, err error) {
	switch head := io.NewSectionReader(file, 0, int64(len(archiveMagic))); {
	case contains(head, archiveMagic) && archiveHasKernels(file):
		return contents, false, ErrUnlinked
	case !contains(io.NewSectionReader(head, 0, int64(len(elf.ELFMAG))), elf.ELFMAG):
		return contents, false, nil
	}
	f, err := elf.NewFile(file)
	if err != nil {
		// Section headers come last, and the imports' names first.
		const importsBytes = 8 << 20
		if contains(io.NewSectionReader(file, 0, importsBytes), registration) {
			return contents, true, fmt.Errorf("this SYCL program is cut or damaged: %w", err)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return contents, false, ErrCut
		}
		return contents, false, nil
	}
	if f.Class != elf.ELFCLASS64 || f.Data != elf.ELFDATA2LSB {
		return contents, false, nil
	}
	if f.Type == elf.ET_REL && slices.ContainsFunc(f.Sections, func(s *elf.Section) bool { return isUnlinked(file, s) }) {
		return contents, false, ErrUnlinked
	}
	b := binaryFile{elf: f, memory: newMemory(file, size, f), size: size}
	if !b.mayHaveImages() {
		return contents, false, nil
	}
	images, signatures, err := b.find(ctx, pool)
	if len(images) == 0 {
		return contents, err != nil, err
	}
	contents, fault := b.read(ctx, pool, images)
	contents.Signatures = schema.SignatureRows.Batch(signatures)
	return contents, true, cmp.Or(b.err, err, fault)
}

func contains(file *io.SectionReader, text string) bool {
	window := make([]byte, min(file.Size(), 64<<10)+int64(len(text)))
	for at := int64(0); ; at += int64(len(window) - len(text)) {
		n, err := file.ReadAt(window, at)
		if found := bytes.Contains(window[:n], []byte(text)); found || err != nil {
			return found
		}
	}
}

func isUnlinked(file io.ReaderAt, s *elf.Section) bool {
	if s.Name == ".llvm.offloading" {
		// OpenMP and CUDA use the section too. The target's name is in the header of its first entry.
		const headerBytes = 1024
		return contains(io.NewSectionReader(file, int64(s.Offset), int64(min(s.FileSize, headerBytes))), "spir")
	}
	return strings.HasPrefix(s.Name, bundlePrefix) && s.Flags&elf.SHF_ALLOC == 0
}

type binaryFile struct {
	*memory
	elf  *elf.File
	size int64
}

// mayHaveImages spares all other files the scan.
func (b binaryFile) mayHaveImages() bool {
	isHint := func(s *elf.Section) bool { return holdsImages(s) || holdsData(s) && s.Name == imageList }
	return slices.ContainsFunc(b.elf.Sections, isHint) || contains(b.stream(b.dynamicTable(b.elf, elf.DT_STRTAB, elf.DT_STRSZ)), registration)
}

func (b binaryFile) find(ctx context.Context, pool *ordered.Pool) (images []image, signatures []schema.SignatureRow, err error) {
	if err := b.relocate(b.elf); err != nil {
		return nil, nil, err
	}
	err = b.scan(ctx, pool, b.dataSpans(b.elf), b.size, func(found leads) {
		for _, descriptor := range found.descriptors {
			// A program's own data can look like any number of descriptors, so their first look is free.
			b.budget += descriptorBytes
			images = append(images, b.imagesOf(descriptor)...)
		}
		for _, mark := range found.endMarks {
			signatures = append(signatures, b.signaturesEndingAt(mark)...)
		}
	})
	return images, signatures, cmp.Or(err, b.checkNoneMissed(images))
}

// checkNoneMissed holds the images to the sections that the linker put them in, so that damage cannot hide a kernel.
func (b binaryFile) checkNoneMissed(images []image) error {
	// Only alignment lies between images.
	const maxPadding = 64
	for _, s := range b.elf.Sections {
		if !holdsImages(s) {
			continue
		}
		section := spanOf(b.elf, s)
		unclaimed := section.bytes()
		for _, i := range images {
			if i.code.begin >= section.begin && i.code.begin < section.end {
				unclaimed -= i.code.bytes() + maxPadding
			}
		}
		if unclaimed > 0 {
			return diag.AtByte(int64(s.Offset), fmt.Sprintf("section %s holds device code whose descriptor is damaged, or of an unknown version", s.Name))
		}
	}
	return nil
}

type parsedCode struct {
	ordinal int
	kernels []spirv.Kernel
	err     error
}

// read parses the images' code in parallel, and their small structures in order.
func (b binaryFile) read(ctx context.Context, pool *ordered.Pool, images []image) (schema.SyclFile, error) {
	var codeBytes int64
	for _, i := range images {
		if codeBytes += i.code.bytes(); codeBytes > 4*b.size {
			return schema.SyclFile{}, errTooMuch
		}
	}
	sightings, values := make([]schema.Sighting, 0, len(images)), make([]schema.PropertyValue, 0, len(images))
	var fault error
	err := ordered.Map(ctx, pool, len(images), func(i int) (parsedCode, error) {
		kernels, err := entryPoints(b.stream(images[i].code))
		return parsedCode{i, kernels, err}, nil
	}, func(code parsedCode) error {
		kernels, properties, err := b.describe(images[code.ordinal], code.ordinal)
		if err == nil {
			kernels, err = withSizes(kernels, code.kernels)
		}
		if err = cmp.Or(code.err, err); err != nil && fault == nil {
			offset, _ := b.locate(images[code.ordinal].code.begin)
			fault = diag.AtByte(int64(offset), fmt.Sprintf("device image %d: %v", code.ordinal, err))
		}
		sightings, values = append(sightings, kernels...), append(values, properties...)
		return nil
	})
	return schema.SyclFile{Sightings: schema.Sightings.Batch(sightings), Properties: schema.PropertyValues.Batch(values)}, cmp.Or(err, fault)
}

// withSizes gives the kernels their live sizes, and drops the entries that are device functions.
func withSizes(entries []schema.Sighting, entryPoints []spirv.Kernel) (kernels []schema.Sighting, err error) {
	byName := make(map[string]spirv.Kernel, len(entryPoints))
	for _, k := range entryPoints {
		byName[k.Name] = k
	}
	for _, entry := range entries {
		k, isEntryPoint := byName[entry.Kernel]
		if live := strings.Count(entry.Mask, string(schema.LiveMark)); k.HasSizes && entry.Mask != "" && live != len(k.Sizes) {
			err = cmp.Or(err, fmt.Errorf("%q has %d parameters, and its mask leaves %d", entry.Kernel, len(k.Sizes), live))
		} else if k.HasSizes {
			entry.SizesFrom, entry.Sizes = schema.FromSPIRV, k.Sizes
		}
		if isEntryPoint || entry.Mask != "" || syclabi.IsKernel(entry.Kernel) {
			kernels = append(kernels, entry)
		}
	}
	return kernels, err
}
