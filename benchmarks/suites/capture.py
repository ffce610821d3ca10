"""What capturing events costs a program. Needs clang-22 with its offload runtime, whose CPU device runs the kernels."""
import pathlib
import shutil
import subprocess

CASES = {  # launches, microseconds a kernel, bytes in each of three buffers
    "1 ms kernels, 3 copies of 4 KiB each": (2000, 1000, 4 << 10),
    "1 ms kernels, 3 copies of 64 KiB each": (2000, 1000, 64 << 10),
    "10 ms kernels, 3 copies of 1 MiB each": (200, 10000, 1 << 20),
    "1 ms kernels, 3 copies of 1 MiB each": (1000, 1000, 1 << 20),
    "empty kernels, 3 copies of 1 MiB each": (5000, 0, 1 << 20),
    "empty kernels, 3 copies of 64 MiB each": (15, 0, 64 << 20),
    "empty kernels, 3 copies of 8 bytes each": (20000, 0, 8),
}
RUNS = 5  # the kernels wait by the clock, so runs hardly vary


def run(bench):
    if not shutil.which("clang-22"):
        print("| capture: skipped, as clang-22 is not installed |")
        return
    resources = subprocess.run(["clang-22", "-print-resource-dir"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    subprocess.run(["clang-22", "-O2", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-Wl,-rpath,{pathlib.Path(resources).parents[1]}",
                    bench.project / "testdata/programs/overhead.c", "-o", bench.work / "overhead"], check=True)
    for name, arguments in CASES.items():
        program = ["./overhead", *map(str, arguments)]
        alone, _ = bench.measure(program, runs=RUNS)
        for command in ["capture", "capture --names"] if arguments[2] <= 4 << 10 else ["capture"]:
            captured = bench.ours(f"{command} -o events -- " + " ".join(program), prepare="rm -rf events", runs=RUNS)
            bench.others[f"`{command}`, {name}: {alone * 1e3:.0f} ms alone, **{captured[0] / alone - 1:+.1%}**"] = captured
    bench.api("Capture")
