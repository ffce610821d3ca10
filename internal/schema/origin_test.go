package schema_test

import (
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

func TestRankComesFromTheNearestFolder(t *testing.T) {
	var none table.Null[int64]
	for _, c := range []struct {
		root, below string
		want        table.Null[int64]
	}{
		{"/out", "app", none},
		{"/out", "rank-0", table.Some[int64](0)},
		{"/out", "rank-007/app", table.Some[int64](7)},
		{"/out/rank-3", "", table.Some[int64](3)},
		{"/out/rank-3/app", "logs", table.Some[int64](3)},
		{"/rank-1", "rank-2/rank-x", table.Some[int64](2)},
		{"/out", "rank-/rank--1/rank-+1/rank-1_0/rank-1.old/prank-1/rank-9223372036854775808", none},
	} {
		place := schema.RootPlace("run", c.root, "")
		for _, name := range strings.FieldsFunc(c.below, func(r rune) bool { return r == '/' }) {
			place = place.Child(name)
		}
		if got := place.Origin("rank-9").Rank; got != c.want {
			t.Errorf("%s, then %s: rank %v, want %v", c.root, c.below, got, c.want)
		}
	}
}
