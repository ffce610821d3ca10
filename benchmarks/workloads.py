#!/usr/bin/env python3
"""Write a large synthetic input for timing: workloads.py KIND DIR [--scale X] [--seed N].

The contents are random, so they measure speed and memory only; the samples in
../testdata decide what is correct. Needs NumPy.
"""
import argparse
import json
import pathlib
import random
import re
import shutil

import numpy as np

CAPTURES = pathlib.Path(__file__).resolve().parent.parent / "testdata"
BASE = 0x7E0000000000


def descriptor(name, args):
    keys = dict(ArgOffsets=[0] * len(args), ArgPtrs=args, DeviceId=0, LoopTripCount=0, Name=name,
                NumArgs=len(args), NumTeams=1, NumThreads=1, SharedMemorySize=0, TeamsLimits=[0, 0],
                ThreadsLimits=[1, 1], VAllocAddr=BASE, VAllocSize=1 << 40)
    return json.dumps(keys, separators=(",", ":"))


def snapshots(out, scale, seed):
    """ref.f32 (1 GiB) and three replays: same.f32, sparse.f32 (1 in 100,000 wrong), dense.f32 (rounding noise)."""
    rng = np.random.default_rng(seed)
    files = {n: open(out / f"{n}.f32", "wb") for n in ("ref", "same", "sparse", "dense")}
    for _ in range(max(1, round(64 * scale))):
        ref = rng.standard_normal(1 << 22, dtype=np.float32)
        sparse = ref.copy()
        sparse[rng.integers(0, ref.size, ref.size // 100_000)] += 1
        dense = ref.view(np.int32) + rng.integers(-2, 3, ref.size, dtype=np.int32) * (ref != 0)
        for name, data in (("ref", ref), ("same", ref), ("sparse", sparse), ("dense", dense)):
            files[name].write(data)
    for f in files.values():
        f.close()


def campaign(out, scale, seed):
    """Eight recorded stencil launches over one 128 MiB arena; each rewrites half of it, and replays add rounding noise."""
    rng = np.random.default_rng(seed)
    sample = CAPTURES / "record/v23-stencil-fma"
    real = json.loads(next(sample.glob("*_*.json")).read_text())
    n = int((8 << 20) * scale) // 2 * 2
    arena = np.concatenate([rng.standard_normal(n), np.zeros(n)])
    for step in range(8):
        folder = out / f"step{step}"
        folder.mkdir()
        stem = folder / next(sample.glob("*.image")).stem
        for ext in (".image", ".globals"):
            shutil.copyfile(next(sample.glob("*" + ext)), stem.with_suffix(ext))
        args = [49, 65, BASE + 8 * n, real["ArgPtrs"][3], BASE, -1]
        stem.with_suffix(".json").write_text(descriptor(real["Name"], args))
        arena.tofile(stem.with_suffix(".record_input"))
        arena[n:] = rng.standard_normal(n)
        arena.tofile(stem.with_suffix(".record_output"))
        replay = arena.copy()
        if step % 2:
            replay.view(np.int64)[n:] += rng.integers(-2, 3, n)
        replay.tofile(stem.with_suffix(".replay_output"))


def records(out, scale, seed):
    """20,000 small recorded kernels in folders of 100, with reports and matching replays. The stems are random."""
    rng = random.Random(seed)
    for app in range(max(1, round(200 * scale))):
        folder = out / f"app{app:04}"
        folder.mkdir()
        rows = []
        for k in range(100):
            name = f"__omp_offloading_fe00_{rng.getrandbits(24):x}_solve{app}_l{10 + k}"
            stem = f"{rng.getrandbits(64)}_9883226215827474840"
            (folder / f"{stem}.json").write_text(descriptor(name, [BASE, BASE + 2048, rng.randrange(4096), -1]))
            (folder / f"{stem}.globals").write_bytes(bytes(4))
            (folder / f"{stem}.record_input").write_bytes(rng.randbytes(4096))
            after = rng.randbytes(4096)
            (folder / f"{stem}.record_output").write_bytes(after)
            (folder / f"{stem}.replay_output").write_bytes(after)
            rows.append(f"{stem}.json, {name}, {rng.randrange(10**3, 10**7)}, {rng.randrange(1, 500)}\n")
        (folder / "report.txt").write_text(
            f"=== Kernel Record Report ===\nDirectory: /captures/{folder.name}\nTotal Instances: 100\n"
            "JSON Filename, Kernel Name, Time (ns), Occurrences:\n" + "".join(rows) + "=== End Kernel Record Report ===\n")


def channels(out, scale, seed):
    """One simdprof_hlif.txt of about 250 MB."""
    rng = random.Random(seed)
    kernels, grand = max(1, round(1000 * scale)), 0
    with open(out / "simdprof_hlif.txt", "w") as f:
        f.write("Channels (SIMD operations) executed by kernels/BBLs\n" + "=" * 51 + "\n")
        for k in range(kernels):
            h = f"{rng.getrandbits(64):016x}"
            f.write(f"{'-' * 100}\nk{k}___CS_asm{h}_simd32_{h}_0\n{'BBL':>10}{'Head Ins ID':>15}{'Tail Ins ID':>15}{'Channels':>20}\n")
            head = total = 0
            for bbl in range(100):
                n, runs = rng.randrange(1, 40), rng.randrange(1, 10**6)
                counts = [n * runs] + [rng.randrange(1, n * runs + 1) for _ in range(rng.choice((15, 31, 31)))]
                f.write(f"{bbl:>10}{head:>15}{head + n - 1:>15}{sum(counts):>20}\n")
                f.writelines(f"{'chan[':>80}{i:>2}]: {c}\n" for i, c in enumerate(counts))
                head, total = head + n, total + sum(counts)
            f.write(f"{'Total':>10}{total:>15}\n\n")
            grand += total
        f.write(f"Total number of kernels: {kernels}\nTotal number of channels (SIMD operations): {grand}\n")


def tables(out, scale, seed):
    """wide.csv, an Nsight Compute raw page of 600 columns, and long.csv, from rocprofv3: about 200 MB each."""
    rng = random.Random(seed)
    names = [f"void solve<{k}, double>(double*, int, Grid const&)" for k in range(200)]
    used = ["smsp__inst_executed.sum", "gpu__time_duration.sum", "smsp__thread_inst_executed_per_inst_executed.ratio",
            "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"]
    others = [[f"{rng.random() * 10 ** rng.randrange(6):,.2f}" for _ in range(592)] for _ in range(50)]
    with open(out / "wide.csv", "w") as f:
        def row(*cells):
            f.write('"' + '","'.join(map(str, cells)) + '"\n')
        row("ID", "Kernel Name", "Context", "Stream", *(f"metric_{i}" for i in range(592)), *used)
        row(*[""] * 596, "inst", "us", "", "")
        for i in range(round(38_000 * scale)):
            active = rng.uniform(8, 32)
            row(i, rng.choice(names), 1, 7, *rng.choice(others), rng.randrange(10**9), f"{rng.uniform(1, 999):.2f}", f"{active:.2f}", f"{active * .9:.2f}")
    with open(out / "long.csv", "w") as f:
        f.write('"Dispatch_Id","Agent_Id","Grid_Size","Kernel_Name","Workgroup_Size","Counter_Name","Counter_Value","Start_Timestamp","End_Timestamp"\n')
        for i in range(round(180_000 * scale)):
            name, cycles, start = rng.choice(names), rng.randrange(1, 10**7), 8543927506022887 + i * 10**5
            counters = dict(SQ_ACTIVE_INST_VALU=cycles, SQ_THREAD_CYCLES_VALU=cycles * rng.randrange(8, 65))
            counters.update((f"SQ_INSTS_{n}", rng.randrange(10**7)) for n in ("LDS", "SALU", "SMEM", "VALU", "VMEM", "FLAT"))
            f.writelines(f'{i},"Agent 2",1048576,"{name}",256,"{c}",{v}.000000,{start},{start + 9000}\n' for c, v in counters.items())


def events(out, scale, seed):
    """One OMPT log of about 250 MB: a real log repeated under fresh ids."""
    lines = (CAPTURES / "events/loop_transfers/emi.log").read_text().splitlines(keepends=True)
    parts = re.split(r"\(0x8([0-9a-f]{15})\)", "".join(x for x in lines if " EMI: " in x))
    with open(out / "ompt.log", "w") as f:
        f.writelines(x for x in lines if x.startswith(("Callback Init", "Callback Load")))
        for turn in range(seed, seed + max(1, round(6000 * scale))):
            f.writelines(f"(0x8{int(p, 16) + turn * 1000:015x})" if i % 2 else p for i, p in enumerate(parts))


def mca(out, scale, seed):
    """10,000 llvm-mca JSON files drawn from the samples."""
    rng = random.Random(seed)
    samples = [p.read_bytes() for p in sorted(CAPTURES.glob("mca/*/v22.json"))]
    for i in range(max(1, round(10_000 * scale))):
        (out / f"loop{i:06}.json").write_bytes(rng.choice(samples))


KINDS = {f.__name__: f for f in (snapshots, campaign, records, channels, tables, events, mca)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=KINDS, help="\n".join(f"{k}: {f.__doc__}" for k, f in KINDS.items()))
    parser.add_argument("dir", type=pathlib.Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    a = parser.parse_args()
    a.dir.mkdir(parents=True)
    KINDS[a.kind](a.dir, a.scale, a.seed)
