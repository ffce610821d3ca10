package browsertest_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"kernlens/configs"
)

func TestSortAndFilter(t *testing.T) {
	needBrowser(t)
	f := newFolder(t)
	f.add("timed", "record/v23-pipeline/*")
	f.add("untimed", "record/v18-saxpy-match/*")
	b := open(t, page(t, analyze(t, configs.Settings{}, f.path)))
	atFirst := b.column("replays", "time")

	b.sortBy("replays", "time")
	equal(t, "longest first", b.column("replays", "time"), []string{"163 us", "5.18 us", "5.13 us", "5.11 us", "481 ns", "–"})
	b.sortBy("replays", "time")
	equal(t, "shortest first", b.column("replays", "time"), []string{"481 ns", "5.11 us", "5.13 us", "5.18 us", "163 us", "–"})
	b.sortBy("replays", "time")
	equal(t, "as at first", b.column("replays", "time"), atFirst)
	b.sortBy("replays", "kernel")
	equal(t, "by name", b.column("replays", "kernel")[:4], []string{"main:10", "main:17", "main:37", "sim::Field::shift:11"})

	b.do(chromedp.SendKeys(`#replays input`, "FLOAT scale"))
	equal(t, "filtered", b.column("replays", "kernel"), []string{"sim::scale<float>:4"})
	b.filter("replays", "_ZN3sim5Field")
	equal(t, "filtered by symbol", b.column("replays", "kernel"), []string{"sim::Field::shift:11"})
	b.filter("replays", "nothing has this")
	b.says("#replays .pager", "No rows, filtered from 6")
}

func TestNamesStayText(t *testing.T) {
	needBrowser(t)
	const markup = `<img src=x onerror=alert(1)><!--<script>&lt;{{.}}'`
	const name = `</script>` + markup
	f := newFolder(t)
	f.add(markup, "record/v23-histogram-bug/*.*put")
	f.add(markup, "record/v23-histogram-bug/*_*.json", "__omp_offloading_fe00_9c473d_main_l14", name)
	f.add("gemm", gemm, "GEMM", strings.ReplaceAll(name, " ", "/"))
	f.add("loop", "mca/regions/v22.txt", "hash step", name)
	f.add("solver", "events/loop_transfers/mixed.log", "Name=u", "Name="+name)
	first := analyze(t, configs.Settings{Run: name, Labels: []string{"note=" + name}}, f.path)
	second := analyze(t, configs.Settings{Run: name + " 2", Labels: []string{"note=" + markup}}, f.path)
	for kind, c := range map[string]struct {
		result string
		places []string
	}{
		"analyze": {first, []string{"title", "header", "#replays", "#bottlenecks", "#waste", "#kernels", "#text"}},
		"compare": {compare(t, []string{first}, []string{second}), []string{"title", "#changes", "#context", "#runs"}},
	} {
		t.Run(kind, func(t *testing.T) {
			b := open(t, page(t, c.result))
			b.openEveryRow()
			for _, place := range c.places {
				b.says(place, name)
			}
			equal(t, "elements made from names", b.texts("img, [onerror], body > script ~ *"), []string{})
		})
	}
}

// manyKernels records kernels whose names and data do not compress. One in ten diverges, and the last takes longest.
func manyKernels(t *testing.T, n int) string {
	f, random := newFolder(t), rand.NewChaCha8([32]byte{})
	noise := func(size int) []byte {
		content := make([]byte, size)
		_, _ = random.Read(content) // it cannot fail
		return content
	}
	const each = 100
	for app := range n / each {
		report := "=== Kernel Record Report ===\nDirectory: /captures\nTotal Instances: 100\nJSON Filename, Kernel Name, Time (ns), Occurrences:\n"
		for k := app * each; k < (app+1)*each; k++ {
			stem := fmt.Sprintf("%d_%d", random.Uint64(), random.Uint64())
			symbol := fmt.Sprintf("__omp_offloading_fe00_1_solve_%x_k%dk_l10", noise(12), k)
			path, output := fmt.Sprintf("app%d/%s", app, stem), noise(256)
			f.write(path+".json", fmt.Appendf(nil, `{"ArgOffsets":[0,0],"ArgPtrs":[65536,65664],"DeviceId":0,"Name":%q,"NumArgs":2,`+
				`"NumTeams":1,"NumThreads":1,"VAllocAddr":65536,"VAllocSize":65536}`, symbol))
			f.write(path+".record_input", noise(256))
			f.write(path+".record_output", output)
			if k%10 == 0 {
				copy(output[k%200:], noise(50))
			}
			f.write(path+".replay_output", output)
			report += fmt.Sprintf("%s.json, %s, %d, 1\n", stem, symbol, 1000+k)
		}
		f.write(fmt.Sprintf("app%d/report.txt", app), []byte(report+"=== End Kernel Record Report ===\n"))
	}
	return f.path
}

// The page stays quick because its elements do not grow with its rows. With -v, this logs what each step takes.
func TestTwentyThousandKernels(t *testing.T) {
	needBrowser(t)
	result := analyze(t, configs.Settings{}, manyKernels(t, 20_000))
	for section, result := range map[string]string{"replays": result, "changes": compare(t, []string{result}, []string{result})} {
		t.Run(section, func(t *testing.T) {
			source := page(t, result)
			b := open(t, source)
			t.Logf("%d bytes, loaded in %.0f ms", len(source), evaluate[float64](b, `performance.getEntriesByType('navigation')[0].duration`))
			timed := func(what, selector, action string) {
				t.Logf("%s: %.0f ms", what, evaluate[float64](b, `{ const start = performance.now(), e = document.querySelector(`+
					strconv.Quote("#"+section+" "+selector)+`); `+action+`; document.body.offsetHeight; performance.now() - start }`))
			}
			timed("sorting by name", "th.name button", "e.click()")
			timed("turning a page", ".pager button:last-child", "e.click()")
			timed("filtering", "input", "e.value = 'k19999k'; e.dispatchEvent(new Event('input'))")
			b.says("#"+section+" td.name", "k19999k")
			if elements := evaluate[int](b, `document.querySelectorAll('*').length`); elements > 5000 {
				t.Errorf("the page has %d elements", elements)
			}
			if section == "replays" {
				b.filter(section, "diverged")
				b.says("#replays .pager", "of 2,000, filtered from 20,000")
				b.filter(section, "")
				b.sortBy(section, "time")
				b.says("#replays tbody tr:first-child", "k19999k")
			}
		})
	}
}
