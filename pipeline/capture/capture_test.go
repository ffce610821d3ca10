package capture_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kernlens/pipeline/capture"
)

// recordsOne does as LLVM 23 does, down to reading only the first word of the folder's name.
const recordsOne = `set -- $LIBOMPTARGET_RECORD_DIR; : > "$1/1111111111_2222222222.record_input"
echo "PluginInterface device $LIBOMPTARGET_RECORD_DEVICE info: Launching kernel k with 1 blocks and 1 threads in SPMD mode" >&2
`

func record(t *testing.T, options capture.Options, script string) captured {
	t.Helper()
	options.Record = true
	return runCapture(t, options, "sh", "-c", script)
}

func TestStreamsAndStatusPassThrough(t *testing.T) {
	got := record(t, capture.Options{Stdin: strings.NewReader("in"), Device: new(3)}, recordsOne+`cat; printf "50%%\r" >&2; exit 7`)
	if got.stdout != "in" || got.stderr != "50%\r" || got.status != 7 || got.err != nil || got.warnings != "" {
		t.Errorf("%+v", got)
	}
	if log := read(t, got.dir, "info.log"); !strings.HasPrefix(log, "PluginInterface device 3 info: Launching") {
		t.Errorf("info.log holds %q", log)
	}
}

func TestTheUsersOwnInfoIsStillShown(t *testing.T) {
	t.Setenv("LIBOMPTARGET_INFO", "4")
	t.Setenv("OMP_DEFAULT_DEVICE", "2")
	got := record(t, capture.Options{}, recordsOne+`printf $LIBOMPTARGET_INFO`)
	if got.stdout != "63" || !strings.Contains(got.stderr, "device 2 info") || got.stderr != read(t, got.dir, "info.log") {
		t.Errorf("%+v", got)
	}
}

func TestSignalsPassThroughAndAFolderInUseIsRefused(t *testing.T) {
	signals, status := make(chan os.Signal, 1), make(chan int)
	output, stdout := io.Pipe()
	options := capture.Options{Dir: t.TempDir(), Record: true, Stdout: stdout, Signals: signals}
	go func() {
		n, _ := capture.Run(t.Context(), []string{"sh", "-c", recordsOne + `trap "exit 9" USR1; echo; while :; do sleep 0.01; done`}, options)
		status <- n
	}()
	_, err := bufio.NewReader(output).ReadString('\n')
	check(t, err)
	wantError(t, record(t, capture.Options{Dir: options.Dir}, recordsOne).err, "in use")
	if signals <- syscall.SIGUSR1; <-status != 9 {
		t.Error("the program did not get the signal")
	}
	wantError(t, record(t, capture.Options{Dir: options.Dir}, recordsOne).err, "holds an earlier capture")
}

func TestOldLLVMIsSentToTheFolderAndTheProgramStaysInItsOwn(t *testing.T) {
	need(t, "cc")
	t.Chdir(t.TempDir())
	got := record(t, capture.Options{}, `echo > __omp_offloading_1_2_main_l3.memory; echo > result`)
	if check(t, got.err); listing(got.dir) != "__omp_offloading_1_2_main_l3.memory info.log" || listing(".") != "result" {
		t.Errorf("the capture holds %q, and the current folder %q", listing(got.dir), listing("."))
	}
}

func TestRefusals(t *testing.T) {
	const launch = `echo "PluginInterface device 1 info: Launching kernel k with 1 blocks and 1 threads in SPMD mode" >&2`
	wantError(t, record(t, capture.Options{}, "true").err, "no offload runtime")
	wantError(t, record(t, capture.Options{}, launch).err, "kernels ran on device 1")
	wantError(t, record(t, capture.Options{Ranks: capture.Ranks{{}}}, "true").err, "needs a launcher")
	wantError(t, runCapture(t, capture.Options{Record: true}, "/usr/bin/mpirun", "app").err, "put the launcher first")
	wantError(t, runCapture(t, capture.Options{Device: new(1)}, "true").err, "needs --record")
	got := runCapture(t, capture.Options{Record: true}, "./absent")
	if wantError(t, got.err, "cannot run ./absent"); listing(filepath.Dir(got.dir)) != "" {
		t.Error("a program that never ran left a folder")
	}
}

func TestRanks(t *testing.T) {
	for _, c := range []struct{ environment, ranks, want string }{
		{"SLURM_PROCID=3", "", "rank-3"},
		{"SLURM_JOB_ID=9 SLURM_STEP_ID=0 SLURM_PROCID=0", "", "rank-0"},
		{"SLURM_JOB_ID=9 SLURM_PROCID=0", "", "info.log"},
		{"SLURM_JOB_ID=9 SLURM_STEP_ID=4294967290 SLURM_PROCID=0", "", "info.log"},
		{"SLURM_PROCID=1 OMPI_COMM_WORLD_RANK=12", "0, 10-12", "rank-12"},
		{"PMI_RANK=5", "0,4", "not captured"},
		{"PMI_RANK=0 PMI_SIZE=4", "4-9", "picks none"},
		{"PMIX_RANK=../x", "", "not a rank"},
	} {
		t.Run(c.environment, func(t *testing.T) {
			for variable := range strings.FieldsSeq(c.environment) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			ranks, _ := capture.ParseRanks(c.ranks)
			got := record(t, capture.Options{Ranks: ranks}, `[ "$LIBOMPTARGET_RECORD" ] || { echo not captured; exit; }; `+recordsOne)
			if outcome := fmt.Sprint(listing(got.dir), got.stdout, got.err); !strings.Contains(outcome, c.want) {
				t.Errorf("got %q, want %s", outcome, c.want)
			}
		})
	}
	for _, list := range []string{"", "1,", "-1", "3-2", "1-2-3", "a"} {
		if ranks, err := capture.ParseRanks(list); err == nil {
			t.Errorf("%q gives %v", list, ranks)
		}
	}
}

func TestRanksShareAFolderOnlyWithTheirOwnJob(t *testing.T) {
	options := capture.Options{Dir: t.TempDir()}
	for _, rank := range []string{"0", "3"} {
		t.Setenv("PMI_RANK", rank)
		check(t, record(t, options, recordsOne).err)
	}
	wantError(t, record(t, options, recordsOne).err, "rank-3 holds an earlier capture")
	t.Setenv("PMI_RANK", "1")
	t.Setenv("PMI_SIZE", "2")
	wantError(t, record(t, options, recordsOne).err, "(rank-3)")
}
