package syclbinary_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"kernlens/internal/ordered"
	"kernlens/readers/syclbinary"
)

// FuzzRead overwrites a little of a real file, as random bytes would hardly ever reach the structures.
func FuzzRead(f *testing.F) {
	var samples [][]byte
	for i, name := range []string{"usm_structs/usm_structs.linked.o", "usm_structs/usm_structs.zstd.stripped.elf", "limits/liblimits.so"} {
		data, err := os.ReadFile("../../testdata/sycl/" + name)
		if err != nil {
			f.Fatal(err)
		}
		samples = append(samples, data)
		f.Add(uint8(i), uint16(len(data)-500), []byte{0xff}, uint16(1000), []byte{0x7f, 0x7f})
	}
	f.Fuzz(func(t *testing.T, sample uint8, at uint16, patch []byte, at2 uint16, patch2 []byte) {
		data := bytes.Clone(samples[int(sample)%len(samples)])
		copy(data[int(at)%len(data):], patch)
		copy(data[int(at2)%len(data):], patch2)
		file, _, _ := syclbinary.Read(t.Context(), ordered.NewPool(1), bytes.NewReader(data), int64(len(data)))
		for _, k := range file.Sightings.Rows() {
			if k.Mask != "" && k.SizesFrom != "" && strings.Count(k.Mask, "0") != len(k.Sizes) {
				t.Errorf("the sizes do not fit the mask: %+v", k)
			}
		}
	})
}
