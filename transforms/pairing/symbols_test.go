package pairing_test

import (
	"maps"
	"testing"

	"kernlens/transforms/pairing"
)

func TestStaticFunctionsOfOneNamePairByFileOrSymbol(t *testing.T) {
	const a, b, c, d = "__omp_offloading_1_a_init_l2", "__omp_offloading_1_b_init_l2", "__omp_offloading_1_c_init_l2", "__omp_offloading_1_d_init_l2"
	recorded := []pairing.Kernel{{Symbol: a, File: "m1.c"}, {Symbol: b, File: "m2.c"}}
	for _, build := range []struct {
		kernels []pairing.Kernel
		want    map[string]string
	}{
		{[]pairing.Kernel{{Symbol: c, File: "m2.c"}, {Symbol: d, File: "m1.c"}}, map[string]string{a: d, b: c}},
		{[]pairing.Kernel{{Symbol: a, File: ""}, {Symbol: b, File: ""}}, map[string]string{a: a, b: b}},
		{[]pairing.Kernel{{Symbol: c, File: ""}, {Symbol: d, File: ""}}, nil},
	} {
		if got := pairing.Symbols(recorded, build.kernels); !maps.Equal(got, build.want) {
			t.Errorf("%v pair as %v", build.kernels, got)
		}
	}
}
