package pipeline_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

const (
	saxpy     = "v23-saxpy-match"
	saxpyStem = "8887281056344352783_9883226215827474840"
	saxpyY    = 4016 // offset of y, which has 1001 floats
	dotKernel = "3499329518586381777"
)

func TestDoubtfulFilesAreNotComparable(t *testing.T) {
	overwriteStart := func(magic string) func([]byte) []byte {
		return func(data []byte) []byte { return append([]byte(magic), data[len(magic):]...) }
	}
	logged := func(lines string) func(capture) {
		return func(c capture) {
			c.edit("replay.log", appending("$ llvm-omp-kernel-replay --verify "+saxpyStem+".json\n"+lines))
		}
	}
	for name, c := range map[string]struct {
		sample string
		damage func(capture)
		reason string
	}{
		"cut replay":        {saxpy, func(c capture) { c.edit("*.replay_output", cutTo(4096)) }, "the replay output is cut"},
		"empty replay":      {saxpy, func(c capture) { c.edit("*.replay_output", cutTo(0)) }, "the replay output is cut"},
		"both outputs cut":  {saxpy, func(c capture) { c.edit("*_output", cutTo(4096)) }, "the record output is cut"},
		"all cut, by a log": {saxpy, func(c capture) { c.edit("*put", cutTo(4096)) }, "4004 bytes of y at offset 4016"},
		"all cut, by a pointer": {saxpy, func(c capture) { c.edit("*put", cutTo(saxpyY)); c.remove("info.log", "*.image") },
			"argument arg1 points at offset 4016"},
		"all cut, by their length": {saxpy, func(c capture) { c.edit("*put", cutTo(8024)); c.remove("info.log") }, "a multiple of 16"},
		"old input cut":            {"v18-saxpy-match", func(c capture) { c.edit("*.memory", cutTo(4096)) }, "DeviceMemorySize is 8032"},
		"longer new-layout replay": {saxpy, func(c capture) { c.edit("*.replay_output", appending(strings.Repeat("\x00", 16))) }, "unequal lengths"},
		"no record output":         {saxpy, func(c capture) { c.remove("*.record_output") }, "no output to compare with"},
		"no input":                 {saxpy, func(c capture) { c.remove("*.record_input") }, "input snapshot is missing"},
		"encoded outputs":          {saxpy, func(c capture) { c.edit("*_output", overwriteStart("OMPRRDF1")) }, "is encoded"},
		"encoded input":            {saxpy, func(c capture) { c.edit("*_input", overwriteStart("OMPRRBL2")) }, "is encoded"},
		"no descriptor":            {saxpy, func(c capture) { c.remove("*.json", "report.txt") }, ".json is missing"},
		"cut descriptor":           {saxpy, func(c capture) { c.edit("*.json", cutTo(100)) }, "descriptor is unreadable"},
		"only the report is left":  {saxpy, func(c capture) { c.remove("888*") }, ".json is missing"},
		"old replay output": {saxpy, func(c capture) {
			check(c.t, os.Chtimes(c.file("*.replay_output"), time.Time{}, time.Now().Add(-2*time.Minute)))
		}, "older than the record output"},
		"old record output": {saxpy, func(c capture) {
			check(c.t, os.Chtimes(c.file("*.record_output"), time.Time{}, time.Now().Add(-2*time.Minute)))
		}, "older than the descriptor and the input"},
		"crash by status":   {saxpy, logged("exit status 139\n"), "exit status 139"},
		"crash by message":  {saxpy, logged("run.sh: line 3: 71 Segmentation fault (core dumped) $tool\n"), "Segmentation fault"},
		"refused":           {saxpy, logged("[llvm-omp-kernel-replay] Error: cannot reserve memory\n"), "cannot reserve memory"},
		"killed part-way":   {saxpy, logged("[llvm-omp-kernel-replay] Replay time (1): 5 ns\n"), "last line is missing"},
		"killed in silence": {saxpy, logged(""), "printed nothing"},
		"saved, and lost": {saxpy, func(c capture) {
			c.write("replay.log", []byte("[kernlens replay] started: "+saxpyStem+".json\n[kernlens replay] saved: "+saxpyStem+".replay_output\n"))
			c.remove("*.replay_output")
		}, "saved an output, which is missing"},
		"crash, no output": {saxpy, func(c capture) { logged("exit status 134\n")(c); c.remove("*.replay_output") }, "exit status 134"},
		"a later log says it failed": {saxpy, func(c capture) {
			logged("[llvm-omp-kernel-replay] Error: replay device memory failed to verify\n")(c)
			check(c.t, os.Chtimes(c.file("replay.log"), time.Time{}, time.Now().Add(time.Second)))
		}, "failed to verify"},
	} {
		t.Run(name, func(t *testing.T) {
			capture := copyOf(t, c.sample)
			c.damage(capture)
			o := capture.analyze().expect(3, notComparable).says("INCOMPLETE", c.reason)
			equal(t, "differing bytes", rows(o, schema.Divergences)[0].DifferingBytes.Valid, false)
		})
	}
}

func TestTheClockRuleCanBeTurnedOff(t *testing.T) {
	c := copyOf(t, saxpy)
	check(t, os.Chtimes(c.file("*.replay_output"), time.Time{}, time.Now().Add(-time.Hour)))
	analyze(t, pipeline.Options{Settings: configs.Settings{StaleAfter: "off"}}, c.path).expect(0, identical)
}

func TestAGoodReplayAfterACrashCounts(t *testing.T) {
	c := copyOf(t, saxpy)
	c.edit("replay.log", func(log []byte) []byte { return append([]byte("replaying "+saxpyStem+".json\nAborted\n"), log...) })
	c.analyze().expect(0, identical)
}

func TestACrashOfNoKnownKernelIsAnError(t *testing.T) {
	top := capture{t, t.TempDir()}
	c := copyTo(t, saxpy, top.path+"/run")
	top.write("job.out", []byte("+ llvm-omp-kernel-replay run/"+saxpyStem+".json\nSegmentation fault\n"))
	top.analyze().expect(3, identical).says("job.out:1: error", "not in the log's folder")
	c.write("replay.log", []byte("[llvm-omp-kernel-replay] Error: cannot reserve memory\n"))
	c.analyze().expect(3, identical).says("replay.log:1: error", "an output may be stale")
}

func TestWarningsOfWhatWasNotChecked(t *testing.T) {
	c := copyOf(t, "v23-pipeline")
	c.remove("report.txt", "replay.log", "2289488987378274382_*")
	check(t, os.Chtimes(c.file("*.image"), time.Time{}, time.Now().Add(time.Hour)))
	check(t, os.Symlink("purged", c.path+"/older"))
	analyze(t, pipeline.Options{}, c.path, t.TempDir()).
		says("launches main:37, of which this folder has no recording", "after the last replay", "leads nowhere", "holds no files")
}

func TestAReplayOfAnotherBuildIsPairedByTheDescriptorsName(t *testing.T) {
	c := copyOf(t, "v23-stencil-fma")
	c.replace("*.json", "9c473f_smooth_l3", "9c4743_smooth_l4")
	c.remove("report.txt")
	// LLVM chose this stem for that name in v23-stencil-rebuilt.
	check(t, os.Rename(c.file("*.replay_output"), c.path+"/12718460622990282328_9883226215827474840.replay_output"))
	o := c.analyze(configs.Rule{Type: "f64"}).expect(0, withinTolerance)
	equal(t, "resized", rows(o, schema.Divergences)[0].ReplayTeams.Valid, false)
}

func TestAWorkspaceThatHoldsIntegersIsStrict(t *testing.T) {
	c := copyOf(t, "v23-histogram-bug")
	// One allocation, typed as floats, into which the int *bins points.
	c.replace("info.log", "Size=20001", "Size=20272")
	c.edit("info.log", func(log []byte) []byte { return regexp.MustCompile(`Creating.*Name=bins.*`).ReplaceAll(log, nil) })
	c.analyze(configs.Rule{Buffer: "samples", Type: "f32", ATol: new(1.0)}).expect(1, diverged).says("an argument of another type points into")
}

func TestReplayUnderAnotherLaunchHash(t *testing.T) {
	c := copyOf(t, "v23-dot-teams")
	c.remove("replay.log")
	resized := rows(c.analyze().expect(0, identical, withinTolerance), schema.Divergences)[1]
	equal(t, "launch size, from the hash", []table.Null[int64]{resized.ReplayTeams, resized.ReplayThreads}, []table.Null[int64]{some(2), some(1)})

	// The format's check value for 4 teams of 8 threads.
	const sibling = dotKernel + "_6073169428248237649"
	for _, suffix := range []string{".json", ".record_input", ".record_output"} {
		c.write(sibling+suffix, c.read("*_988*"+suffix))
	}
	c.replace(sibling+".json", `"NumTeams":1,"NumThreads":1`, `"NumTeams":4,"NumThreads":8`)
	c.analyze().expect(3, identical, notComparable, notReplayed).says("ambiguous")

	c.remove("*_1186*")
	c.write(sibling+".replay_output", c.read(sibling+".record_output"))
	c.write("replay.log", []byte("llvm-omp-kernel-replay --num-teams=4 --num-threads 8 "+dotKernel+"_9883226215827474840.json\nexit status 0\n"))
	c.analyze().expect(3, identical, notComparable).says("wrote over this output")
}

func TestPaddingDoesNotHideAnError(t *testing.T) {
	c := copyOf(t, "v18-histogram-padded")
	c.edit("*.replay.output", flip(4096+20016+4*5))
	equal(t, "element", c.analyze().expect(1, diverged).buffer("bins").FirstIndex, some(5))
}

func TestWithNoBaseAddressOrLogBytesCompareExactly(t *testing.T) {
	c := copyOf(t, "v17-pipeline")
	c.remove("info.log", "*_main_*", "*Field*", "*scaleIf*")
	stem := strings.TrimSuffix(filepath.Base(c.file("*.json")), ".json")
	c.write(stem+".replay.output", flip(1008)(c.read("*.original.output")))
	o := c.analyze(configs.Rule{Type: "f64"}).expect(1, diverged)
	equal(t, "base", rows(o, schema.Launches)[0].BaseAddress.Valid, false)
	equal(t, "the one stretch", o.buffer(schema.Outside).Bytes, 3008)

	declared := configs.Rule{Buffer: "d", Type: "f64", ByteOffset: new(int64(1008)), Elements: new(int64(250))}
	equal(t, "extent", c.analyze(declared).expect(0, withinTolerance).buffer("d").ExtentFrom, schema.FromSettings)
}

func TestUselessArgPtrsAreNeverUsed(t *testing.T) {
	c := copyOf(t, "v22-globals")
	for _, a := range rows(c.analyze(), schema.Arguments) {
		equal(t, a.Name+" is known", a.Bits.Valid || a.ValueText != "", false)
	}
	// Without the kernel's own region, this v may be any scope's.
	c.replace("info.log", "Entering OpenMP kernel", "")
	equal(t, "type", c.analyze().buffer("v").ElementType, "")
}

func TestASectionsPointerDoesNotTypeTheBufferItPointsInto(t *testing.T) {
	const stem, inD = "2289488987378274382_*", 1408
	c := copyOf(t, "v23-pipeline")
	// Keep d alive, and make the pointer fall on its first byte.
	c.replace("info.log", "Removing map entry with HstPtrBegin=0x0000562d8886c7c0", "")
	c.replace("info.log", "TgtPtrBegin=0x00007e00000003f0, Size=2000, DynRefCount=1", "TgtPtrBegin=0x00007e0000000580, Size=1600, DynRefCount=1")
	o := analyze(t, pipeline.Options{}, c.file(stem+".json")).expect(0, identical)
	equal(t, "d", o.buffer("d").ByteOffset, inD)
	equal(t, "types", []string{o.buffer("d").ElementType, o.buffer("idx[200:50]").ElementType}, []string{"", "i64"})

	c.edit(stem+".replay_output", flip(3008+3*8))
	analyze(t, pipeline.Options{}, c.file(stem+".json")).expect(1, diverged).says("idx[203] -41209 -41210 -1")
}

func TestBuffersWithNoArgument(t *testing.T) {
	const stem = "13813169015725347798_*"
	for name, c := range map[string]struct {
		offset  int
		verdict schema.Verdict
		buffer  string
	}{
		"behind this->data": {3408, withinTolerance, "f"},
		"freed":             {0, diverged, schema.Outside},
		"the object":        {4416, diverged, "this"},
	} {
		t.Run(name, func(t *testing.T) {
			capture := copyOf(t, "v23-pipeline")
			capture.edit(stem+".replay_output", flip(c.offset))
			equal(t, "verdict", analyze(t, pipeline.Options{}, capture.file(stem+".json")).buffer(c.buffer).Verdict, c.verdict)
			capture.remove("info.log")
			analyze(t, pipeline.Options{}, capture.file(stem+".json")).expect(1, diverged)
		})
	}
}

func TestAnEmptySnapshotProvesNothing(t *testing.T) {
	c := copyOf(t, "v23-pipeline")
	analyze(t, pipeline.Options{}, c.file("1719*.json")).expect(0, identical).says("prove nothing")
}

func TestAReportedKernelCannotVanish(t *testing.T) {
	c := copyOf(t, "v23-pipeline")
	c.remove("1952938695961389487_*")
	c.analyze().expect(3, identical, identical, notComparable, identical, identical).says("report.txt:7: error", "sim::scale<double>:4")
}

func TestACutReportFails(t *testing.T) {
	c := copyOf(t, "v23-pipeline")
	c.edit("report.txt", func(text []byte) []byte { return text[:bytes.Index(text, []byte("5129, 2"))+2] })
	o := c.analyze().expect(3, slices.Repeat([]schema.Verdict{identical}, 5)...).says("it has no end line")
	for _, l := range rows(o, schema.Launches)[2:] {
		equal(t, l.KernelKey+" has a time", l.TimeNS.Valid, false)
	}
}

func TestInferredExtentsAreStrict(t *testing.T) {
	c := copyOf(t, "v23-stencil-fma")
	c.remove("info.log")
	o := c.analyze().expect(0, withinTolerance).says("assumes one type throughout")
	equal(t, "rtol", o.buffer("out").RTol, table.Some(1e-12))

	// out[0] is 0, and 0 against -0 could be 0 against the lowest integer.
	c.edit("*.replay_output", func(data []byte) []byte { data[25488+7] = 0x80; return data })
	c.analyze(configs.Rule{ATol: new(1.0)}).expect(1, diverged).says("No atol would pass")
	c.analyze(configs.Rule{Buffer: "out", Elements: new(int64(3185))}).expect(0, withinTolerance)
}

func TestALogOfAnotherRunIsNotUsed(t *testing.T) {
	c := copyOf(t, "v18-stencil-fma")
	c.replace("info.log", "0x7f", "0x7e")
	c.replace("info.log", "0x00007f", "0x00007e")
	equal(t, "extent", c.analyze().buffer("out").ExtentFrom, schema.Inferred)
}

func TestTheComparisonIsThreeWay(t *testing.T) {
	c := copyOf(t, saxpy)
	input := c.read("*.record_input")
	c.edit("*.replay_output", func(data []byte) []byte {
		copy(data[saxpyY:], input[saxpyY:][:3*4])
		return putF32(8, 7)(data)
	})
	o := c.analyze().expect(1, diverged).says("left unchanged 3 elements that the recording wrote", "wrote 1 element that the recording left alone")
	equal(t, "missed in y, stray in x", []int64{o.buffer("y").MissedWrites.V, o.buffer("x").StrayWrites.V}, []int64{3, 1})
}

func TestOutputMayBeLongerThanInput(t *testing.T) {
	c := copyOf(t, saxpy)
	c.edit("*_output", appending(strings.Repeat("a", 32)))
	c.analyze().expect(0, identical)
	c.edit("*.replay_output", flip(8032+31))
	c.analyze().expect(1, diverged)
}

func TestTheSuggestedATolIsTheSmallestThatPasses(t *testing.T) {
	c := copyOf(t, saxpy)
	c.edit("*.replay_output", putF32(saxpyY+40, 0.1))
	o := c.analyze().expect(1, diverged)
	_, advice, _ := strings.Cut(o.report(), "      rules:")
	file := filepath.Join(t.TempDir(), "advice.yaml")
	check(t, os.WriteFile(file, []byte("      rules:"+advice), 0o666))
	settings, err := configs.Load(file)
	check(t, err)
	c.analyze(settings.Rules...).expect(0, withinTolerance)
	c.analyze(configs.Rule{ATol: new(math.Nextafter(*settings.Rules[0].ATol, 0))}).expect(1, diverged)

	c.edit("*.replay_output", putF32(saxpyY, float32(math.NaN())))
	c.analyze(configs.Rule{ATol: new(1e30)}).expect(1, diverged).says("y[0]", "NaN", "No atol would pass")
}

func TestRules(t *testing.T) {
	c := copyOf(t, "v23-histogram-bug")
	c.analyze(configs.Rule{ATol: new(100.0)}).expect(1, diverged).says("the replay is 1 too low")
	c.analyze(configs.Rule{Kernel: "main:*", KnownFailure: true}).expect(0, diverged).says("NO NEW FAILURE", "(a known failure)", "bins[3]")
	c.analyze(configs.Rule{Kernel: "main:15", KnownFailure: true}).expect(1, diverged).says("rules[0] of the settings matches nothing")
	c.analyze(configs.Rule{Buffer: "bins", Elements: new(int64(65))}).expect(3, notComparable).says("the settings put 65 elements")

	c = copyOf(t, "v23-stencil-fma")
	tight, loose := configs.Rule{RTol: new(0.0)}, configs.Rule{Kernel: "smooth", Buffer: "o?t", RTol: new(1e-13)}
	c.analyze(tight, loose).expect(0, withinTolerance)
	equal(t, "failing", c.analyze(loose, tight).expect(1, diverged).buffer("out").OutOfTolerance, some(1210))
}

func TestABrokenImageLeavesBytes(t *testing.T) {
	c := copyOf(t, "v23-stencil-fma")
	c.edit("*.image", cutTo(9000))
	c.analyze().expect(1, diverged).says("1 file failed", "the device image is cut", "unknown type")
}
