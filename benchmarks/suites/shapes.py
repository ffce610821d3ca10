"""Inputs unlike the ones that were tuned to, and ten times the usual ones."""
import random
import subprocess

import numpy as np

import workloads


def many_buffers(folder, buffers, seed):
    """One kernel with so many buffers of 256 bytes, each wrong in the replay. A log maps half of them, and arguments point to the rest."""
    folder.mkdir()
    name, size, stem = "__omp_offloading_fe00_1_main_l9", 256, folder / "1_2"
    stem.with_suffix(".json").write_text(workloads.descriptor(name, [workloads.BASE + size * i for i in range(0, buffers, 2)] + [-1]))
    (folder / "info.log").write_text("".join(
        f"omptarget device 0 info: Creating new map entry with HstPtrBase={size * i:#x}, HstPtrBegin={size * i:#x}, TgtAllocBegin={workloads.BASE + size * i:#x}, "
        f"TgtPtrBegin={workloads.BASE + size * i:#x}, Size={size}, DynRefCount=1, HoldRefCount=0, Name=v{i}[0:n]\n" for i in range(1, buffers, 2))
        + f"PluginInterface device 0 info: Launching kernel {name} with [1,1,1] blocks and [1,1,1] threads in Generic mode\n")
    stem.with_suffix(".globals").write_bytes(bytes(4))
    values = np.random.default_rng(seed).standard_normal(buffers * size // 8)
    for suffix, data in (".record_input", values * 0), (".record_output", values), (".replay_output", values + 1):
        data.tofile(stem.with_suffix(suffix))


def other_files(folder, count, seed):
    folder.mkdir()
    rng = random.Random(seed)
    for i in range(count):
        (folder / f"{i}.txt").write_text(rng.randbytes(500).hex("\n", 40))


def run(bench):
    def shell(line):
        subprocess.run(line, shell=True, cwd=bench.work, check=True)

    for buffers in 5000, 50_000:
        many_buffers(bench.work / f"b{buffers}", buffers, bench.seed)
        bench.others[f"`analyze -o`, one kernel with {buffers:,} differing buffers"] = bench.ours(f"analyze b{buffers} -o result")

    bench.make("records")
    shell("mkdir flat && find records -type f ! -name report.txt -exec ln -t flat {} +")
    bench.others["`analyze -o`, 20,000 kernels and 100,000 files in one folder"] = bench.ours("analyze flat -o result")
    shell("mkdir tenfold && for i in 0 1 2 3 4 5 6 7 8 9; do cp -al records tenfold/$i; done && sync")
    bench.others["`analyze -o`, 200,000 kernels"] = bench.ours("analyze tenfold -o result", runs=3)
    other_files(bench.work / "others", 100_000, bench.seed)
    shell(f"cp -R {bench.project}/testdata/record/v23-saxpy-match/. others && sync")
    bench.others["`analyze -o`, one kernel among 100,000 other files"] = bench.ours("analyze others -o result")

    bench.make("campaign", scale=0.5)
    evict = "for f in campaign/*/*; do dd if=$f iflag=nocache count=0 status=none; done"
    bench.against("`analyze`, 1.5 GiB, from a cold cache", bench.ours("analyze campaign", prepare=evict, runs=3),
                  ("`cat`", bench.measure(["sh", "-c", "cat campaign/*/*"], prepare=evict, runs=3)[0], 0.8))
