package compare_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"kernlens/internal/element"
	"kernlens/internal/ordered"
	"kernlens/internal/window"
	"kernlens/transforms/compare"
	"kernlens/transforms/elementwise"
)

const keepWorst = 4

type files struct{ input, record, replay, replayInput []byte }

// facts is a result in a form that the obvious loop can give.
type facts struct {
	Written, Differing              compare.Tally
	Ignored, Missed, Stray, Failing int64
	Low, High                       float64
	MaxAbsAt, MaxRelAt, MaxStepsAt  int64
	Worst                           []int64

	WrittenSlices                    uint64
	DifferingBySlice, FailingBySlice [64]int64
	// These have the elements that pass, and then those that fail.
	Histograms [2][65]int64
	Sized      [2]int64
}

func note(t *compare.Tally, a, b []byte, offset int64) {
	for i := range a {
		if at := offset + int64(i); a[i] != b[i] {
			if t.Bytes == 0 {
				t.First = at
			}
			if t.Bytes == 0 || t.Last != at-1 {
				t.Runs++
			}
			t.Bytes, t.Last = t.Bytes+1, at
		}
	}
	if !bytes.Equal(a, b) {
		t.Elements++
	}
}

type peak[T cmp.Ordered] struct {
	value T
	at    int64
}

func (p *peak[T]) offer(value T, at int64) {
	if p.at < 0 || value > p.value {
		p.value, p.at = value, at
	}
}

// obvious looks at one element at a time, with no blocks, windows or narrowing.
func obvious(f files, r compare.Region) facts {
	type candidate struct {
		at    int64
		fails int
		size  uint64
	}
	var candidates []candidate
	want := facts{Low: math.Inf(1), High: math.Inf(-1)}
	maxAbs, maxSteps, maxRel := peak[uint64]{at: -1}, peak[uint64]{at: -1}, peak[float64]{at: -1}
	size := int64(r.Type.Size())
	for at := r.Offset; at < r.Offset+r.Bytes; at += size {
		a, b := f.record[at:at+size], f.replay[at:at+size]
		wrote, rewrote := true, true
		slice := (at - r.Offset) / size / int64(math.Ceil(float64(r.Bytes/size)/64))
		if at+size <= int64(len(f.input)) {
			note(&want.Written, f.input[at:at+size], a, at)
			wrote, rewrote = !bytes.Equal(f.input[at:at+size], a), !bytes.Equal(f.replayInput[at:at+size], b)
			want.placeWrite(slice, wrote)
		}
		if !wrote && !rewrote {
			var ignored compare.Tally
			note(&ignored, a, b, at)
			want.Ignored += ignored.Bytes
			continue
		}
		if note(&want.Differing, a, b, at); bytes.Equal(a, b) {
			continue
		}
		if !rewrote {
			want.Missed++
		}
		if !wrote {
			want.Stray++
		}
		c, e := candidate{at: at, fails: 1}, elementwise.NoErrors()
		if r.Type != element.Unknown {
			e = elementwise.Measure(r.Type, a, b)
		}
		if c.size = e.MaxSteps; r.Type.IsFloat() {
			c.size = math.Float64bits(e.MaxAbs())
			if c.fails = int(elementwise.Judge(r.Type, r.Tolerance, a, b).Count); c.fails == 1 && !e.Any() {
				c.size = math.Float64bits(math.Inf(1))
			}
		}
		if e.Any() {
			want.Low, want.High = min(want.Low, e.Low), max(want.High, e.High)
			maxAbs.offer(c.size, at)
			if r.Type.IsFloat() {
				maxSteps.offer(e.MaxSteps, at)
			}
		}
		if e.MaxRel >= 0 {
			maxRel.offer(e.MaxRel, at)
		}
		want.place(slice, c.fails, r.Type, e)
		want.Failing, candidates = want.Failing+int64(c.fails), append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int { return cmp.Or(y.fails-x.fails, cmp.Compare(y.size, x.size)) })
	for _, c := range candidates[:min(keepWorst, len(candidates))] {
		want.Worst = append(want.Worst, c.at)
	}
	want.MaxAbsAt, want.MaxRelAt, want.MaxStepsAt = maxAbs.at, maxRel.at, maxSteps.at
	return want
}

func (f *facts) placeWrite(slice int64, wrote bool) {
	if wrote {
		f.WrittenSlices |= 1 << slice
	}
}

func (f *facts) place(slice int64, fails int, t element.Type, e elementwise.Errors) {
	f.DifferingBySlice[slice]++
	f.FailingBySlice[slice] += int64(fails)
	alike := [2]int64{f.DifferingBySlice[slice] - f.FailingBySlice[slice], f.FailingBySlice[slice]}
	if alike[fails] <= 64 && t != element.Unknown {
		if f.Sized[fails]++; e.Any() {
			f.Histograms[fails][bits.Len64(e.MaxSteps)]++
		}
	}
}

func factsOf(r compare.Result) facts {
	at := func(p compare.Peak) int64 {
		if !p.Found {
			return -1
		}
		return p.Offset
	}
	f := facts{
		Written: r.Written, Differing: r.Differing, Ignored: r.IgnoredBytes, Missed: r.Missed, Stray: r.Stray, Failing: r.Failing,
		Low: math.Inf(1), High: math.Inf(-1), MaxAbsAt: at(r.MaxAbs), MaxRelAt: at(r.MaxRel), MaxStepsAt: at(r.MaxSteps),
		WrittenSlices: r.WrittenSlices,
	}
	if r.Spread != nil {
		f.DifferingBySlice, f.FailingBySlice = r.Spread.Differing, r.Spread.Failing
		for i, sample := range []*compare.Sample{r.Spread.Tolerated, r.Spread.Failed} {
			counts, sized := compare.Histogram(sample)
			copy(f.Histograms[i][:], counts)
			f.Sized[i] = sized
		}
	}
	if r.MaxAbs.Found {
		f.Low, f.High = r.Low, r.High
	}
	for _, e := range r.Worst {
		f.Worst = append(f.Worst, e.Offset)
	}
	return f
}

// disturbed changes a share of the bytes a little. Few distinct values make many ties.
func disturbed(random *rand.Rand, data []byte) []byte {
	data = slices.Clone(data)
	for range int(float64(len(data)) * []float64{0, 0.0005, 0.02, 1}[random.IntN(4)]) {
		data[random.IntN(len(data))] ^= byte(1 + random.IntN(3))
	}
	return data
}

func TestEngineMatchesTheObviousLoop(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
		var regions []compare.Region
		var size int64
		for range 1 + random.IntN(4) {
			region := compare.Region{Offset: size + random.Int64N(3), Type: element.Type(random.IntN(len(element.All()) + 1))}
			region.Bytes = int64(region.Type.Size()) * (1 + random.Int64N([]int64{9, 12_000}[random.IntN(2)]))
			region.Tolerance = elementwise.Tolerance{Rel: region.Type.DefaultRTol(), Strict: random.IntN(2) == 0}
			regions, size = append(regions, region), region.Offset+region.Bytes
		}
		var f files
		for mask := []uint64{math.MaxUint64, 0x4000400040004001}[random.IntN(2)]; int64(len(f.input)) < size; {
			f.input = binary.LittleEndian.AppendUint64(f.input, random.Uint64()&mask)
		}
		f.record = disturbed(random, f.input[:size])
		f.replay = disturbed(random, [][]byte{f.record, f.input[:size]}[random.IntN(2)])
		f.input = f.input[:size-random.Int64N(2)*random.Int64N(size)]
		snapshots := compare.Snapshots{Input: window.Bytes(f.input), Record: window.Bytes(f.record), Replay: window.Bytes(f.replay)}
		if f.replayInput = f.input; random.IntN(2) == 0 {
			f.replayInput = disturbed(random, [][]byte{f.input, f.replay[:len(f.input)]}[random.IntN(2)])
			snapshots.ReplayInput = window.Bytes(f.replayInput)
		}

		engine := compare.Engine{Pool: ordered.NewPool(3), WindowBytes: []int64{1000, 40_000, 1 << 20}[random.IntN(3)], WorstElements: keepWorst}
		results, err := engine.Run(t.Context(), snapshots, regions)
		if err != nil {
			r.Fatal(err)
		}
		for i, region := range regions {
			if difference := gocmp.Diff(obvious(f, region), factsOf(results[i])); difference != "" {
				r.Fatalf("%+v (-want +got):\n%s", region, difference)
			}
		}
	})
}
