// Package browsertest_test opens the HTML report in headless Chromium:
//
//	go test ./pipeline/browsertest -browser [-screenshots DIR]
package browsertest_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"
)

var (
	useBrowser  = flag.Bool("browser", false, "run the tests that need chromium on PATH")
	screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

// browser is one Chromium, in which each page gets a tab.
var browser context.Context

func TestMain(m *testing.M) {
	flag.Parse()
	if *useBrowser {
		stop, err := startBrowser()
		if err != nil {
			log.Fatal(err)
		}
		defer stop()
	}
	m.Run()
}

func startBrowser() (stop func(), err error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	browser, _ = chromedp.NewContext(allocator) // it ends with the allocator
	return stop, chromedp.Do(browser)
}

func needBrowser(t *testing.T) {
	if !*useBrowser {
		t.Skip("it needs Chromium; pass -browser")
	}
}

type tab struct {
	t   *testing.T
	ctx context.Context
}

// open loads a page from a file. The test fails if the page throws, breaks its own policy or asks for anything else.
func open(t *testing.T, page string) tab {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.html")
	check(t, os.WriteFile(file, []byte(page), 0o666))

	ctx, cancel := chromedp.NewContext(browser)
	t.Cleanup(cancel)
	ctx, cancel = context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(cancel)

	var mutex sync.Mutex
	var faults []string
	check(t, chromedp.Listen(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
		case *cdplog.EventEntryAdded:
			faults = append(faults, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if e.Request.URL != "file://"+file {
				faults = append(faults, "a request for "+e.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		mutex.Lock()
		defer mutex.Unlock()
		equal(t, "faults", faults, nil)
	})
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1360, 900), chromedp.Navigate("file://"+file))
	_, err := chromedp.Run(ctx, chromedp.Poll[bool](`!document.querySelector('[aria-busy], #no-script')`))
	check(t, err)
	if *screenshots != "" {
		picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(*screenshots, strings.ReplaceAll(t.Name(), "/", "-")+".png"), picture, 0o666))
	}
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	check(b.t, err)
	return value
}

// texts returns the text of each element that matches.
func (b tab) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(`+strconv.Quote(selector)+`)].map(e => e.textContent)`)
}

func (b tab) says(selector string, parts ...string) {
	b.t.Helper()
	text := strings.Join(b.texts(selector), "\n")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%q is not in %s:\n%.2000s", part, selector, text)
		}
	}
}

func (b tab) sortBy(section, title string) {
	b.t.Helper()
	b.do(chromedp.Click(`//section[@id="` + section + `"]//th/button[text()="` + title + `"]`))
}

// filter types into a section's box, in place of what is there.
func (b tab) filter(section, words string) {
	b.t.Helper()
	evaluate[bool](b, `{ const box = document.querySelector('#`+section+` input'); box.value = `+strconv.Quote(words)+`; box.dispatchEvent(new Event('input')) }`)
}

// column returns the cells under a title, on the page that is shown.
func (b tab) column(section, title string) []string {
	b.t.Helper()
	at := slices.Index(b.texts("#"+section+" th"), title)
	return b.texts(fmt.Sprintf("#%s tbody tr:not(.detail) > td:nth-child(%d)", section, at+1))
}

// openEveryRow draws every picture on the longest first page of each table, and checks that each has only real coordinates.
func (b tab) openEveryRow() {
	b.t.Helper()
	evaluate[int](b, `[...document.querySelectorAll('select')].map(s => { s.value = '200'; s.dispatchEvent(new Event('change')) }).length`)
	evaluate[int](b, `[...document.querySelectorAll('tr[aria-expanded="false"]')].map(row => row.click()).length`)
	equal(b.t, "rows left closed", b.texts(`tr[aria-expanded="false"]`), []string{})
	equal(b.t, "broken shapes", evaluate[[]string](b, `[...document.querySelectorAll('svg *')]
		.filter(e => [...e.attributes].some(a => /NaN|Infinity|undefined/.test(a.value)) || /undefined/.test(e.textContent))
		.map(e => e.outerHTML)`), []string{})
	equal(b.t, "the page scrolls sideways", evaluate[bool](b, `document.documentElement.scrollWidth > innerWidth`), false)
}
