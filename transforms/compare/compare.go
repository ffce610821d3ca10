// Package compare measures how snapshots differ, in one pass over windows of
// them on all workers. Its results do not depend on the size of the windows.
package compare

import (
	"context"
	"slices"
	"sort"

	"golang.org/x/sync/semaphore"

	"kernlens/internal/element"
	"kernlens/internal/ordered"
	"kernlens/internal/window"
	"kernlens/transforms/elementwise"
)

// MaxWindows is how many windows one worker holds at once.
const MaxWindows = 4

// Snapshots are the files of one comparison. All but Record may be nil.
type Snapshots struct {
	// Input is the state before the recorded launch. It may be shorter than Record.
	Input window.Source
	// Record and Replay are the outputs, of equal length.
	Record, Replay window.Source
	// ReplayInput is set when Replay is a second recording, with an input of
	// its own. Elements that neither launch changed are then left out.
	ReplayInput window.Source
}

// Region is a run of whole elements of one type.
type Region struct {
	Offset, Bytes int64
	Type          element.Type
	Tolerance     elementwise.Tolerance
}

func (r Region) end() int64 { return r.Offset + r.Bytes }

// nextElement returns the start of the first element at or after offset.
func (r Region) nextElement(offset int64) int64 {
	size := int64(r.Type.Size())
	return min(r.end(), r.Offset+(max(offset-r.Offset, 0)+size-1)/size*size)
}

// Engine holds what all comparisons of a run share.
type Engine struct {
	Pool        *ordered.Pool
	WindowBytes int64
	// Memory, if set, limits the bytes that are mapped at once. It must admit MaxWindows windows.
	Memory *semaphore.Weighted
	// WorstElements is how many elements to keep for each region.
	WorstElements int
	// Progress, if set, is told each share of a comparison as it is done.
	Progress func(share float64)
}

// Run compares the regions, which are sorted, disjoint, not empty and within the snapshots.
func (e Engine) Run(ctx context.Context, s Snapshots, regions []Region) ([]Result, error) {
	windows := int((s.Record.Len() + e.WindowBytes - 1) / e.WindowBytes)
	if windows == 1 {
		p, err := e.compareWindow(ctx, s, regions, 0)
		return p.results, err
	}
	results := make([]Result, len(regions))
	err := ordered.Map(ctx, e.Pool, windows, func(i int) (partial, error) {
		return e.compareWindow(ctx, s, regions, int64(i)*e.WindowBytes)
	}, func(p partial) error {
		for i := range p.results {
			results[p.firstRegion+i].extend(&p.results[i], e.WorstElements)
		}
		if e.Progress != nil {
			e.Progress(1 / float64(windows))
		}
		return nil
	})
	return results, err
}

// partial is one window's share of consecutive regions.
type partial struct {
	firstRegion int
	results     []Result
}

// compareWindow takes the elements that start in a window, reading a little past it for the last.
func (e Engine) compareWindow(ctx context.Context, s Snapshots, regions []Region, start int64) (partial, error) {
	const largestElement = 8
	end := start + e.WindowBytes
	sources := [MaxWindows]window.Source{s.Input, s.Record, s.Replay, s.ReplayInput}
	if e.Memory != nil {
		var weight int64
		for _, source := range sources {
			if source != nil {
				weight += max(min(end, source.Len())-start, 0)
			}
		}
		if err := e.Memory.Acquire(ctx, weight); err != nil {
			return partial{}, err
		}
		defer e.Memory.Release(weight)
	}
	scan := scanners.Get().(*scanner)
	defer scan.recycle()
	scan.start, scan.worst, scan.twoRecordings = start, e.WorstElements, s.ReplayInput != nil
	views := [MaxWindows]*[]byte{&scan.input, &scan.record, &scan.replay, &scan.replayInput}
	for i, source := range sources {
		if source == nil || source.Len() <= start {
			continue
		}
		buffer, err := source.Window(start, int(min(end+largestElement, source.Len())-start))
		if err != nil {
			return partial{}, err
		}
		defer buffer.Release()
		*views[i] = buffer.Bytes()
	}

	first := sort.Search(len(regions), func(i int) bool { return regions[i].end() > start })
	regions = regions[first:]
	if past := slices.IndexFunc(regions, func(r Region) bool { return r.Offset >= end }); past >= 0 {
		regions = regions[:past]
	}
	p := partial{first, make([]Result, len(regions))}
	return p, window.Guard(func() error {
		for i, r := range regions {
			scan.compare(r, int(r.nextElement(start)-start), int(r.nextElement(end)-start), &p.results[i])
		}
		return nil
	})
}
