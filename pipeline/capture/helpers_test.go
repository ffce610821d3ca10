package capture_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kernlens/pipeline/capture"
)

var testdata, _ = filepath.Abs("../../testdata")

// TestMain has the tests share one build of the library, and keeps out the launcher that may be running them.
func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "cache")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if family, _, _ := strings.Cut(name, "_"); slices.Contains([]string{"SLURM", "OMPI", "PMI", "PMIX", "OMP", "LIBOMPTARGET"}, family) {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("XDG_CACHE_HOME", cache)
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v, want one that says %q", err, words)
	}
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("SKIPPED: this test needs %s", program)
	}
}

func mustRun(t *testing.T, command ...string) {
	t.Helper()
	if said, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, said)
	}
}

func read(t *testing.T, elements ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elements...))
	check(t, err)
	return string(data)
}

// listing joins the names in a folder.
func listing(folder string) string {
	entries, _ := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

// captured is all that a capture gave.
type captured struct {
	dir, stdout, stderr, warnings string
	status                        int
	err                           error
}

func runCapture(t *testing.T, options capture.Options, command ...string) captured {
	t.Helper()
	if options.Dir == "" {
		options.Dir = filepath.Join(t.TempDir(), "my capture")
	}
	c := captured{dir: options.Dir}
	var stdout, stderr strings.Builder
	options.Stdout, options.Stderr, options.OnWarning = &stdout, &stderr, func(message string) { c.warnings += message }
	c.status, c.err = capture.Run(t.Context(), command, options)
	c.stdout, c.stderr = stdout.String(), stderr.String()
	return c
}
