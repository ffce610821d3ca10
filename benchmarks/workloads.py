#!/usr/bin/env python3
"""Write a large synthetic input for timing: workloads.py KIND DIR [--scale X] [--seed N].

The contents are random, so they measure speed and memory only; the samples in
../testdata decide what is correct. Needs NumPy.
"""
import argparse
import json
import pathlib
import random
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


KINDS = {f.__name__: f for f in (snapshots, campaign, records)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=KINDS, help="\n".join(f"{k}: {f.__doc__}" for k, f in KINDS.items()))
    parser.add_argument("dir", type=pathlib.Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    a = parser.parse_args()
    a.dir.mkdir(parents=True)
    KINDS[a.kind](a.dir, a.scale, a.seed)
