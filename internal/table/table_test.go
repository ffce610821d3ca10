package table_test

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kernlens/internal/table"
)

type Key struct {
	Name string `col:"name" doc:"."`
}

type row struct {
	Flag bool `col:"flag" doc:"."`
	Key
	Big   table.Null[uint64]  `col:"big" doc:"."`
	Ratio table.Null[float64] `col:"ratio" doc:"."`
	Maybe table.Null[bool]    `col:"maybe" doc:"."`
	When  time.Time           `col:"at" doc:"."`
	List  []int64             `col:"list" doc:"."`
	Pairs []table.Pair        `col:"pairs" doc:"."`
}

var example = table.Declare[row]("example", ".")

func TestRowsBecomeArrowAndComeBack(t *testing.T) {
	when := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	rows := []row{
		{true, Key{"a"}, table.Some[uint64](math.MaxUint64), table.Some(0.0), table.Some(false), when, []int64{1, -2}, []table.Pair{{Key: "k", Value: "v"}}},
		{When: when},
	}
	batch := example.Batch(rows)
	for i, want := range []string{"[true false]", `["a" (null)]`, "[18446744073709551615 (null)]", "[0 (null)]", "[false (null)]"} {
		if got := batch.Record().Column(i).String(); got != want {
			t.Errorf("column %d is %s, want %s", i, got, want)
		}
	}
	if difference := cmp.Diff(rows, example.Match(batch.Record()).Rows()); difference != "" {
		t.Error(difference)
	}
}

func TestTextIsRepairedEvenWhereNeighboursCompleteIt(t *testing.T) {
	for _, got := range example.Batch([]row{{Key: Key{"\xc3"}}, {Key: Key{"\xa9"}}}).Rows() {
		if got.Name != "\uFFFD" {
			t.Errorf("name is %q", got.Name)
		}
	}
}
