// Gate shows the Go API: it prints each failing buffer as it is found, and
// exits with the run's code.
//
//	go run ./examples/gate testdata/record
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"kernlens/pipeline"
)

func main() {
	result, err := pipeline.Analyze(context.Background(), os.Args[1:], pipeline.Options{OnBatch: printFailures})
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	os.Exit(int(result.ExitCode))
}

func printFailures(table string, batch arrow.Record) error {
	if table != "divergence_buffers" {
		return nil
	}
	text := func(column string, row int) string {
		return batch.Column(batch.Schema().FieldIndices(column)[0]).(*array.String).Value(row)
	}
	for row := range int(batch.NumRows()) {
		if text("verdict", row) == "diverged" {
			fmt.Printf("%s: %s diverged in %s\n", text("source", row), text("kernel_key", row), text("buffer", row))
		}
	}
	return nil
}
