package configs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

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
		"rtol: 0,001":                           "rtol",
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
