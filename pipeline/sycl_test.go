package pipeline_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/configs"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/pipeline"
)

// syclFiles copies some of a sample's files into a folder of their own.
func syclFiles(t *testing.T, sample string, patterns ...string) capture {
	t.Helper()
	from, to := capture{t, filepath.Join(syclSamples, sample)}, capture{t, t.TempDir()}
	for _, pattern := range patterns {
		for _, path := range from.glob(pattern) {
			to.write(filepath.Base(path), from.read(filepath.Base(path)))
		}
	}
	return to
}

func (o *outcome) builds(key string) []schema.KernelArguments {
	return slices.DeleteFunc(rows(o, schema.DeadArguments), func(k schema.KernelArguments) bool { return k.KernelKey != key })
}

func TestTheArgumentLimit(t *testing.T) {
	c := syclFiles(t, "limits", "*.so", "*.yaml")
	c.analyze().expect(1).says("FAIL: 1 kernel over the argument limit", "360 over the limit of 2,048", "Largest live: `g`, 2,400 bytes", "limits.cpp:13")
	c.analyze(configs.Rule{Kernel: "BigLive", KnownFailure: true}).expect(0).says("NO NEW FAILURE")
	for limit, want := range map[int64]string{2407: "over limit", 2408: "near limit", 2675: "near limit", 2676: "PASS: 4 kernels within"} {
		o := analyze(t, pipeline.Options{Settings: configs.Settings{ArgumentLimit: limit}}, c.path).expect(int64(oneIf(limit < 2408))).says(want)
		equal(t, "shown as near", strings.Contains(o.report(), "within 10% of the limit: 1"), want == "near limit")
	}
}

func TestAHeaderAloneRaisesNoFalseAlarm(t *testing.T) {
	o := syclFiles(t, "limits", "*.h").analyze().expect(0).says("PARTLY VERIFIED", "2 kernels not shown to be within", "2,408 bytes before elimination")
	k := o.builds("BigDead")[0]
	equal(t, "total, dead and live", []table.Null[int64]{k.TotalBytes, k.DeadArgs, k.LiveBytes}, []table.Null[int64]{some(2408), {}, {}})
}

func TestDeadArgumentsAreNamedAndTwinsLeftOut(t *testing.T) {
	syclFiles(t, "usm_structs", "*.zstd.*", "*.yaml").analyze().says("`table`, 20 bytes")
	// The sample's totals are 29 of 58 arguments and 280 of 580 bytes, of which the twin has 6 of 13 and 48 of 104.
	syclFiles(t, "accessors", "*.prop", "*.yaml").analyze().says("offset of accessor `s`, 8 bytes", "23 of 45 arguments, and 232 of 476 bytes")
	kernels := rows(syclFiles(t, "split_templates", "*.prop").analyze(), schema.DeadArguments)
	twins := slices.DeleteFunc(kernels, func(k schema.KernelArguments) bool { return !k.IsTwin })
	equal(t, "twins", len(twins), 1)
}

func TestOneRowForEachMask(t *testing.T) {
	c := syclFiles(t, "usm_structs", "*.elf", "*.prop", "*.ll")
	equal(t, "targets", only(t, c.analyze().builds("AllLive"), func(schema.KernelArguments) bool { return true }).Targets, "spir64,spir64_x86_64")
	c.write("z.prop", []byte("[SYCL/kernel param opt]\n_ZTS7AllLive=2|DAAAAAAAAAgA\n"))
	builds := c.analyze().builds("AllLive")
	equal(t, "live bytes", []table.Null[int64]{builds[0].LiveBytes, builds[1].LiveBytes}, []table.Null[int64]{some(20), some(16)})
	err := pipeline.ExportSyclProperties(t.Context(), io.Discard, c.path, "", configs.Settings{})
	contains(t, err.Error(), "different masks", "z.prop#0")
}

func TestOneBuildCannotHideAnotherOverTheLimit(t *testing.T) {
	c := syclFiles(t, "limits", "after.ll")
	c.write("a.ll", bytes.ReplaceAll(c.read("after.ll"), []byte("[600 x i32]"), []byte("[6 x i32]")))
	equal(t, "builds with one mask", len(c.analyze().expect(1).builds("BigLive")), 2)

	// An image that was built without elimination, beside one that was.
	c = syclFiles(t, "limits", "*_1.prop", "*.h")
	c.write("O0.prop", []byte("[SYCL/kernel param opt]\n"))
	c.write("O0.sym", []byte("_ZTS7BigDead\n"))
	builds := c.analyze().builds("BigDead")
	equal(t, "over the limit", []bool{builds[0].OverLimit.V, builds[1].OverLimit.V}, []bool{true, false})
}

func TestSizesFromAnotherBuildAreNotUsed(t *testing.T) {
	c := syclFiles(t, "limits", "*.so", "*.h")
	c.replace("*.h", "kind_std_layout, 2400", "kind_std_layout, 24")
	o := c.analyze().expect(1).says("sizes for BigLive are not used")
	equal(t, "live bytes", o.builds("BigLive")[0].LiveBytes, some(2408))

	stale := syclFiles(t, "limits", "*.so", "*.yaml")
	stale.edit("*.yaml", func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("2400"), []byte("1000")) })
	equal(t, "dead bytes", stale.analyze().says("sizes for BigDead are not used").builds("BigDead")[0].DeadBytes, some(2400))

	c.remove("*.so")
	from := capture{t, syclSamples + "/limits"}
	c.write("a.prop", from.read("*_1.prop"))
	c.write("a.opt.yaml", from.read("*.yaml"))
	equal(t, "sizes that disagree", c.analyze().builds("BigLive")[0].OverLimit, table.Null[bool]{})
}

func TestSavingsOverLaunches(t *testing.T) {
	c := syclFiles(t, "limits", "*.so")
	check(t, os.Mkdir(filepath.Join(c.path, "profile"), 0o777))
	c.write("profile/ncu.csv", []byte(`"ID","Kernel Name","smsp__thread_inst_executed_per_inst_executed.ratio","smsp__inst_executed.sum"
"","","","inst"
"0","Typeinfo name for BigDead","32","10"
"1","Typeinfo name for BigDead","32","10"
"2","_ZTS6Nested","32","10"
"3","other","32","10"
`))
	result := filepath.Join(t.TempDir(), "result")
	o := analyze(t, pipeline.Options{Output: result}, c.path)
	o.says("over the 3 launches in counter dumps: 5 arguments and 4,832 bytes", "saves 2 arguments and 4,800 bytes")
	equal(t, "the stored report", storedReport(t, result, false), o.report())
}

func TestAnUnlinkedObjectSaysToLinkIt(t *testing.T) {
	for _, name := range []string{"usm_structs.fat.o", "usm_structs.newdriver.o"} {
		c := syclFiles(t, "usm_structs", name)
		for _, path := range []string{c.path, c.file(name)} {
			_, err := pipeline.Analyze(t.Context(), []string{path}, pipeline.Options{})
			contains(t, err.Error(), "link it")
		}
	}
}

func TestFilesThatMayHideKernelsGetAWarning(t *testing.T) {
	from := capture{t, syclSamples + "/usm_structs"}
	library := func(member []byte) []byte {
		return append(fmt.Appendf(nil, "!<arch>\n%-48s%-10d`\n\x00\n%-48s%-10d`\n", "odd/", 1, "a.o/", len(member)), member...)
	}
	for _, c := range []struct {
		data    []byte
		message string
	}{
		{library(from.read("*.fat.o")), "link it"},
		{library(from.read("*.linked.o")), "link it"},
		{from.read("*.zstd.*")[:500], "too early to tell"},
	} {
		folder := syclFiles(t, "limits", "*0.prop")
		folder.write("lib", c.data)
		equal(t, "warnings", folder.analyze().says(c.message).Warnings, 1)
	}
}

// The arguments after the cut could put the kernel over the limit.
func TestARecordCutInARemarkFails(t *testing.T) {
	c := syclFiles(t, "limits", "*.yaml")
	data := c.read("*.yaml")
	between := bytes.Index(data, []byte("\n--- !"))
	for end := between - 30; end < between+30; end++ {
		c.write("limits.opt.yaml", data[:end])
		equal(t, fmt.Sprint("files failed at byte ", end), c.analyze().FilesFailed, int64(oneIf(end != between && end != between+1)))
	}
}

func TestAnEmptyPropertyFileSaysSo(t *testing.T) {
	c := capture{t, t.TempDir()}
	c.write("a.prop", []byte("[SYCL/kernel param opt]\n"))
	c.analyze().expect(0).says("NOTHING MEASURED: no kernel")
}

func TestOtherProgramsFilesAreSkipped(t *testing.T) {
	c := syclFiles(t, "limits", "*_1.prop")
	for name, text := range map[string]string{
		"build.prop": "ro.build.id=1\n", "settings.prop": "[main]\na=b\n", "app.sym": "MODULE Linux x86_64 0 app\n", "data.table": "a|b\n1|2\n",
		"notes.md": "It writes\n[SYCL/kernel param opt]\n", "opencl.ll": "define spir_kernel void @add(i32 %0) {\n}\n",
		"broken.so": "\x7fELF\x02\x01" + strings.Repeat("\x00", 99),
	} {
		c.write(name, []byte(text))
	}
	c.write("device.so", copyOf(t, "v23-saxpy-match").read("*.image"))
	o := c.analyze().expect(0)
	equal(t, "files read and skipped, and warnings", []int64{o.FilesRead, o.FilesSkipped, o.Warnings}, []int64{1, 8, 0})
}

func TestDamagedSyclFilesFail(t *testing.T) {
	for _, damage := range []struct{ pattern, old, replacement, message string }{
		{"*_1.prop", "HAAAAAAAAAgR", "JAAAAAAAAAgR", "bit length is 9"},
		{"*_1.prop", "HAAAAAAAAAgR", "HAAAAAAAAAgR=", "cut"},
		{"*_1.prop", "optLevel=1|2", "optLevel=3|2", "must be 1 for a number"},
		{"*_1.prop", "optLevel=1|2", "optLevel=1|4294967296", "32-bit"},
		{"*.h", "  { kernel_param_kind_t::kind_std_layout, 2400, 8 },\n", "", "getNumParams says 2"},
		{"*.yaml", "Argument:        '1'", "Argument:        '2'", "previous argument is missing"},
		{"after.ll", "!{i1 true, i1 false}", "!{i1 false, i1 false}", "its mask !21 leaves 2"},
		{"*n.table", "_1.prop", "_2.prop", "not beside it"},
		{"*.so", "\x01\x00\x02\x00\x00\x00\x00\x00", "\x09\x00\x02\x00\x00\x00\x00\x00", "descriptor is damaged"},
	} {
		c := syclFiles(t, "limits", "*0.prop", "*.sym", damage.pattern)
		c.replace(damage.pattern, damage.old, damage.replacement)
		if o := c.analyze().says(damage.message); o.FilesFailed != 1 || o.ExitCode == 0 {
			t.Errorf("%+v:\n%s", damage, o.report())
		}
	}
}

func TestNoCutSyclFileGivesAWrongNumber(t *testing.T) {
	whole := syclFiles(t, "limits", "*.so", "*.h").analyze()
	for _, pattern := range []string{"*.so", "*.h", "after.ll", "*.yaml", "*_1.prop"} {
		c := syclFiles(t, "limits", "*0.sym", pattern)
		data, name := c.read(pattern), filepath.Base(c.file(pattern))
		for end := len(data) - 2; end > 0; end -= 1 + len(data)/97 {
			c.write(name, data[:end])
			o := c.analyze()
			// A list of properties or remarks has no end to miss.
			if hasEnd := pattern != "*.yaml" && pattern != "*_1.prop"; hasEnd && o.FilesRead == 2 && end < len(data)*9/10 {
				t.Errorf("%s cut at %d is read as whole", name, end)
			}
			for _, k := range rows(o, schema.DeadArguments) {
				want := whole.builds(k.KernelKey)[0]
				equal(t, name+" live bytes", k.LiveBytes, table.If(k.LiveBytes.Valid, want.LiveBytes.V))
				equal(t, name+" dead arguments", k.DeadArgs, table.If(k.DeadArgs.Valid, want.DeadArgs.V))
			}
		}
	}
}

func TestABinaryWithoutSectionHeaders(t *testing.T) {
	c := syclFiles(t, "accessors", "*lld.elf")
	want := rows(c.analyze(), schema.DeadArguments)
	c.edit("*.elf", func(data []byte) []byte {
		clear(data[40:48]) // e_shoff
		clear(data[60:64]) // e_shnum and e_shstrndx
		return data
	})
	if f, err := elf.NewFile(bytes.NewReader(c.read("*.elf"))); err != nil || len(f.Sections) > 0 {
		t.Fatal(err)
	}
	got := rows(c.analyze(), schema.DeadArguments)
	for i := range got {
		got[i].Run = want[i].Run
	}
	equal(t, "rows", got, want)
}

func TestTheOlderNameOfTheMetadata(t *testing.T) {
	c := syclFiles(t, "limits", "after.ll")
	c.replace("after.ll", "sycl_kernel_omit_args", "spir_kernel_omit_args")
	equal(t, "dead arguments", c.analyze().builds("Nested")[0].DeadArgs, some(3))
}

func FuzzSyclText(f *testing.F) {
	suffixes := []string{"_1.prop", "_1.sym", "n.table", ".h", ".yaml", "after.ll"}
	for i, suffix := range suffixes {
		paths, _ := filepath.Glob(syclSamples + "/limits/*" + suffix)
		data, err := os.ReadFile(paths[0])
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		c := syclFiles(t, "limits", "*0.prop", "*.h")
		c.write("fuzzed"+suffixes[int(kind)%len(suffixes)], data)
		for _, k := range rows(c.analyze(), schema.DeadArguments) {
			if k.DeadBytes.Valid && (k.DeadBytes.V < 0 || k.DeadBytes.V+k.LiveBytes.V != k.TotalBytes.V) {
				t.Errorf("%+v", k)
			}
		}
	})
}
