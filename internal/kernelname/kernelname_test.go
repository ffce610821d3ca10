package kernelname_test

import (
	"testing"

	"kernlens/internal/kernelname"
)

func TestKey(t *testing.T) {
	for symbol, want := range map[string]string{
		"__omp_offloading_fe00_9c473d_main_l14":                     "main:14",
		"__omp_offloading_fe00_9c473d_main_l14_2":                   "main:14#2",
		"__omp_offloading_1_2_step_l2_l30":                          "step_l2:30",
		"__omp_offloading_1_2_solve__l7":                            "solve_:7",
		"__omp_offloading_fe00_9c4740__ZN3sim5scaleIdEEvPT_iS1__l4": "sim::scale<double>:4",
		"__omp_offloading_1_2__QMsolverPrelax_l10":                  "solver::relax:10",
		"__omp_offloading_1_2__QQmain_l3":                           "main:3",
		"__omp_offloading_1_2__Zbroken_l3":                          "_Zbroken:3",
		"__omp_offloading_1_2_no_line":                              "__omp_offloading_1_2_no_line",
		"vector_add_l1":                                             "vector_add_l1",
	} {
		if got := kernelname.Parse(symbol).Key(); got != want {
			t.Errorf("%s gives %q, want %q", symbol, got, want)
		}
	}
}

func TestProfiledKey(t *testing.T) {
	for written, want := range map[string]string{
		"my___kernel___CS_asm7a97_simd32_7a97_0":              "my___kernel",
		"void f<short, 8u>(short, void (*)(int)) [clone .kd]": "f<short, 8u>",
		"__omp_offloading_fe00_9c473d_main_l14.kd":            "main:14",
		"_Z4gemmPfi (.kd)":                                    "gemm",
	} {
		if got := kernelname.ProfiledKey(written); got != want {
			t.Errorf("%s gives %q, want %q", written, got, want)
		}
	}
}
