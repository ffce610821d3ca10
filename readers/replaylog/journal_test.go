package replaylog_test

import (
	"fmt"
	"strings"
	"testing"

	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/replaylog"
)

const journal = `[kernlens replay] queued: a.json
[kernlens replay] queued: b.json
[kernlens replay] queued: c.json
[kernlens replay] started: a.json
[kernlens replay] other image: my build/app
[kernlens replay] compiler: clang version 23.1.4
[kernlens replay] warning: unchecked
[kernlens replay] image sha256: 841b
| [llvm-omp-kernel-replay] Replay time (1): 80 ns
| Segmentation fault, says the kernel of c.json
| [kernlens replay] failed: says the kernel
| [llvm-omp-kernel-replay] Replay time (2): 17 ns
[kernlens replay] exit status: 0
[kernlens replay] saved: a.replay_output
[kernlens replay] started: b.json
| [llvm-omp-kernel-replay] Replay done, verification skipped
| [kernlens replay] saved: b.replay_output
[kernlens replay] failed: it timed out
`

func readJournal(text string) ([]schema.ReplayRun, error) {
	log, err := replaylog.Read("log", textfile.NewLines(strings.NewReader(text)), func(string) bool { return true })
	return log.Runs.Rows(), err
}

func TestJournal(t *testing.T) {
	const want = `c.json crashed [] "kernlens replay did not get as far as this kernel" "" {  }
a.json saved [80 17] "" "unchecked" {my build/app 841b clang version 23.1.4}
b.json crashed [] "it timed out" "" {  }
`
	for _, text := range []string{journal, strings.ReplaceAll(journal, "\n", "\r\n"), strings.TrimSpace(journal)} {
		runs, err := readJournal(text)
		var got strings.Builder
		for _, r := range runs {
			fmt.Fprintf(&got, "%s %s %v %q %q %v\n", r.Descriptor, r.Outcome, r.TimesNS, r.Evidence, r.Warning, r.ReplayedCode)
		}
		if got.String() != want || err != nil {
			t.Errorf("got (%v)\n%s", err, &got)
		}
	}
}

func TestACutJournalFinishesOnlyWhatWasSaved(t *testing.T) {
	for length := range len(journal) {
		runs, _ := readJournal(journal[:length])
		for _, run := range runs {
			if run.Outcome != schema.Crashed && (run.Descriptor != "a.json" || !strings.Contains(journal[:length], "] saved")) {
				t.Fatalf("cut to %d bytes, it gives %+v", length, run)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(journal)
	f.Add("llvm-omp-kernel-replay --num-teams=4 a.json\n[llvm-omp-kernel-replay] Replay time (1): 5 ns\nexit status 1\n" + journal)
	f.Fuzz(func(t *testing.T, text string) {
		runs, _ := readJournal(text)
		for _, run := range runs {
			if (run.Outcome == schema.Crashed) != (run.Evidence != "") {
				t.Errorf("a crash and its evidence go together: %+v", run)
			}
		}
	})
}
