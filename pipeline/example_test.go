package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"kernlens/configs"
	"kernlens/pipeline"
)

func ExampleAnalyze() {
	result, err := pipeline.Analyze(context.Background(), []string{"../testdata/record"}, pipeline.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Kernels, "kernels,", result.Diverged, "diverged, exit code", result.ExitCode)
	// Output: 25 kernels, 1 diverged, exit code 1
}

func ExampleDiff() {
	const before, after = "../testdata/record/v23-stencil-fma", "../testdata/record/v23-stencil-rebuilt"
	strict := configs.Settings{Rules: []configs.Rule{{Kernel: "smooth", Buffer: "out", RTol: new(1e-15)}}}
	for _, settings := range []configs.Settings{{}, strict} {
		result, err := pipeline.Diff(context.Background(), before, after, "", pipeline.Options{Settings: settings})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.WithinTolerance, "within tolerance,", result.Diverged, "diverged")
	}
	// Output:
	// 1 within tolerance, 0 diverged
	// 0 within tolerance, 1 diverged
}
