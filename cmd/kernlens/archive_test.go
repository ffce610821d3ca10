package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func archiveRun(t *testing.T, line string, wantCode int, want string) {
	t.Helper()
	var output strings.Builder
	if code := run(t.Context(), strings.Fields(line), &output, &output); code != wantCode || !strings.Contains(output.String(), want) {
		t.Fatalf("kernlens %s: exit code %d\n%s", line, code, &output)
	}
}

func archiveProcess(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	return cmd
}

// archiveSetUp enters a folder with captures c, which have 12 MiB of noise, and an archive A that has them without it as "first".
func archiveSetUp(t *testing.T) (self string, noise []byte) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	sample, _ := filepath.Abs("../../testdata/record/v23-histogram-bug")
	t.Chdir(t.TempDir())
	if err := os.CopyFS("c", os.DirFS(sample)); err != nil {
		t.Fatal(err)
	}
	archiveRun(t, "archive add A c --name first --label cc=clang --date 2026-03-14", 0, "FAIL: 1 diverged")
	noise = make([]byte, 12<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	if err := os.WriteFile("c/noise", noise, 0o666); err != nil {
		t.Fatal(err)
	}
	return self, noise
}

func archiveWantNoise(t *testing.T, name string, noise []byte) {
	t.Helper()
	archiveRun(t, "archive verify A", 0, "No damage")
	archiveRun(t, "archive restore A "+name+" -o r-"+name, 0, "Restored")
	if got, _ := os.ReadFile("r-" + name + "/noise"); !bytes.Equal(got, noise) {
		t.Error("the bytes differ")
	}
}

func archiveHas(pattern string) bool {
	found, _ := filepath.Glob(pattern)
	return len(found) > 0
}

func TestArchiveSaysWhyACampaignWithNoReplaysFailed(t *testing.T) {
	archiveRun(t, "archive add "+t.TempDir()+" ../../testdata/sycl/limits --name a", 0, "over the argument limit")
}

func TestArchiveCommands(t *testing.T) {
	archiveSetUp(t)
	archiveRun(t, "archive", 2, "add, list")
	archiveRun(t, "archive add A c", 2, "--name is required")
	archiveRun(t, "archive add A c --name first", 2, "in use")
	archiveRun(t, "archive add A c --name x --result r --rtol 0", 2, "--rtol")
	archiveRun(t, "archive list A", 0, "first  2026-03-14 00:00")
	archiveRun(t, "archive list A --format json", 0, `"labels":{"cc":"clang"}`)
	archiveRun(t, "archive list c", 2, "not an archive")
	archiveRun(t, "analyze c -o A/campaigns/first/result", 2, "is in an archive")
	archiveRun(t, "report A/campaigns/first/result", 0, "cc=clang")
	archiveRun(t, "archive restore A first", 2, "-o is required")
	archiveRun(t, "archive restore A second -o r", 2, `no campaign "second"`)
	archiveRun(t, "archive restore A first -o r --kernel main", 0, "kernlens-settings.json")
	archiveRun(t, "analyze r --config r/kernlens-settings.json", 1, "FAIL")
	archiveRun(t, "archive restore A first -o r1 --kernel main --kernel typo", 0, `"typo" matches nothing`)
	archiveRun(t, "archive copy A B first", 0, "Copied first")
	if err := os.RemoveAll("B/packs"); err != nil {
		t.Fatal(err)
	}
	archiveRun(t, "archive verify B", 1, "campaign first: info.log cannot be restored")
	archiveRun(t, "archive restore B first -o r2", 1, "Restored 0 files")
	archiveRun(t, "archive copy B C first", 1, "not copied")
}

// archiveKillAt kills a command once a path matches moment, or matches done because the moment was missed.
func archiveKillAt(t *testing.T, cmd *exec.Cmd, moment, done string) {
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); !archiveHas(moment) && !archiveHas(done) && time.Now().Before(deadline); {
		time.Sleep(100 * time.Microsecond)
	}
	_ = cmd.Process.Kill() // it may have finished
	t.Log(moment, cmd.Wait())
}

func TestArchiveRestoreClearsUpAfterAKilledOne(t *testing.T) {
	self, noise := archiveSetUp(t)
	archiveRun(t, "archive add A c --name a", 0, "Stored")
	archiveKillAt(t, archiveProcess(t, self, "archive", "restore", "A", "a", "-o", "r-a"), "r-a/.kernlens*/work/noise", "r-a/noise")
	if archiveHas("r-a/[^.]*") {
		t.Skip("the restore was too quick to kill")
	}
	if archiveWantNoise(t, "a", noise); archiveHas("r-a/.kernlens*") {
		t.Error("the killed restore's files are still there")
	}
}

func TestArchiveSurvivesKills(t *testing.T) {
	self, noise := archiveSetUp(t)
	for i, moment := range []string{
		"tmp/*/work", "tmp/*/[A-Z2-7]*", "tmp/*/work/.kernlens*", "tmp/*/work/result", "tmp/*/work/files-2.zst", "tmp/*/work/SHA256SUMS",
	} {
		name := fmt.Sprint("n", i)
		archiveKillAt(t, archiveProcess(t, self, "archive", "add", "A", "c", "--name", name), "A/"+moment, "A/campaigns/"+name)
		archiveRun(t, "archive verify A", 0, "No damage")
		if !archiveHas("A/campaigns/" + name) {
			archiveRun(t, "archive add A c --name "+name, 0, "Stored")
		}
		archiveWantNoise(t, name, noise)
		if i > 0 && archiveHas("A/tmp/*/[A-Z2-7]*") {
			t.Errorf("after a kill at %s, the retry left the abandoned packs", moment)
		}
		_ = os.RemoveAll("A/tmp")
		_, _ = rand.NewChaCha8([32]byte{1, byte(i)}).Read(noise[:1<<20])
		if err := os.WriteFile("c/noise", noise, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestArchiveTakesSeveralAddsAtOnce(t *testing.T) {
	self, noise := archiveSetUp(t)
	if err := os.RemoveAll("A"); err != nil {
		t.Fatal(err)
	}
	var adds []*exec.Cmd
	for _, name := range []string{"a", "b", "a", "b"} {
		adds = append(adds, archiveProcess(t, self, "archive", "add", "A", "c", "--name", name))
		adds[len(adds)-1].Stderr = new(bytes.Buffer)
		if err := adds[len(adds)-1].Start(); err != nil {
			t.Fatal(err)
		}
	}
	refused := 0
	for _, cmd := range adds {
		if cmd.Wait() != nil {
			if refused++; !strings.Contains(fmt.Sprint(cmd.Stderr), "in use") {
				t.Error(cmd.Stderr)
			}
		}
	}
	if refused != 2 {
		t.Errorf("%d adds were refused", refused)
	}
	archiveWantNoise(t, "a", noise)
	archiveWantNoise(t, "b", noise)
}

// The disk grows until the add fits, so it fills in the packs, in the result and in the last small files.
func TestArchiveSurvivesAFullDisk(t *testing.T) {
	self, _ := archiveSetUp(t)
	if err := exec.Command("unshare", "-Urm", "mount", "-t", "tmpfs", "none", "c").Run(); err != nil {
		t.Skip("no small file system can be mounted here:", err)
	}
	const script = `set -eu
		truncate -s 1M c/noise; mkdir disk; mount -t tmpfs none disk; cp -r A disk/A
		used() { df -k --output=used disk | tail -1 | tr -d ' '; }
		before=$(used); "$0" archive add disk/A c --name second; needed=$(used); rm -r disk/A; cp -r A disk/A
		for short in $((needed - before - 4)) 800 100 24 12 8; do
			mount -o remount,size=$((needed - short))k disk
			"$0" archive add disk/A c --name second 2>err && exit 1
			grep 'no space left' err; [ $(used) = $before ]; "$0" archive verify disk/A
		done
		mount -o remount,size=$((needed + 64))k disk
		"$0" archive add disk/A c --name second
		"$0" archive restore disk/A second -o disk/r 2>err && exit 1
		grep 'no space left' err; [ ! -e disk/r ]
		"$0" archive restore disk/A second -o r; diff -r c r`
	if output, err := archiveProcess(t, "unshare", "-Urm", "sh", "-xc", script, self).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
