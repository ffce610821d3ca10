package mappings

import (
	"slices"
	"testing"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

func follow(lines []schema.InfoLine) *Log {
	for i := range lines {
		lines[i].Line = int64(i + 1)
	}
	file := NewFile("log", []string{"k"})
	file.Add(schema.InfoLines.Batch(lines))
	log := file.Logs(table.Null[int64]{})[0]
	return log
}

var launch = schema.InfoLine{Kind: schema.KernelLaunched, Name: "k"}

func TestOnlyTheSavedLaunchesEntriesAreKept(t *testing.T) {
	const launches = 20_000
	var lines []schema.InfoLine
	for i := range uint64(launches) {
		lines = append(lines, schema.InfoLine{Kind: schema.EntryCreated, Target: 16 * i}, launch, schema.InfoLine{Kind: schema.EntryRemoved, Target: 16 * i})
	}
	log := follow(lines)
	for layout, want := range map[schema.Layout]uint64{schema.NewLayout: 0, schema.OldLayout: 16 * (launches - 1)} {
		found := log.Find(&schema.Descriptor{Kernel: "k", Layout: layout}, nil)
		if entries := found.Entries(); found.Count != launches || len(entries) != 1 || entries[0].Address != want {
			t.Errorf("%s layout: %d launches with %+v", layout, found.Count, entries)
		}
	}
	if len(log.lifetimes) > launches/10 {
		t.Errorf("%d entries are held", len(log.lifetimes))
	}
}

func TestNamesFromOverlappingRegionsAreNotUses(t *testing.T) {
	region, created := schema.InfoLine{Kind: schema.KernelRegion}, schema.InfoLine{Kind: schema.EntryCreated, Name: "x"}
	uses := func(lines ...schema.InfoLine) []string {
		return follow(lines).Find(&schema.Descriptor{Kernel: "k"}, nil).Entries()[0].Uses
	}
	if got := uses(region, created, launch); !slices.Equal(got, []string{"x"}) {
		t.Errorf("alone: %v", got)
	}
	if got := uses(region, region, created, launch); got != nil {
		t.Errorf("beside another thread: %v", got)
	}
}

func TestALaterRunInOneFileWins(t *testing.T) {
	start := schema.InfoLine{Kind: schema.RecordingStarts}
	log := follow([]schema.InfoLine{
		start, {Kind: schema.EntryCreated, Target: 16}, launch, launch,
		start, {Kind: schema.EntryCreated, Target: 32}, launch,
		{Kind: schema.ReplayStarts}, launch,
	})
	found := log.Find(&schema.Descriptor{Kernel: "k", Layout: schema.NewLayout}, nil)
	if entries := found.Entries(); found.Count != 1 || len(entries) != 1 || entries[0].Address != 32 {
		t.Errorf("%d launches with %+v", found.Count, entries)
	}
}
