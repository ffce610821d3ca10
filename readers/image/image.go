// Package image reads kernel parameters and their types from the DWARF of device images,
// and finds the images in a program.
package image

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"kernlens/internal/diag"
	"kernlens/internal/regular"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// cachedImages bounds the cache; one program has one image or a few.
const cachedImages = 64

// Reader reads images, each distinct one once: LLVM saves a copy for every
// instance. The zero Reader is ready, and safe for concurrent use.
type Reader struct {
	// mu is held while parsing, so that one image's DWARF is in memory at a time.
	mu    sync.Mutex
	cache map[xxh3.Uint128]*parsed
}

type parsed struct {
	sha256 string
	info   debugInfo
	err    error
}

// Request names an image and what is wanted from it.
type Request struct {
	Stem, File string
	Kernel     string
	Arguments  int
	Globals    []string
}

// Contents answers some requests.
type Contents struct {
	Images    table.Batch[schema.Image]
	Variables table.Batch[schema.Variable]
	Findings  []schema.Finding
}

// Read reads images in a folder, stopping early if the context ends.
func (r *Reader) Read(ctx context.Context, folder regular.Folder, requests []Request) Contents {
	var images []schema.Image
	var variables []schema.Variable
	var findings []schema.Finding
	for _, request := range requests {
		if ctx.Err() != nil {
			break
		}
		var modified time.Time
		image, err := regular.Read(folder, request.File, func(file regular.File) (*parsed, error) {
			modified = file.Modified
			return r.load(file)
		})
		if err != nil {
			findings = append(findings, diag.Failure(request.File, err))
			continue
		}
		producer, found := image.info.lookUp(request)
		images = append(images, schema.Image{Stem: request.Stem, SHA256: image.sha256, Producer: producer, Modified: modified})
		variables = append(variables, found...)
	}
	return Contents{schema.Images.Batch(images), schema.Variables.Batch(variables), findings}
}

func (r *Reader) load(file regular.File) (*parsed, error) {
	key := xxh3.New()
	if _, err := io.CopyN(key, file.Reader(), file.Size); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if image, ok := r.cache[key.Sum128()]; ok {
		return image, image.err
	}
	sha256, err := digest(file.Reader())
	if err != nil {
		return nil, err
	}
	image := &parsed{sha256: sha256}
	image.info, image.err = parse(file)
	if r.cache == nil || len(r.cache) == cachedImages {
		r.cache = map[xxh3.Uint128]*parsed{}
	}
	r.cache[key.Sum128()] = image
	return image, image.err
}

// otherImages are the magics of bitcode, SPIR-V and LLVM's offload container, which hold no DWARF.
var otherImages = []string{"BC\xc0\xde", "\x03\x02\x23\x07", offloadMagic}

// recoverMalformed is deferred, because debug/elf and debug/dwarf document that they may panic on malformed input.
func recoverMalformed(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("the device image is malformed: %v", r)
	}
}

func parse(file io.ReaderAt) (info debugInfo, err error) {
	defer recoverMalformed(&err)
	if slices.ContainsFunc(otherImages, func(magic string) bool { return startsWith(file, magic) }) {
		return debugInfo{}, nil
	}
	object, err := elf.NewFile(file)
	if err != nil {
		return debugInfo{}, fmt.Errorf("the device image is cut or is not ELF: %w", err)
	}
	if object.Section(".debug_info") == nil {
		return debugInfo{}, nil
	}
	data, err := object.DWARF()
	if err == nil {
		info, err = readDebugInfo(data)
	}
	if err != nil {
		return debugInfo{}, fmt.Errorf("the device image's DWARF is unreadable: %w", err)
	}
	return info, nil
}
