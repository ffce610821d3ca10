package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// needOtherTools are the commands whose examples are only parsed here. The checks in .ci run them with the real tools.
var needOtherTools = []string{"capture", "replay", "slurm"}

// onlyParse, as the first argument, has the test binary check a command line and not run it.
const onlyParse = "only-parse"

func parse(args []string) error {
	cmd, rest, err := (&app{}).rootCommand().Find(args)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	return err
}

var (
	shellBlock    = regexp.MustCompile("(?s)```sh\n(.*?)```")
	callsKernlens = regexp.MustCompile(`(?m)(^|do |\d )kernlens `)
)

// TestTheManualsCommandsRun runs each page's shell blocks, and each command's examples, among the files that they name.
func TestTheManualsCommandsRun(t *testing.T) {
	scripts := map[string]string{}
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
			if callsKernlens.MatchString(block[1]) {
				scripts[filepath.Base(page)] += block[1]
			}
		}
	}
	var addExamples func(cmd *cobra.Command)
	addExamples = func(cmd *cobra.Command) {
		if scripts[cmd.CommandPath()] = cmd.Example; cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			addExamples(child)
		}
	}
	addExamples((&app{}).rootCommand())
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runExample(t, script)
		})
	}
}

func runExample(t *testing.T, script string) {
	project, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	script = strings.NewReplacer(" /store/", " store/", " /tape/", " tape/", "set -e\n", "").Replace(script)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", fmt.Sprintf(". %q\n%s\nexit 0", filepath.Join(project, "cmd/kernlens/testdata/manual.sh"), script))
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), asCommand+"=1", "BINARY="+os.Args[0], "PROJECT="+project, "SCRIPT="+script, "PARSED="+strings.Join(needOtherTools, " "))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	err = cmd.Run()
	calls, _ := os.ReadFile(filepath.Join(cmd.Dir, "exit-codes"))
	codes := strings.Fields(string(calls))
	if err != nil || len(codes) == 0 || slices.ContainsFunc(codes, func(code string) bool { return code != "0" && code != "1" }) {
		t.Errorf("%v, exit codes %v from:\n%s\n%s", err, codes, script, &stderr)
	}
}
