package csvrow_test

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kernlens/readers/csvrow"
)

func TestCellsAreWhatEncodingCSVWrote(t *testing.T) {
	var row csvrow.Row
	rapid.Check(t, func(r *rapid.T) {
		cells := rapid.SliceOfN(rapid.StringMatching(`[a1,;"é\t -]{0,70}`), 1, 60).Draw(r, "cells")
		row.Separator = rapid.SampledFrom([]byte(",;\t")).Draw(r, "separator")
		var line bytes.Buffer
		writer := csv.NewWriter(&line)
		writer.Comma = rune(row.Separator)
		if err := writer.WriteAll([][]string{cells}); err != nil {
			r.Fatal(err)
		}
		if row.Split(bytes.TrimSuffix(line.Bytes(), []byte("\n"))); row.Cells != len(cells) || row.OpenQuote {
			r.Fatalf("%d cells, open quote %v", row.Cells, row.OpenQuote)
		}
		for i, want := range cells {
			if got := string(row.Cell(i)); got != strings.TrimSpace(want) {
				r.Fatalf("cell %d is %q, want %q", i, got, want)
			}
		}
	})
}
