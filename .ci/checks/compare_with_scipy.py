"""compare_with_scipy.py KERNLENS SCRATCH: analyses made-up nights, compares them, and has SciPy work out every figure again."""
import collections
import json
import pathlib
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
from scipy import stats

KERNELS, BASE_RUNS, NEW_RUNS = 60, 7, 8
binary, scratch = sys.argv[1], pathlib.Path(sys.argv[2])


def analyse(night, times, output):
    folder, lines = scratch / f"captures{night}", []
    folder.mkdir()
    for k, ns in enumerate(times):
        stem, symbol = f"{night + 1}{k:03}_1", f"__omp_offloading_fe00_{night:x}_k{k}_l{10 + night}"
        (folder / f"{stem}.json").write_text(json.dumps(dict(Name=symbol, ArgPtrs=[], VAllocAddr=4096, VAllocSize=4096)))
        for suffix in "record_input", "record_output", "replay_output":
            (folder / f"{stem}.{suffix}").write_bytes(bytes(16))
        lines.append(f"{stem}.json, {symbol}, {ns}, 1\n")
    (folder / "report.txt").write_text(f"=== Kernel Record Report ===\nDirectory: /c\nTotal Instances: {len(lines)}\n"
                                       f"JSON Filename, Kernel Name, Time (ns), Occurrences:\n{''.join(lines)}=== End Kernel Record Report ===\n")
    subprocess.run([binary, "analyze", folder, "-o", scratch / output], check=True, stdout=subprocess.DEVNULL)


def p_value(x, y):
    """SciPy's exact method assumes no ties, so with ties it is asked for every permutation."""
    tied = len({*x, *y}) < len(x) + len(y)
    return stats.mannwhitneyu(x, y, method=stats.PermutationMethod(n_resamples=np.inf) if tied else "exact").pvalue


# A coarse clock gives every other kernel ties.
rng = np.random.default_rng(1)
times = np.resize([1e9, 40], KERNELS)[:, None] * rng.normal(1, 0.03, (KERNELS, BASE_RUNS + NEW_RUNS))
times[:, BASE_RUNS:] *= rng.choice([1, 1, 0.9, 1.04, 1.07, 1.3], (KERNELS, 1))
times = times.round().astype(int)
for side in "base", "new":
    (scratch / side).mkdir()
for night, column in enumerate(times.T):
    analyse(night, column, f"{'base' if night < BASE_RUNS else 'new'}/{night}")
assert subprocess.run([binary, *"compare --base base --new new -o changes".split()], cwd=scratch, stdout=subprocess.DEVNULL).returncode == 1

rows = {row["kernel_key"].split(":")[0]: row for row in pq.read_table(scratch / "changes/changes.parquet").to_pylist() if row["metric"] == "time_ns"}
sides = [(kernel[:BASE_RUNS], kernel[BASE_RUNS:]) for kernel in times]
p = [p_value(x, y) for x, y in sides]
for k, ((x, y), q) in enumerate(zip(sides, stats.false_discovery_control(p))):
    row, change = rows[f"k{k}"], np.median(y) / np.median(x) - 1
    np.testing.assert_allclose(
        [row[name] for name in "p_value q_value base new base_low base_high new_low new_high".split()],
        [p[k], q, np.median(x), np.median(y), *stats.quantile_test(x).confidence_interval(), *stats.quantile_test(y).confidence_interval()], rtol=1e-9)
    counts = q <= 0.05 and round(abs(change), 12) >= 0.05
    assert row["verdict"] == ("unchanged" if not counts else "regressed" if change > 0 else "improved"), row
print("SciPy agrees:", dict(collections.Counter(row["verdict"] for row in rows.values())))
