package changes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// Fact names something that is true of a whole run.
type Fact struct {
	Kind schema.ContextKind
	Name string
}

// Context has the values of a run's facts.
type Context map[Fact][]string

// Separator joins the values of one fact.
const Separator = "; "

// Differences returns the facts whose values differ between two sets of runs.
func Differences(origin schema.Origin, ordinal table.Null[int64], base, next []Context) []schema.ContextChange {
	before, after, facts := merged(base), merged(next), Context{}
	maps.Copy(facts, before)
	maps.Copy(facts, after)
	var rows []schema.ContextChange
	for fact := range facts {
		if !slices.Equal(before[fact], after[fact]) {
			rows = append(rows, schema.ContextChange{
				Origin: origin, RunOrdinal: ordinal, Kind: fact.Kind, Name: fact.Name,
				Base: strings.Join(before[fact], Separator), New: strings.Join(after[fact], Separator),
			})
		}
	}
	slices.SortFunc(rows, func(a, b schema.ContextChange) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

func merged(runs []Context) Context {
	all := Context{}
	for _, run := range runs {
		for fact, values := range run {
			all[fact] = append(all[fact], values...)
		}
	}
	for fact, values := range all {
		slices.Sort(values)
		all[fact] = slices.Compact(values)
	}
	return all
}
