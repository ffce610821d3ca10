#!/usr/bin/env python3
"""What a skilled notebook user would run instead of kernlens: peers.py JOB ARG...

Each job is the fastest form found with NumPy or Polars on all cores (DuckDB was slower on
many small files), and does less than kernlens must: no validation, no report. Time the whole
process. If you find a faster form, measure against that one.
"""
import glob
import json
import sys


def diff(record, replay):
    """Two f32 files: differing and out-of-tolerance counts, largest absolute, relative and ULP error."""
    import concurrent.futures
    import os

    import numpy as np
    a, b = (np.asarray(np.memmap(p, np.float32, "r")) for p in (record, replay))

    def block(start):
        x, y = a[start:start + (1 << 17)], b[start:start + (1 << 17)]
        ulps = x.view(np.int32) - y.view(np.int32)
        count = np.count_nonzero(ulps)
        if not count:
            return 0, 0, 0.0, 0.0, 0
        if count < x.size // 16:
            at = np.flatnonzero(ulps != 0)
            x, y, ulps = x[at], y[at], ulps[at]
        error, size = np.abs(x - y), np.abs(x)
        with np.errstate(all="ignore"):
            return (count, np.count_nonzero(error > 1e-5 + 1.3e-6 * size), error.max(),
                    np.fmax.reduce(error / size), np.abs(ulps).max())

    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = np.array(list(pool.map(block, range(0, a.size, 1 << 17))))
    print(int(rows[:, 0].sum()), int(rows[:, 1].sum()), *rows[:, 2:].max(axis=0))


def on_all_cores(job, items):
    import multiprocessing
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(job, items, chunksize=256)


def load_record(path):
    with open(path, "rb") as f, open(path[:-4] + "record_output", "rb") as a, open(path[:-4] + "replay_output", "rb") as b:
        return dict(json.load(f), file=path, same=a.read() == b.read())


def records(folder, out):
    """Descriptors to Parquet, and each replay compared with its recording."""
    rows = on_all_cores(load_record, glob.glob(f"{folder}/*/*.json"))
    import polars as pl
    pl.DataFrame(rows).write_parquet(out)


def lines(path):
    import polars as pl
    return pl, pl.scan_csv(path, has_header=False, separator="\x01", quote_char=None, new_columns=["s"], infer_schema=False)


def channels(path, out):
    """One Parquet row per block, with its channel counts."""
    pl, text = lines(path)
    s = pl.col("s")
    lane = s.str.slice(75, 5) == "chan["
    number = lambda at, n: s.str.slice(at, n).str.strip_chars_start().cast(pl.Int64, strict=False)
    (text.select(kernel=s.str.starts_with("---").cum_sum(), block=(~lane).cum_sum(), bbl=pl.when(~lane).then(number(0, 10)),
                 count=pl.when(lane).then(number(85, 20)))
     .group_by("block", maintain_order=True).agg(pl.first("kernel", "bbl"), pl.col("count").drop_nulls())
     .drop_nulls("bbl").sink_parquet(out))


def columns(path, *needed):
    """Only read the needed columns of a CSV file."""
    import polars as pl
    print(pl.scan_csv(path, infer_schema=False).select(needed).collect().height)


def events(path, out):
    """One Parquet row per data operation."""
    pl, text = lines(path)
    s = pl.col("s")
    fields = r"optype=(?P<op>\d+) .*host_op_id=\S+ \((?P<id>\w+)\) src=(?P<src>\S+) src_device_num=(?P<from>\S+) dest=(?P<dest>\S+) dest_device_num=(?P<to>\S+) bytes=(?P<bytes>\d+)"
    text.filter(s.str.starts_with("  Callback DataOp EMI: endpoint=2")).select(s.str.extract_groups(fields)).unnest("s").sink_parquet(out)


def mca(folder, out):
    """One nested Parquet row per code region."""
    import io

    import polars as pl
    text = b"\n".join(open(p, "rb").read().replace(b"\n", b"") for p in glob.iglob(f"{folder}/*.json"))
    pl.read_ndjson(io.BytesIO(text), infer_schema_length=200).explode("CodeRegions", empty_as_null=True).write_parquet(out)


def compare(base, new, out):
    """Medians, the exact Mann-Whitney test and Benjamini-Hochberg for time_ns, of kernels that every run has under one key."""
    import numpy as np
    import polars as pl
    from scipy import stats
    key = ["folder", "kernel_key", "teams", "threads"]
    x, y = (pl.scan_parquet(f"{side}/*/launches.parquet").group_by(key).agg(pl.col("time_ns").alias(name)) for name, side in (("x", base), ("y", new)))
    both = x.join(y, on=key).collect()
    x, y = (both[name].explode().to_numpy().reshape(both.height, -1) for name in "xy")
    p = stats.mannwhitneyu(x, y, axis=1, method="exact").pvalue
    both.select(key).with_columns(base=np.median(x, axis=1), new=np.median(y, axis=1), p=p, q=stats.false_discovery_control(p)).write_parquet(out)


def scan(folder):
    """Only read the columns that history needs of recorded kernels."""
    import duckdb
    for table, needed in (("launches", "source, rank, kernel, kernel_key, folder, device, teams, threads, shared_memory_bytes, time_ns, producer"),
                          ("divergence", "source, verdict, known_failure, replay_teams, replay_threads")):
        print(duckdb.execute(f"select sum(hash({needed})) from read_parquet(?)", [f"{folder}/*/{table}.parquet"]).fetchone())


if __name__ == "__main__":
    {f.__name__: f for f in (diff, records, channels, columns, events, mca, compare, scan)}[sys.argv[1]](*sys.argv[2:])
