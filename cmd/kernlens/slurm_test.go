package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// These stand in for Slurm, and run each job at once. .ci/checks/slurm.sh uses the real one.
var fakeSlurm = map[string]string{
	"sbatch": `echo "$*" >>"$FAKE/calls"
cat >"$FAKE/script"
case "$*" in *kernlens-merge*) [ -z "$REFUSE_MERGE" ] || { echo "job limit reached" >&2; exit 1; } ;; esac
for argument; do
	case $argument in
	--array=*) array=${argument#*=} ;;
	--output=*) log=${argument#*=} ;;
	esac
done
for range in $(echo "${array%\%*}" | tr , ' '); do
	for i in $(seq "${range%-*}" "${range#*-}"); do
		case " $CRASH " in *" $i "*) ;; *) SLURM_ARRAY_TASK_ID=$i sh "$FAKE/script" >"$log" 2>&1 || exit ;; esac
	done
done
[ -n "$array$CRASH_MERGE" ] || sh "$FAKE/script" >"$log" 2>&1
wc -l <"$FAKE/calls" | tr -d ' '`,
	"squeue":  `[ -n "$QUEUED" ] && echo $QUEUED || { echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1; }`,
	"scancel": `echo "scancel $*" >>"$FAKE/calls"`,
}

const slurmCaptures = "night's \"$(captures)\"\nJOB\n"

type fakeCluster struct {
	t      *testing.T
	folder string
}

func newFakeCluster(t *testing.T) fakeCluster {
	c := fakeCluster{t, t.TempDir()}
	for name, script := range fakeSlurm {
		if err := os.WriteFile(filepath.Join(c.folder, name), []byte("#!/bin/sh\n"+script+"\n"), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", c.folder+":"+os.Getenv("PATH"))
	t.Setenv("FAKE", c.folder)
	t.Setenv(asCommand, "1")
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	t.Chdir(t.TempDir())
	c.kernlens(0, "", "demo", "--captures", slurmCaptures)
	return c
}

func (c fakeCluster) kernlens(exitCode int, says string, args ...string) string {
	c.t.Helper()
	var stdout, stderr strings.Builder
	if got := run(c.t.Context(), args, &stdout, &stderr); got != exitCode || !strings.Contains(stderr.String(), says) {
		c.t.Fatalf("kernlens %q: exit code %d, want %d with %q\nstdout: %s\nstderr: %s", args, got, exitCode, says, &stdout, &stderr)
	}
	return stdout.String()
}

func (c fakeCluster) slurm(exitCode int, says, flags string) string {
	c.t.Helper()
	return c.kernlens(exitCode, says, append([]string{"slurm", slurmCaptures, "--shards", "4", "-o", "the result"}, strings.Fields(flags)...)...)
}

func (c fakeCluster) wasCalled(parts ...string) {
	c.t.Helper()
	calls, _ := os.ReadFile(filepath.Join(c.folder, "calls"))
	for _, part := range parts {
		if !strings.Contains(string(calls), part) {
			c.t.Errorf("%q is not in the calls:\n%s", part, calls)
		}
	}
}

func TestSlurmRedoesOnlyWhatIsMissing(t *testing.T) {
	c := newFakeCluster(t)
	t.Setenv("CRASH", "0 2 3")
	c.slurm(2, "shards 0/4, 2/4, 3/4 are missing", "--wait --rtol 0 --jobs 2 --at-once 3 --account gpu -- --mem 1G")
	c.wasCalled("--cpus-per-task=2 --account=gpu --mem 1G --array=0-3%3\n", "--account=gpu --mem 1G --dependency=afterany:1\n")
	t.Setenv("CRASH", "")
	if got, want := c.slurm(1, "submitted 3 of 4", "--wait --rtol 0"), c.kernlens(1, "", "analyze", slurmCaptures, "--rtol", "0"); got != want {
		t.Errorf("it printed:\n%s\nand a single run:\n%s", got, want)
	}
	c.wasCalled("--array=0,2-3\n")
	c.slurm(1, "every shard is done", "--wait --rtol 0")
	if err := os.Truncate("the result.shards/shard-1/inputs.parquet", 10); err != nil {
		t.Fatal(err)
	}
	c.slurm(1, "submitted 1 of 4", "--wait --rtol 0")
	c.slurm(1, "submitted 4 of 4", "--wait --rtol 0 -- --dependency=afterok:99")
}

func TestSlurmNeverGivesAnEarlierVerdict(t *testing.T) {
	c := newFakeCluster(t)
	c.slurm(1, "", "--wait --shards 6")
	c.slurm(1, "submitted 4 of 4", "--wait")
	t.Setenv("CRASH_MERGE", "1")
	c.slurm(2, "wrote no result", "--wait")
	t.Setenv("CRASH_MERGE", "")
	t.Setenv("CRASH", "0 1 2 3")
	c.slurm(2, "no shard to merge", "--wait --rtol 0")
}

func TestSlurmLooksAtTheQueue(t *testing.T) {
	c := newFakeCluster(t)
	t.Setenv("CRASH", "0 1 2 3")
	t.Setenv("CRASH_MERGE", "1")
	c.slurm(0, "submitted 4 of 4", "")
	t.Setenv("QUEUED", "1 2")
	if id := c.slurm(0, "queued already", ""); id != "2\n" {
		t.Errorf("the merge is job %q", id)
	}
	c.slurm(2, "scancel 1 2", "--rtol 0")
	t.Setenv("QUEUED", "1")
	c.slurm(2, "no merge to follow", "")
	t.Setenv("QUEUED", "")
	t.Setenv("REFUSE_MERGE", "1")
	c.slurm(2, "job limit reached", "")
	c.wasCalled("scancel 3\n")
}

func TestSlurmPrintsAScriptThatRuns(t *testing.T) {
	c := newFakeCluster(t)
	script := c.slurm(0, "", "--print --label who=O'Neil")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("printing left %v", entries)
	}
	if output, err := exec.CommandContext(t.Context(), "sh", "-c", script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	c.wasCalled("--dependency=afterany:1\n")
	if ids, _ := os.ReadFile("the result.shards/kernlens-slurm.json"); !strings.HasPrefix(string(ids), `{"array":"1","merge":"2",`) {
		t.Errorf("the jobs are recorded as %s", ids)
	}
	if got, want := c.kernlens(0, "", "report", "the result"), c.kernlens(1, "", "analyze", slurmCaptures, "--label", "who=O'Neil"); got != want {
		t.Errorf("the result is:\n%s\nand a single run's:\n%s", got, want)
	}
}

func TestShardingRefusesMistakes(t *testing.T) {
	c := newFakeCluster(t)
	for flags, says := range map[string]string{
		"--shards 0": "must be from 1", "-- --array=1-2": "--array cannot be passed", "-- -W": "-W cannot be passed",
		"-- --mem=1G captures": "not an option", "--print --wait": "none of the others", "-o .": "not a result folder",
	} {
		c.slurm(2, says, flags)
	}
	for shard, says := range map[string]string{"4/4": "from 0/4 to 3/4", "/4": "not I/N", "": "not I/N", "0/4": "needs --run"} {
		c.kernlens(2, says, "analyze", slurmCaptures, "--shard", shard)
	}
	if err := errors.Join(os.Mkdir("the result.shards", 0o777), os.WriteFile("the result.shards/shard-0", nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	c.slurm(2, "holds other files", "")
	c.kernlens(2, "no data", "slurm", t.TempDir(), "--shards", "2", "-o", "other", "--print")
}
