package syclabi_test

import (
	"bytes"
	"testing"

	"kernlens/internal/syclabi"
)

// The texts are the compiler's.
var masks = map[string]string{
	"AAAAAAAAAAA":    "",
	"CAAAAAAAAAQA":   "10",
	"LAAAAAAAAAgfGA": "01111110011",
	"MAAAAAAAAAgZGA": "011001100110",
	"IAAAAAAAAAwL":   "11110100",
}

func TestMasks(t *testing.T) {
	for text, mask := range masks {
		if bits, err := syclabi.ParseBits(text); err != nil || bits.Mask() != mask {
			t.Errorf("%s gives %x, %v", text, []byte(bits), err)
		}
		if got := syclabi.BitsOfMask(mask).String(); got != text {
			t.Errorf("%s is written as %s", mask, got)
		}
	}
	for _, text := range []string{"", "CAAAAAAAAAQ", "CAAAAAAAAAQAA", "CAAAAAAAAAQAAA", "CAAAAAAAAAQA==", "//////////PA", "CAAAAAAAAAQé"} {
		if _, err := syclabi.ParseBits(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func FuzzBits(f *testing.F) {
	for text := range masks {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if bits, err := syclabi.ParseBits(text); err == nil {
			again, err := syclabi.ParseBits(bits.String())
			if err != nil || !bytes.Equal(again, bits) || syclabi.BitsOfMask(bits.Mask()).Mask() != bits.Mask() {
				t.Errorf("%q does not survive being written: %v", text, err)
			}
		}
	})
}
