package mca_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/mca"
)

type reading struct {
	mca.File
	found   bool
	regions []*schema.Region
}

func newReading() *reading {
	r := new(reading)
	r.Emit = func(region *schema.Region) error {
		r.regions = append(r.regions, region)
		return nil
	}
	return r
}

// read chooses the form by the name.
func read(t testing.TB, name, text string) *reading {
	t.Helper()
	r := newReading()
	var err error
	if strings.HasSuffix(name, ".json") {
		r.found, err = r.ReadJSON(strings.NewReader(text))
	} else {
		r.found, err = r.ReadText(textfile.NewLines(strings.NewReader(text)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../testdata/mca", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (r *reading) mustEqual(t *testing.T, want *reading) {
	t.Helper()
	if difference := cmp.Diff(want.regions, r.regions, cmpopts.EquateEmpty()); difference != "" || len(r.regions) == 0 || len(r.Faults)+len(r.Doubts) > 0 {
		t.Errorf("faults %v, doubts %v, regions (-want +got):\n%s", r.Faults, r.Doubts, difference)
	}
}

func TestCutJSONIsAFault(t *testing.T) {
	whole := strings.TrimSpace(sample(t, "seed_blend/v22.json"))
	for n := strings.Index(whole, ":"); n < len(whole); n++ {
		r := read(t, ".json", whole[:n])
		if !r.found || len(r.regions) > 0 || len(r.Faults) != 1 || !strings.Contains(r.Faults[0].Error(), "cut short") {
			t.Fatalf("cut at %d: %d regions, faults %v", n, len(r.regions), r.Faults)
		}
	}
}

// Text has no end mark, so a cut between regions or before an optional view looks like a shorter report.
func TestCutTextIsNoticedOrLosesNothingOfAView(t *testing.T) {
	// The line that ends in > is the waits' <total>, which is not read.
	cleanBreak := regexp.MustCompile(`^\s*(\[\d+\] Code Region|Timeline view:|(.*>)?\s*$)`)
	// Regions differ little, so the first two are enough.
	twoRegions, _, _ := strings.Cut(sample(t, "regions/v22.txt"), "[2] Code Region")
	for name, text := range map[string]string{"seed_blend": sample(t, "seed_blend/v22.txt"), "regions": twoRegions} {
		whole := read(t, name, text)
		for n := strings.Index(text, "Total uOps:") + len("Total uOps:"); n < len(text); n++ {
			r := read(t, name, text[:n])
			if len(r.Faults)+len(r.Doubts) > 0 {
				continue
			}
			if !cleanBreak.MatchString(text[n:]) || len(r.regions) == 0 {
				t.Fatalf("%s passes when it is cut after %q", name, text[max(n-80, 0):n])
			}
			for i, region := range r.regions {
				if !reflect.DeepEqual(region.Bottleneck, whole.regions[i].Bottleneck) || !reflect.DeepEqual(region.Usage, whole.regions[i].Usage) {
					t.Fatalf("%s cut at %d has other figures in region %d", name, n, i)
				}
			}
		}
	}
}

func TestDamageIsAFaultAtItsLine(t *testing.T) {
	const json, text = "seed_blend/v22.json", "seed_blend/v22.txt"
	for _, c := range []struct{ name, old, replacement, message string }{
		{json, `"Iterations": 100`, `"Iterations": -100`, `"Iterations" in the JSON report should be a whole number`},
		{json, `"Iterations": 100`, `"Iterations": {}`, `should be a whole number`},
		{json, `"Iterations": 100`, `"Iterations": 1x00`, "the JSON report is damaged"},
		{json, `"mayLoad": true`, `"mayLoad": 1`, `"mayLoad" in the JSON report should be true or false`},
		{json, `"Name": ""`, `"Name": null`, `"Name" in the JSON report should be a string`},
		{json, `"Name": ""`, `"Name": "` + strings.Repeat("x", 2<<20) + `"`, "a value of over 1 MiB"},
		{json, `"Name": ""`, `"Other": ` + strings.Repeat("[", 20_000), "exceeded max depth"},
		{json, `"BlockRThroughput": 2`, `"BlockRThroughput": 1e999`, "should be a number"},
		{text, "HWPort5  [ 26.79% ]", "HWPort5", "a busy resource has no percentage"},
		{text, "+----< 1.", "+----< 7.", "names an instruction that the region does not have"},
	} {
		whole := sample(t, c.name)
		r := read(t, c.name, strings.Replace(whole, c.old, c.replacement, 1))
		before, _, _ := strings.Cut(whole, c.old)
		fault, _ := errors.AsType[*diag.Error](errors.Join(r.Faults...))
		if line := int64(strings.Count(before, "\n") + 1); len(r.regions) > 0 || fault == nil || fault.Line.V != line || !strings.Contains(fault.Error(), c.message) {
			t.Errorf("%.40s: %d regions and %v, want %q at line %d", c.replacement, len(r.regions), r.Faults, c.message, line)
		}
	}
}

func TestFiguresThatDisagreeAreAFault(t *testing.T) {
	const json, text = "seed_blend/v22.json", "seed_blend/v22.txt"
	for _, c := range []struct{ name, old, replacement, message string }{
		{json, `"Iterations": 100`, `"Iterations": 0`, "no iterations"},
		{json, `"Instructions": 200`, `"Instructions": 300`, "does not fit"},
		{json, `"TotaluOps"`, `"Other"`, "lacks some of its figures"},
		{json, `"ToID": 5`, `"ToID": 6`, "do not form a path"},
		{json, `"Type": 3`, `"Type": 4`, "a Type other than"},
		{json, `"PressureIncreaseCycles": 56`, `"PressureIncreaseCycles": 210`, "more cycles than"},
		{json, `"ResourceIndex": 7`, `"ResourceIndex": 10`, "TargetInfo does not list"},
		{json, `"InstructionIndex": 2`, `"InstructionIndex": 3`, "does not have"},
		{json, "{\n", "", "lost its start"},
		{text, "Instructions:      200", "Instructions:      300", "cut short"},
		{text, "  - Memory Dependencies   [ 0.00% ]\n", "", "lacks some of its lines"},
		{text, " |    < loop carried > \n", "", "damaged"},
	} {
		r := read(t, c.name, strings.Replace(sample(t, c.name), c.old, c.replacement, 1))
		if len(r.regions) > 0 || len(r.Faults) != 1 || !strings.Contains(r.Faults[0].Error(), c.message) {
			t.Errorf("%s: %d regions and %v, want %q", c.old, len(r.regions), r.Faults, c.message)
		}
	}
}

func TestReportsAsUsersSaveThem(t *testing.T) {
	const warning = "warning: bottleneck analysis is not supported for in-order CPU 'gfx90a'.\n"
	for _, name := range []string{"regions/v22.json", "regions/v22.txt", "gfx_axpy/v22.json", "gfx_axpy/v22.txt"} {
		text := sample(t, name)
		for how, saved := range map[string]string{
			"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
			"no final newline": strings.TrimSpace(text),
			"with stderr":      "$ llvm-mca {loop}.s\n{not JSON}\n" + warning + text + "done\n",
		} {
			t.Run(name+" "+how, func(t *testing.T) { read(t, name, saved).mustEqual(t, read(t, name, text)) })
		}
	}
	text := sample(t, "seed_blend/v22.json")
	read(t, ".json", strings.ReplaceAll(text, ": 100,", ": 100.0,")).mustEqual(t, read(t, ".json", text))
	text = sample(t, "seed_blend/v22.txt")
	read(t, ".txt", strings.ReplaceAll(text, "+---->", "\x1b[0;1;31m+---->\x1b[0m")).mustEqual(t, read(t, ".txt", text))
}

func TestJSONArrivingByteByByte(t *testing.T) {
	text, r := sample(t, "zen_multiunit/v22.json"), newReading()
	if _, err := r.ReadJSON(iotest.OneByteReader(strings.NewReader(text + text))); err != nil {
		t.Fatal(err)
	}
	r.mustEqual(t, read(t, ".json", text+text))
}

func TestReportsInOneFileAreNumbered(t *testing.T) {
	for _, form := range []string{".json", ".txt"} {
		r := read(t, form, sample(t, "balanced/v22"+form)+sample(t, "dot_chain/v22"+form)+sample(t, "regions/v22"+form))
		var got [][2]int64
		for _, region := range r.regions {
			got = append(got, [2]int64{region.Model.Report, region.Region})
		}
		if want := [][2]int64{{0, 0}, {1, 1}, {2, 2}, {2, 3}, {2, 4}, {2, 5}}; !reflect.DeepEqual(got, want) || len(r.Faults) > 0 {
			t.Errorf("%s: reports and regions %v, faults %v", form, got, r.Faults)
		}
	}
}

func TestAnInstructionLeftOutIsADoubt(t *testing.T) {
	for _, name := range []string{"balanced/v14.json", "balanced/v14.txt"} {
		r := read(t, name, "loop.s:2:1: error: invalid instruction mnemonic 'foo'\nfoo\n^~~\n"+sample(t, name))
		if len(r.regions) != 1 || len(r.Doubts) != 1 {
			t.Errorf("%s: %d regions, doubts %v", name, len(r.regions), r.Doubts)
		}
	}
}

func TestAMaskWithNoNameStaysANumber(t *testing.T) {
	r := read(t, ".json", strings.ReplaceAll(sample(t, "seed_blend/v22.json"), `"ResourceOrRegID": 128`, `"ResourceOrRegID": 9223372036854775808`))
	if got := r.regions[0].Edges[0].Resource; got != "9223372036854775808" {
		t.Errorf("the resource is %q", got)
	}
}

func TestOtherFilesAreNotReports(t *testing.T) {
	for name, text := range map[string]string{
		"notes.json": `{"CodeRegions": 3, "text": "\"CodeRegions\""}`,
		"bench.txt":  "Iterations: 5\nResources:\nuOps: many\n",
	} {
		if r := read(t, name, text); r.found || len(r.Faults)+len(r.Doubts) > 0 {
			t.Errorf("%s: found %v, faults %v, doubts %v", name, r.found, r.Faults, r.Doubts)
		}
	}
}

func TestAFailedReadIsAFault(t *testing.T) {
	r := newReading()
	text := iotest.TimeoutReader(strings.NewReader(sample(t, "balanced/v22.json")))
	if _, err := r.ReadJSON(text); err != nil || !errors.Is(errors.Join(r.Faults...), iotest.ErrTimeout) {
		t.Errorf("error %v, faults %v", err, r.Faults)
	}
}
