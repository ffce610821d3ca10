#!/usr/bin/env bash
# Captures with Debian's LLVM 22, under a real MPI launcher too, and records and replays with LLVM 23.
set -euo pipefail
as_root=()
((EUID == 0)) || as_root=(sudo)
skipped() { printf '\n!!!!!!!! SKIPPED: %s !!!!!!!!\n\n' "$*" >&2; }
if [[ $(uname -m) != x86_64 ]]; then
	skipped "live capture and replay, which are tested on x86-64"
	exit 0
fi

packages=(clang-22 libomp-22-dev liboffload-22-dev gcc libc6-dev binutils mpich)
if ! dpkg -s "${packages[@]}" &>/dev/null; then
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi

echo "live captures give the samples' answers"
go test -count 1 -v -run '^TestLive' ./pipeline | tee "$SCRATCH/live.log"
grep -q '^--- PASS: TestLiveEvents' "$SCRATCH/live.log"
grep -q '^--- PASS: TestLiveRecording' "$SCRATCH/live.log" || skipped "recording with LLVM 22, which will not record on the CPU device"

echo "ranks reach the tables, whether the launcher or kernlens comes first"
cpu_device=(-O1 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
clang-22 "${cpu_device[@]}" -Wl,-rpath,/usr/lib/llvm-22/lib testdata/programs/events/loop_transfers.c -o "$SCRATCH/app"
(
	cd "$SCRATCH"
	export XDG_CACHE_HOME=$SCRATCH/cache
	mpiexec.mpich -n 4 "$KERNLENS_BINARY" capture --ranks 0,2-3 -o job/chosen -- ./app
	"$KERNLENS_BINARY" capture -o job/all -- mpiexec.mpich -n 2 ./app
	"$KERNLENS_BINARY" analyze job -o result >/dev/null
	"$PYTHON" - <<'PYTHON'
import duckdb
rows = duckdb.sql("SELECT source, rank, launches FROM 'result/data_movement.parquet' ORDER BY source").fetchall()
ranks = [("all", 0), ("all", 1), ("chosen", 0), ("chosen", 2), ("chosen", 3)]
assert rows == [(f"{job}/rank-{rank}/events.log", rank, 6) for job, rank in ranks], rows
PYTHON
)

echo "LLVM 23 records, and replays with another build's code"
root=$SCRATCH/llvm23
llvm23=("${as_root[@]}" bash "$PWD/.ci/llvm23-root.sh")
trap '"${as_root[@]}" rm -rf "$root"' EXIT
# This does without kernlens, so that no fault of ours can pass for a reason to skip.
records_and_replays() {
	"${as_root[@]}" cp testdata/programs/{stencil.c,show.h} "$root/job" &&
		"${llvm23[@]}" run "$root" LD_PRELOAD=/usr/lib/cpu_arena.so CPU_ARENA=va:4 sh -ec \
			"clang ${cpu_device[*]} stencil.c -o app; LIBOMPTARGET_RECORD=1 ./app; llvm-omp-kernel-replay --verify ./*.json"
}
if ! grep -qw fma /proc/cpuinfo; then
	skipped "record and replay with LLVM 23: this processor has no FMA"
elif ! "${llvm23[@]}" unpack "$root"; then
	skipped "record and replay with LLVM 23: it could not be fetched"
elif ! records_and_replays; then
	skipped "record and replay with LLVM 23: this build will not record on the CPU device"
else
	CGO_ENABLED=0 go test -c -o "$SCRATCH/kernlens.test" ./cmd/kernlens
	cd cmd/kernlens
	"${as_root[@]}" "$SCRATCH/kernlens.test" -test.v -test.run '^TestLLVM23' -llvm23 "$root"
fi
