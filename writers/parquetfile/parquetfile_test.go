package parquetfile_test

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/table"
	reader "kernlens/readers/parquetfile"
	"kernlens/writers/parquetfile"
)

type row struct {
	Name  string              `col:"name" doc:"."`
	Value table.Null[float64] `col:"a_value" doc:"."`
}

type laterRow struct {
	Added table.Null[int64] `col:"added" doc:"."`
	row
}

func TestBytesDependOnlyOnTheRows(t *testing.T) {
	declared := table.Declare[row]("t", ".")
	rows := make([]row, 130_000)
	for i := range rows {
		rows[i] = row{strconv.Itoa(i / 3), table.If(i%5 > 0, math.Copysign(0, float64(i%2)-0.5))}
	}
	write := func(batchRows int) []byte {
		var file bytes.Buffer
		w, err := parquetfile.NewWriter(&file, declared.Schema)
		for batch := range slices.Chunk(rows, batchRows) {
			if err == nil {
				err = w.Write(declared.Batch(batch).Record())
			}
		}
		if err != nil || w.Close() != nil {
			t.Fatal("writing failed:", err)
		}
		return file.Bytes()
	}
	file := write(len(rows))
	if !bytes.Equal(file, write(37)) {
		t.Error("small batches give other bytes")
	}

	later, next := table.Declare[laterRow]("t", "."), 0
	err := reader.Read(bytes.NewReader(file), int64(len(file)), later.Schema, func(batch arrow.Record) error {
		for _, got := range later.Match(batch).Rows() {
			if want := rows[next]; got != (laterRow{row: want}) || math.Signbit(got.Value.V) != math.Signbit(want.Value.V) {
				t.Fatalf("row %d is %+v, want %+v", next, got, want)
			}
			next++
		}
		return nil
	})
	if err != nil || next != len(rows) {
		t.Errorf("read %d rows; error %v", next, err)
	}
}
