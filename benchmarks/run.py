#!/usr/bin/env python3
"""Time kernlens against its alternatives, and print the tables of docs/performance.md.

Needs Go, cc, NumPy, Polars, SciPy, DuckDB, restic, zstd, GNU time, a quiet machine, and 12 GiB of both disk and free memory.
"""
import argparse
import importlib
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(__file__).resolve().parent
SUITES = sorted(path.stem for path in (HERE / "suites").glob("*.py"))


class Bench:
    """What a suite works with. Commands run in the folder `work`, which is the suite's own."""
    project = HERE.parent

    def __init__(self, binary, work, runs, seed):
        self.binary, self.work, self.runs, self.seed = binary, work, runs, seed
        self.others, self.api_lines = {}, []

    def make(self, kind, folder=None, scale=1):
        subprocess.run([sys.executable, HERE / "workloads.py", kind, self.work / (folder or kind), f"--seed={self.seed}", f"--scale={scale}"], check=True)
        subprocess.run(["sync"], check=True)

    def measure(self, command, prepare=None, runs=None):
        """Median seconds of the whole process, after one run that warms the cache and gives the peak MiB."""
        def once(prefix):
            if prepare:
                subprocess.run(prepare, shell=True, cwd=self.work, check=True, stdout=subprocess.DEVNULL)
            start = time.perf_counter()
            done = subprocess.run([*prefix, *command], cwd=self.work, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            if done.returncode > 1:  # 1 is a difference found
                sys.exit(f"{command} exited with {done.returncode}: {done.stderr.decode()}")
            return time.perf_counter() - start

        once(["time", "-f", "%M", "-o", "peak"])
        peak = int((self.work / "peak").read_text().split()[-1]) / 1024
        return statistics.median(once([]) for _ in range(min(runs or self.runs, self.runs))), peak

    def ours(self, line, **options):
        return self.measure([self.binary, *line.split()], **options)

    def peer(self, line, *more):
        return self.measure([sys.executable, HERE / "peers.py", *line.split(), *more])[0]

    def against(self, name, result, *alternatives):
        seconds, peak = result
        for other, other_seconds, target in alternatives:
            print(f"| {name} | {seconds * 1e3:.0f} ms | {peak:.0f} MiB | {other} | {other_seconds * 1e3:.0f} ms | "
                  f"**{other_seconds / seconds:.{1 if other_seconds >= seconds else 2}f}x** | {target}x |", flush=True)

    def api(self, names):
        """Runs the Go benchmarks with these names on the suite's workloads."""
        output = subprocess.run(["go", "test", "./benchmarks", "-run", "^$", "-bench", f"^Benchmark({names})$", "-workloads", self.work],
                                cwd=self.project, check=True, stdout=subprocess.PIPE, text=True).stdout
        self.api_lines += [line for line in output.splitlines() if line.startswith("Benchmark")]


def main(folder, suites, runs, seed):
    binary, benches = folder / "kernlens", []
    subprocess.run(["env", "CGO_ENABLED=0", "go", "build", "-o", binary, "./cmd/kernlens"], cwd=HERE.parent, check=True)
    print("| work | kernlens | peak memory | alternative | its time | ratio | target |\n|---|---|---|---|---|---|---|")
    for suite in suites:
        with tempfile.TemporaryDirectory(dir=folder) as work:
            benches.append(Bench(binary, pathlib.Path(work), runs, seed))
            importlib.import_module(f"suites.{suite}").run(benches[-1])
    print("\n| work | kernlens | peak memory |\n|---|---|---|")
    for bench in benches:
        for name, (seconds, peak) in bench.others.items():
            print(f"| {name} | {seconds * 1e3:.0f} ms | {peak:.0f} MiB |")
    print("", *(line for bench in benches for line in bench.api_lines), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="run only this one; may be repeated")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(pathlib.Path(scratch), arguments.suite or SUITES, arguments.runs, arguments.seed)
