package elementwise

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"kernlens/internal/element"
)

func pack(t element.Type, values ...uint64) []byte {
	var data []byte
	for _, v := range values {
		data = append(data, binary.LittleEndian.AppendUint64(nil, v)[:t.Size()]...)
	}
	return data
}

// drawBlocks favours the values at which the types change behaviour, and lengths around the vector widths.
func drawBlocks(r *rapid.T, t element.Type) (record, replay []byte) {
	sign := t.SignBit()
	edges := []uint64{0, sign, sign - 1, t.MinNormalBits(), t.InfinityBits(), t.InfinityBits() | t.MinNormalBits()>>1}
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
	edgeShare, changedShare := random.Float64()*random.Float64(), random.Float64()
	// With one kind of change the block is pure rounding noise, which has a path of its own.
	kindsOfChange := rapid.SampledFrom([]int{1, 3}).Draw(r, "kinds of change")
	value := func() uint64 {
		if random.Float64() < edgeShare {
			return (edges[random.IntN(len(edges))] + uint64(random.IntN(3)-1)) ^ sign*random.Uint64N(2)
		}
		return random.Uint64()
	}
	for range rapid.OneOf(rapid.IntRange(0, 40), rapid.IntRange(0, 300)).Draw(r, "elements") {
		a := value()
		b := a
		if random.Float64() < changedShare {
			b = []uint64{a + uint64(random.IntN(9)-4), value(), a ^ sign}[random.IntN(kindsOfChange)]
		}
		record, replay = append(record, pack(t, a)...), append(replay, pack(t, b)...)
	}
	return record, replay
}

func TestScanMatchesTheObviousLoop(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		typ := rapid.SampledFrom(element.All()).Draw(r, "type")
		a, b := drawBlocks(r, typ)
		var want Counts
		wantMarks := make([]uint64, Words(len(a)))
		for i := range a {
			if a[i] != b[i] {
				want.Bytes++
				if i == 0 || a[i-1] == b[i-1] {
					want.Runs++
				}
			}
			if from := i + 1 - typ.Size(); from%typ.Size() == 0 && !slices.Equal(a[from:i+1], b[from:i+1]) {
				want.Elements++
				wantMarks[i/64] |= 1 << (i % 64)
			}
		}
		marks := slices.Repeat([]uint64{math.MaxUint64}, len(wantMarks))
		if got := Scan(a, b, typ.Size(), marks); got != want || !slices.Equal(marks, wantMarks) {
			r.Fatalf("got %+v %x, want %+v %x", got, marks, want, wantMarks)
		}
	})
}

func TestVectorsMatchPlainGo(t *testing.T) {
	for _, typ := range element.All() {
		t.Run(typ.String(), rapid.MakeCheck(func(r *rapid.T) {
			record, replay := drawBlocks(r, typ)
			want := NoErrors()
			measurePlain(typ, record, replay, &want)
			if got := Measure(typ, record, replay); got != want {
				r.Fatalf("Measure = %+v, plain Go gives %+v", got, want)
			}
			if !typ.IsFloat() {
				return
			}
			limits := rapid.SampledFrom([]float64{0, 1e-300, 1e-15, typ.DefaultRTol(), 0.5, 2, 1e300})
			tolerance := Tolerance{limits.Draw(r, "rel"), limits.Draw(r, "abs"), rapid.Bool().Draw(r, "strict")}
			var failures Failures
			judgePlain(typ, tolerance, record, replay, &failures)
			if got := Judge(typ, tolerance, record, replay); got != failures {
				r.Fatalf("Judge = %+v, plain Go gives %+v", got, failures)
			}
			if tolerance.Covers(want) && failures.Count > 0 {
				r.Fatalf("%+v covers %+v, yet %d fail", tolerance, want, failures.Count)
			}
		}))
	}
}

// alone puts one pair in each lane of otherwise equal blocks, so that no other pair can hide a fault.
func alone(t element.Type, a, b uint64, check func(record, replay []byte)) {
	const elements = 35
	for lane := range elements {
		record, replay := make([]uint64, elements), make([]uint64, elements)
		record[lane], replay[lane] = a, b
		check(pack(t, record...), pack(t, replay...))
	}
}

func f32(v float32) uint64 { return uint64(math.Float32bits(v)) }

func TestMeasureKnownPairs(t *testing.T) {
	for _, c := range []struct {
		name string
		t    element.Type
		a, b uint64
		want Errors
	}{
		{"i8 does not wrap", element.I8, 0x80, 0x7f, Errors{255, 255, 255.0 / 128, 255, 0}},
		{"u32 falls", element.U32, math.MaxUint32, 0, Errors{-math.MaxUint32, -math.MaxUint32, 1, math.MaxUint32, 0}},
		{"i64 does not wrap", element.I64, 1 << 63, math.MaxInt64, Errors{0x1p64, 0x1p64, 2, math.MaxUint64, 0}},
		{"u64 beyond a double", element.U64, 1<<63 + 1, 1 << 63, Errors{-1, -1, 0x1p-63, 1, 0}},
		{"recorded zero has no ratio", element.I16, 0, 0xffff, Errors{-1, -1, -1, 1, 0}},
		{"f16 one step above 1", element.F16, 0x3c00, 0x3c01, Errors{0x1p-10, 0x1p-10, 0x1p-10, 1, 0}},
		{"bf16 one step below 2", element.BF16, 0x4000, 0x3fff, Errors{-0x1p-7, -0x1p-7, 0x1p-8, 1, 0}},
		{"zeros share a position", element.F32, 0, 1 << 31, Errors{0, 0, -1, 0, 1}},
		{"across zero", element.F32, 1, 1<<31 | 1, Errors{-0x1p-148, -0x1p-148, 2, 2, 1}},
		{"f64 across the whole range", element.F64, 0xffefffffffffffff, 0x7fefffffffffffff,
			Errors{math.Inf(1), math.Inf(1), math.Inf(1), 2 * 0x7fefffffffffffff, 0}},
		{"NaN is left out", element.F32, f32(1), 0x7fc00000, Errors{math.Inf(1), math.Inf(-1), -1, 0, 1}},
	} {
		alone(c.t, c.a, c.b, func(record, replay []byte) {
			if got := Measure(c.t, record, replay); got != c.want {
				t.Fatalf("%s: got %+v, want %+v", c.name, got, c.want)
			}
		})
	}
}

func TestJudgeKnownPairs(t *testing.T) {
	const nan, otherNaN, inf = 0x7fc00000, 0xffc00001, 0x7f800000
	loose, strict := Tolerance{Rel: 0.25, Abs: 0.5}, Tolerance{Rel: 0.25, Abs: 0.5, Strict: true}
	for _, c := range []struct {
		name      string
		tolerance Tolerance
		a, b      uint64
		want      Failures
	}{
		{"on the limit", loose, f32(4), f32(5.5), Failures{}},
		{"past the limit", loose, f32(4), f32(5.75), Failures{1, 0, 1.75, 0.75}},
		{"relative to the record", loose, f32(5.75), f32(4), Failures{}},
		{"small values are not excused", Tolerance{Rel: 1e-5}, f32(0x1p-100), 0, Failures{1, 0, 0x1p-100, 0x1p-100 - 1e-5*0x1p-100}},
		{"two NaNs", loose, nan, otherNaN, Failures{}},
		{"two zeros", Tolerance{}, 0, 1 << 31, Failures{}},
		{"NaN against a number", loose, f32(1), nan, Failures{1, 1, math.Inf(1), 0}},
		{"two infinities", loose, inf, inf | 1<<31, Failures{1, 1, math.Inf(1), 0}},
		{"strict: two NaNs", strict, nan, otherNaN, Failures{1, 1, math.Inf(1), 0}},
		{"strict: signalling and quiet NaN", strict, inf | 1, nan | 1, Failures{1, 1, math.Inf(1), 0}},
		{"strict: two zeros", strict, 0, 1 << 31, Failures{1, 1, 0, 0}},
		{"strict: integers as subnormals", strict, 1000000, 1000001, Failures{1, 1, 0x1p-149, 0}},
		{"strict: equal NaNs", strict, nan, nan, Failures{}},
	} {
		alone(element.F32, c.a, c.b, func(record, replay []byte) {
			if got := Judge(element.F32, c.tolerance, record, replay); got != c.want {
				t.Fatalf("%s: got %+v, want %+v", c.name, got, c.want)
			}
		})
	}
}

func BenchmarkBlock(b *testing.B) {
	record, replay := make([]byte, 8192), make([]byte, 8192)
	for i := range record {
		record[i] = byte(0x30 + rand.IntN(13))
		replay[i] = record[i] ^ byte(1>>(i%8))
	}
	run := func(name string, op func()) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(record)))
			for b.Loop() {
				op()
			}
		})
	}
	marks := make([]uint64, Words(len(record)))
	run("scan", func() { Scan(record, replay, 4, marks) })
	for _, t := range element.All() {
		run("measure/"+t.String(), func() { Measure(t, record, replay) })
		if t.IsFloat() {
			run("judge/"+t.String(), func() { Judge(t, Tolerance{}, record, replay) })
		}
	}
}
