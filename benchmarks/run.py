#!/usr/bin/env python3
"""Time kernlens against its alternatives, and print the tables of docs/performance.md.

Needs Go, NumPy, Polars, GNU time, a quiet machine, and 12 GiB of both disk and free memory.
"""
import argparse
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(__file__).resolve().parent
NEEDED_COLUMNS = {
    "wide": ["ID", "Kernel Name", "smsp__inst_executed.sum", "gpu__time_duration.sum",
             "smsp__thread_inst_executed_per_inst_executed.ratio", "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"],
    "long": ["Dispatch_Id", "Agent_Id", "Grid_Size", "Kernel_Name", "Workgroup_Size", "Counter_Name", "Counter_Value",
             "Start_Timestamp", "End_Timestamp"],
}


def measure(command, runs, work):
    """Median seconds of the whole process, after one run that warms the cache and gives the peak MiB."""
    def once(prefix):
        start = time.perf_counter()
        done = subprocess.run([*prefix, *command], cwd=work, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if done.returncode > 1:  # 1 is a difference found
            sys.exit(f"{command} exited with {done.returncode}: {done.stderr.decode()}")
        return time.perf_counter() - start

    once(["time", "-f", "%M", "-o", "peak"])
    peak = int((work / "peak").read_text().split()[-1]) / 1024
    return statistics.median(once([]) for _ in range(runs)), peak


def main(work, runs, seed):
    def make(kind, folder=None, scale=1):
        subprocess.run([sys.executable, HERE / "workloads.py", kind, work / (folder or kind), f"--seed={seed}", f"--scale={scale}"], check=True)
        subprocess.run(["sync"], check=True)

    def ours(line):
        return measure([work / "kernlens", *line.split()], runs, work)

    def peer(line):
        return measure([sys.executable, HERE / "peers.py", *line.split()], runs, work)[0]

    def against(name, result, *alternatives):
        seconds, peak = result
        for other, other_seconds, target in alternatives:
            print(f"| {name} | {seconds * 1e3:.0f} ms | {peak:.0f} MiB | {other} | {other_seconds * 1e3:.0f} ms | "
                  f"**{other_seconds / seconds:.1f}x** | {target}x |", flush=True)

    subprocess.run(["env", "CGO_ENABLED=0", "go", "build", "-o", work / "kernlens", "./cmd/kernlens"], cwd=HERE.parent, check=True)
    print("| work | kernlens | peak memory | alternative | its time | ratio | target |\n|---|---|---|---|---|---|---|")
    make("snapshots")
    pair = "snapshots/ref.f32 snapshots/{}.f32".format
    cmp_seconds, _ = measure(["cmp", *pair("same").split()], runs, work)
    against("`diff --type f32`, 1 GiB, identical", ours("diff --type f32 " + pair("same")),
            ("`cmp`", cmp_seconds, 5), ("NumPy", peer("diff " + pair("same")), 2))
    against("the same, sparse errors", ours("diff --type f32 " + pair("sparse")), ("NumPy", peer("diff " + pair("sparse")), 2))
    against("the same, noise in every block", ours("diff --type f32 " + pair("dense")), ("NumPy", peer("diff " + pair("dense")), 6))
    others = {f"the noisy pair as `{kind}`": ours(f"diff --type {kind} " + pair("dense")) for kind in ("f64", "f16", "i64", "i32", "u8")}
    others["the noisy pair with `--rtol 0`, so that most elements fail"] = ours("diff --type f32 --rtol 0 " + pair("dense"))
    others["the noisy pair with `--jobs 64`"] = ours("diff --type f32 --jobs 64 " + pair("dense"))
    make("campaign")
    against("`analyze`, 3 GiB typed from DWARF", ours("analyze campaign"), ("that `cmp`, on 2 GiB", cmp_seconds, 2))
    others["`export --as buffer`, 8.4 million `f64`"] = ours("export campaign/step1 --as buffer --buffer out")
    make("records")
    against("`analyze -o`, 20,000 kernels", ours("analyze records -o result"), ("Python and Polars", peer("records records peer.parquet"), 2))
    others["`report`, 20,000 kernels"] = ours("report result")
    others["`report --format json`, 20,000 kernels"] = ours("report result --format json")
    (work / "again").mkdir()
    subprocess.run("cp -al records/. again", shell=True, cwd=work, check=True)
    others["`diff -o`, two trees of 20,000 kernels"] = ours("diff records again -o result")
    make("channels")
    against("`analyze -o`, 250 MB from GTPin", ours("analyze channels -o result"), ("Polars", peer("channels channels/simdprof_hlif.txt peer.parquet"), 3))
    others["`export --as simdprof`, 250 MB"] = ours("export result --as simdprof")
    make("channels", "larger", scale=10)
    others["`analyze -o`, 2.5 GB from GTPin"] = ours("analyze larger -o result")
    make("tables")
    for shape, needed in NEEDED_COLUMNS.items():
        against(f"`analyze -o`, a {shape} CSV of 200 MB", ours(f"analyze tables/{shape}.csv -o result"),
                ("Polars, only reading", measure([sys.executable, HERE / "peers.py", "columns", f"tables/{shape}.csv", *needed], runs, work)[0], 1))
    others["`analyze -o`, one small capture"] = ours(f"analyze {HERE.parent}/testdata/record/v23-stencil-fma -o result")
    others["`--version`"] = ours("--version")

    print("\n| work | kernlens | peak memory |\n|---|---|---|")
    for name, (seconds, peak) in others.items():
        print(f"| {name} | {seconds * 1e3:.0f} ms | {peak:.0f} MiB |")
    print(flush=True)
    subprocess.run(["go", "test", "./benchmarks", "-run", "^$", "-bench", ".", "-workloads", work], cwd=HERE.parent, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(pathlib.Path(folder), arguments.runs, arguments.seed)
