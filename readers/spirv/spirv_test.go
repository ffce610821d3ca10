package spirv_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"kernlens/readers/spirv"
)

// module has a kernel k that takes struct{char; float3; short[5]}, the same packed, a pointer to it, and a char.
// By the OpenCL rules, those have 1+15+16+10+6, 1+16+10, 8 and 1 bytes.
func module() []byte {
	code := append([]byte(spirv.Magic), make([]byte, 16)...)
	for _, instruction := range [][]uint32{
		{14, 2, 2}, {15, 6, 20, 'k'}, {71, 30, 38, 2}, {73, 30}, {74, 30, 21, 22}, {71, 8, 10},
		{21, 1, 8, 0}, {21, 2, 16, 0}, {22, 3, 32}, {23, 4, 3, 3}, {43, 2, 5, 5}, {28, 6, 2, 5},
		{30, 7, 1, 4, 6}, {30, 8, 1, 4, 6}, {32, 9, 7, 7}, {32, 10, 7, 8},
		{54, 0, 20, 0, 0}, {55, 9, 21}, {55, 10, 22}, {55, 9, 23}, {55, 1, 24}, {253}, {56},
	} {
		instruction[0] |= uint32(len(instruction)) << 16
		code, _ = binary.Append(code, binary.LittleEndian, instruction)
	}
	return code
}

func TestParameterSizes(t *testing.T) {
	code := module()
	kernels, err := spirv.Read(bytes.NewReader(code))
	if err != nil || len(kernels) != 1 || kernels[0].Name != "k" || !slices.Equal(kernels[0].Sizes, []int64{48, 27, 8, 1}) {
		t.Errorf("%+v, %v", kernels, err)
	}
	for end := range code {
		if kernels, _ := spirv.Read(bytes.NewReader(code[:end])); len(kernels) > 0 {
			t.Errorf("cut at %d, it gives %+v", end, kernels)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(module())
	f.Fuzz(func(t *testing.T, code []byte) {
		kernels, _ := spirv.Read(bytes.NewReader(code))
		for _, k := range kernels {
			if slices.ContainsFunc(k.Sizes, func(n int64) bool { return n < 0 }) {
				t.Errorf("%+v", k)
			}
		}
	})
}
