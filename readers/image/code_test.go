package image_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/readers/image"
)

func readCode(file []byte) ([]*image.Code, error) {
	return image.ReadCode(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
}

// packedStencil is a real image in version 1 of LLVM's offload container.
func packedStencil(t testing.TB) []byte {
	t.Helper()
	names, _ := filepath.Glob("../../testdata/record/v23-stencil-rebuilt/*.image")
	elf, err := os.ReadFile(names[0])
	if err != nil {
		t.Fatal(err)
	}
	const headerBytes, entryBytes = 32, 40
	size := uint64(len(elf))
	packed, _ := binary.Append([]byte("\x10\xff\x10\xad\x01\x00\x00\x00"), binary.LittleEndian,
		[]uint64{headerBytes + entryBytes + size, headerBytes, entryBytes, 0, 0, 0, headerBytes + entryBytes, size})
	return append(packed, elf...)
}

func TestContainers(t *testing.T) {
	packed := packedStencil(t)
	all, err := readCode(slices.Concat(packed, make([]byte, 16-len(packed)%8), packed))
	if err != nil || len(all) != 2 {
		t.Fatalf("%d images (%v), want 2", len(all), err)
	}
	for _, code := range all {
		// As sha256sum and nm give them.
		if !strings.HasPrefix(code.SHA256, "5e2829342315d1ff") || len(code.Kernels) != 1 || !strings.HasSuffix(code.Kernels[0], "_smooth_l4") {
			t.Errorf("an image has the hash %s and the kernels %v", code.SHA256, code.Kernels)
		}
	}
	for length := range packed {
		if _, err := readCode(packed[:length]); err == nil {
			t.Fatalf("a container cut to %d bytes passes", length)
		}
	}
}

func FuzzReadCode(f *testing.F) {
	f.Add(packedStencil(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		if all, err := readCode(file); (err == nil) == (len(all) == 0) {
			t.Errorf("%d images, and the error %v", len(all), err)
		}
	})
}
