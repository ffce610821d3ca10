package parquetfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"kernlens/internal/table"
	"kernlens/readers/parquetfile"
)

type row struct {
	Text   string              `col:"text" doc:"."`
	Count  table.Null[int64]   `col:"count" doc:"."`
	Ratio  table.Null[float64] `col:"ratio" doc:"."`
	Flag   bool                `col:"flag" doc:"."`
	List   []uint64            `col:"list" doc:"."`
	Labels []table.Pair        `col:"labels" doc:"."`
}

var rowTable = table.Declare[row]("rows", ".")

func read(file []byte) (rows []row, err error) {
	err = parquetfile.Read(bytes.NewReader(file), int64(len(file)), rowTable.Schema, func(batch arrow.Record) error {
		if rows = append(rows, rowTable.Match(batch).Rows()...); len(rows) > 1<<16 {
			return errors.New("more rows than any test writes")
		}
		return nil
	})
	return rows, err
}

// foreign writes a file as another program would.
func foreign[Row any](t testing.TB, rows ...Row) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestColumnsGoByName(t *testing.T) {
	type older struct {
		Unknown bool   `parquet:"unknown"`
		Count   *int64 `parquet:"count,optional"`
		Text    string `parquet:"text,dict"`
	}
	got, err := read(foreign(t, older{true, new(int64(7)), "a"}, older{Text: "b"}))
	if difference := cmp.Diff([]row{{Text: "a", Count: table.Some[int64](7)}, {Text: "b"}}, got); err != nil || difference != "" {
		t.Errorf("%v\n%s", err, difference)
	}
}

func TestAnotherTableIsRefused(t *testing.T) {
	type floats struct {
		Count float64 `parquet:"count"`
	}
	type unrelated struct{ Other int64 }
	for want, file := range map[string][]byte{
		"column count: it has another type": foreign(t, floats{1.5}), "none of the table's columns": foreign(t, unrelated{1}),
	} {
		if _, err := read(file); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// smallFile has the encodings of a stored table.
func smallFile(t testing.TB) []byte {
	t.Helper()
	type stored struct {
		Text   string            `parquet:"text,optional,delta,snappy"`
		Count  int64             `parquet:"count,optional,delta"`
		Ratio  float64           `parquet:"ratio,optional"`
		Flag   bool              `parquet:"flag"`
		List   []uint64          `parquet:"list,list"`
		Labels map[string]string `parquet:"labels"`
	}
	full := stored{"text", -1, 0.5, true, []uint64{1, 2}, map[string]string{"k": "v"}}
	file := foreign(t, full, stored{}, full)
	if rows, err := read(file); err != nil || len(rows) != 3 {
		t.Fatal(rows, err)
	}
	return file
}

func TestACutFileIsAnError(t *testing.T) {
	file := smallFile(t)
	for size := range file {
		if rows, err := read(file[:size]); err == nil {
			t.Errorf("%d of %d bytes give %v", size, len(file), rows)
		}
	}
}

func TestTheCallersPanicIsNotHidden(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "mine" {
			t.Errorf("recovered %v", cause)
		}
	}()
	file := smallFile(t)
	t.Error(parquetfile.Read(bytes.NewReader(file), int64(len(file)), rowTable.Schema, func(arrow.Record) error { panic("mine") }))
}

func FuzzRead(f *testing.F) {
	f.Add(smallFile(f))
	f.Fuzz(func(_ *testing.T, file []byte) {
		_, _ = read(file) // it must only return
	})
}
