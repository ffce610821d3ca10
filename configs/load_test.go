package configs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"kernlens/configs"
)

func file(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryFormatGivesTheSameSettings(t *testing.T) {
	want := configs.Settings{Run: "7", RTol: new(1e-5), Rules: []configs.Rule{{Kernel: "Main:*", Buffer: "X", ATol: new(0.0), Elements: new(int64(8))}}}
	for name, text := range map[string]string{
		"a.yaml": "run: 7\nrtol: 1e-5\nrules:\n- {kernel: 'Main:*', buffer: X, atol: 0, elements: 8}",
		"a.YML":  "\ufeffRun: '7'\r\nRTOL: '1e-5'\r\nrules:\r\n- {Kernel: 'Main:*', Buffer: X, ATOL: 0.0, elements: 8}\r\n",
		"a.toml": "run = '7'\nrtol = 1e-5\n[[rules]]\nkernel = 'Main:*'\nbuffer = 'X'\natol = 0\nelements = 8",
		"a.json": `{"run": "7", "rtol": 0.00001, "rules": [{"kernel": "Main:*", "buffer": "X", "atol": 0, "elements": 8}]}`,
	} {
		got, err := configs.Load(file(t, name, text))
		if difference := cmp.Diff(want, got); err != nil || difference != "" {
			t.Errorf("%s: %v\n%s", name, err, difference)
		}
	}
	if example, err := configs.Load("example.yaml"); err != nil || len(example.Rules) != 5 {
		t.Errorf("example.yaml gives %+v, %v", example, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"rtoll: 1":                              `"rtoll"`,
		"rtoll:":                                `"rtoll"`,
		"tolerance: {f32: 1}":                   `"tolerance"`,
		"rules: [{kernel: k, tol: 1}]":          `"rules[0].tol"`,
		"rules: [{type: float}]":                `rules[0].type: "float"`,
		"rules: [{type: i32, atol: 1}]":         "compares exactly",
		"rules: [{kernel: k}]":                  "sets none",
		"rules: [{known_failure: true}]":        "needs a kernel",
		"rules: [{buffer: b, elements: 2.5}]":   "rules[0].elements",
		"rules: [{buffer: b, byte_offset: 16}]": "needs elements",
		"rtol: 0,001":                           `'rtol' is "0,001", and must be a number`,
		"min_effect: 5%":                        `'min_effect' is "5%"`,
		"min_effect: 5":                         "write 5% as 0.05",
		"thresholds: {total_cycles: -1}":        "thresholds.total_cycles: -1",
		"jobs: all":                             "must be a whole number",
		"require_replay: yes":                   "must be true or false",
		"date: 01/02/2026":                      `date: "01/02/2026"`,
		"date: 2026-02-30":                      `date: "2026-02-30"`,
		"rtol: true":                            "rtol",
		"atol: -1":                              "atol: -1",
		"atol: .inf":                            "atol: +Inf",
		"min_efficiency: 80":                    "write 80% as 0.8",
		"jobs: -2":                              "jobs: -2",
		"stale_after: 60":                       `stale_after: "60"`,
		"labels: [nightly]":                     "KEY=VALUE",
		"labels: {CC: clang}":                   "as a list",
		"rules:\n\t- x":                         "line 2",
	} {
		if _, err := configs.Load(file(t, "a.yaml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestFlagsOutrankTheEnvironmentWhichOutranksTheFile(t *testing.T) {
	t.Setenv("KERNLENS_CONFIG", file(t, "a.yaml", "run: file\njobs: 1\natol: 1\nlabels: [a=1]"))
	t.Setenv("KERNLENS_JOBS", "2")
	t.Setenv("KERNLENS_ATOL", "2")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	configs.AddFlags(flags)
	if err := flags.Parse([]string{"--atol", "0", "--label", "b=x,y"}); err != nil {
		t.Fatal(err)
	}
	got, err := configs.FromFlags(flags)
	want := configs.Settings{Run: "file", Jobs: 2, ATol: new(0.0), Labels: []string{"a=1", "b=x,y"}}
	if difference := cmp.Diff(want, got); err != nil || difference != "" {
		t.Errorf("%v\n%s", err, difference)
	}
}

func TestSyntaxErrorsNameTheirLine(t *testing.T) {
	for name, text := range map[string]string{"a.toml": "run = 'a'\r\n\r\nrtol = 0,1\r\n", "a.json": "{\n\"run\": \"a\",\n}\n"} {
		if _, err := configs.Load(file(t, name, text)); err == nil || !strings.Contains(err.Error(), "line 3: ") {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	want := configs.Settings{Run: "Zürich", RequireReplay: true, Thresholds: map[string]float64{"total_cycles": 0.02}}
	for name, text := range map[string]string{
		"a.yaml": "run: Zürich\r\nrequire_replay: true\r\nthresholds:\r\n  total_cycles: 0.02",
		"a.toml": "run = 'Zürich'\r\nrequire_replay = true\r\n[thresholds]\r\ntotal_cycles = 0.02",
		"a.json": "{\r\n\"run\": \"Zürich\",\r\n\"require_replay\": true,\r\n\"thresholds\": {\"total_cycles\": 0.02}\r\n}",
	} {
		for _, form := range []encoding.Encoding{
			unicode.UTF8BOM, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		} {
			saved, err := form.NewEncoder().String(text)
			if err != nil {
				t.Fatal(err)
			}
			got, err := configs.Load(file(t, name, saved))
			if difference := cmp.Diff(want, got); err != nil || difference != "" {
				t.Errorf("%s in %v: %v\n%s", name, form, err, difference)
			}
		}
	}
}

func TestDatesQuotedOrNot(t *testing.T) {
	for written, want := range map[string]string{
		"2026-03-14":                "2026-03-14T00:00:00Z",
		"2026-03-14T02:30:00Z":      "2026-03-14T02:30:00Z",
		"2026-03-14T02:30:00.25":    "2026-03-14T02:30:00.25Z",
		"2026-03-14 02:30:00":       "2026-03-14T02:30:00Z",
		"2026-03-14T00:00:00+01:00": "2026-03-13T23:00:00Z",
		"2026-03-14 02:30:00-08:00": "2026-03-14T10:30:00Z",
	} {
		for _, form := range [][2]string{
			{"a.yaml", "date: @"}, {"a.yaml", "date: '@'"}, {"a.toml", "date = @"}, {"a.toml", "date = '@'"}, {"a.json", `{"date": "@"}`},
		} {
			text := strings.Replace(form[1], "@", written, 1)
			settings, err := configs.Load(file(t, form[0], text))
			if got, _ := settings.Time(); err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("%s gives %v, %v; want %s", text, got, err, want)
			}
		}
	}
	// git log --format=%ci
	if got, err := (configs.Settings{Date: "2026-03-14 02:30:00 +0100"}).Time(); err != nil || got.Hour() != 1 {
		t.Error(got, err)
	}
	if got, err := configs.Load(file(t, "a.yaml", "run: 2026-03-14")); err != nil || got.Run != "2026-03-14" {
		t.Errorf("a run named by its day is %q, %v", got.Run, err)
	}
}

func TestTheEnvironmentCanRequireReplays(t *testing.T) {
	t.Setenv("KERNLENS_REQUIRE_REPLAY", "1")
	if got, err := configs.Load(file(t, "a.yaml", "require_replay: false")); err != nil || !got.RequireReplay {
		t.Error(got, err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("date: 2026-03-14\nrules: [{kernel: k, atol: 1}]")
	f.Add("date = 2026-03-14\n[thresholds]\nverdict = 1")
	f.Add(`{"labels": ["a=b"], "jobs": 2}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.yaml", "a.toml", "a.json"} {
			if settings, err := configs.Load(file(t, name, text)); err == nil && settings.Validate() != nil {
				t.Errorf("%s gives the bad settings %+v", name, settings)
			}
		}
	})
}
