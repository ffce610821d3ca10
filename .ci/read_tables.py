"""Check what notebooks see: read_tables.py KERNLENS SCRATCH, from the project's root.

Types are held to docs/tables.md, values to the samples' expected.json, and statistics to NumPy.
"""
import json
import pathlib
import re
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

KERNLENS, SCRATCH = sys.argv[1], pathlib.Path(sys.argv[2])
SAMPLES = pathlib.Path("testdata/record")
TYPES = {
    "utf8": ("VARCHAR", pa.string(), pl.String),
    "int64": ("BIGINT", pa.int64(), pl.Int64),
    "uint64": ("UBIGINT", pa.uint64(), pl.UInt64),
    "float64": ("DOUBLE", pa.float64(), pl.Float64),
    "bool": ("BOOLEAN", pa.bool_(), pl.Boolean),
    "int64[]": ("BIGINT[]", pa.list_(pa.field("element", pa.int64(), nullable=False)), pl.List(pl.Int64)),
    "uint64[]": ("UBIGINT[]", pa.list_(pa.field("element", pa.uint64(), nullable=False)), pl.List(pl.UInt64)),
    "timestamp": ("TIMESTAMP WITH TIME ZONE", pa.timestamp("us", "UTC"), pl.Datetime("us", "UTC")),
    "map": ("MAP(VARCHAR, VARCHAR)", pa.map_(pa.string(), pa.string()), None),  # Polars has changed its mind about maps
}
SECTIONS = re.split(r"\n## (\w+)\n", pathlib.Path("docs/tables.md").read_text())[1:]
DOCUMENTED = {name: re.findall(r"\| `(\w+)` \| (\S+) \|", text) for name, text in zip(SECTIONS[::2], SECTIONS[1::2])}


def kernlens(*arguments):
    done = subprocess.run([KERNLENS, *map(str, arguments)], capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def check_tables(result):
    listed = {table["name"]: table["rows"] for table in json.loads((result / "manifest.json").read_text())["tables"]}
    report = json.loads(kernlens("report", result, "--format", "json"))
    for name in listed:
        columns, path = DOCUMENTED[name], str(result / f"{name}.parquet")
        # Unquoted, so that a column named with a keyword fails.
        duck = duckdb.sql(f"SELECT {', '.join(column for column, _ in columns)} FROM read_parquet($path)", params={"path": path})
        pandas, polars = pd.read_parquet(path, dtype_backend="pyarrow"), pl.read_parquet(path)
        by_duckdb = duck.to_arrow_table()
        assert len(by_duckdb) == len(pandas) == len(pd.read_parquet(path)) == len(polars) == listed[name], name
        assert list(pandas.columns) == polars.columns == [column for column, _ in columns], name
        for (column, kind), duck_type, field in zip(columns, duck.types, pq.read_schema(path)):
            want = TYPES[kind]
            assert (str(duck_type), pandas[column].dtype.pyarrow_dtype) == want[:2], (name, column)
            assert want[2] is None or polars[column].dtype == want[2], (name, column)
            assert field.metadata[b"description"], (name, column)
            if kind not in ("timestamp", "map"):
                values = [row[column] for row in report[name]]
                assert by_duckdb[column].to_pylist() == pa.array(pandas[column]).to_pylist() == polars[column].to_list() == values, (name, column)
    return set(listed)


def check_every_table():
    nights = [SCRATCH / "nights" / day for day in ("2026-01-01", "2026-01-02")]
    for night in nights:
        kernlens("analyze", "pipeline/demo/campaign", "testdata/mca", "testdata/sycl", "--date", night.name, "-o", night)
    kernlens("compare", "--base", nights[0], "--new", nights[1], "-o", SCRATCH / "changes")
    kernlens("history", SCRATCH / "nights", "-o", SCRATCH / "history")
    assert check_tables(nights[0]) | check_tables(SCRATCH / "changes") | check_tables(SCRATCH / "history") == set(DOCUMENTED)


def check_samples():
    result = SCRATCH / "samples"
    kernlens("analyze", SAMPLES, "-o", result, "--label", "CC=clang-23", "--label", "host=a")
    check_tables(result)
    assert duckdb.sql(f"SELECT labels['CC'] FROM '{result}/runs.parquet'").fetchall() == [("clang-23",)]
    bases = dict(pl.read_parquet(result / "launches.parquet").select("source", "base_address").rows())
    for expected in SAMPLES.glob("*/expected.json"):
        for kernel in json.loads(expected.read_text())["kernels"]:
            assert bases[f"{expected.parent.name}/{kernel['stem']}.json"] == kernel["base_address"]


def check_counter_dumps():
    result, public = SCRATCH / "dumps", pathlib.Path("../shared/captures/channels")
    if not public.is_dir():
        print(f"SKIPPED the public counter dumps, which are not at {public}")
    kernlens("analyze", "pipeline/demo/campaign/gemm", *(p for p in public.glob("*") if "cut" not in p.name), "-o", result)
    check_tables(result)
    assert duckdb.sql(f"SELECT bool_and(list_sum(channel_counts) = channels) FROM '{result}/channel_blocks.parquet'").fetchall() == [(True,)]


def check_against_numpy(name, dtype, rtol):
    rng = np.random.default_rng(len(name))
    count, is_float = 100_003, rtol is not None
    if is_float:
        record = (rng.standard_normal(count) * 10).astype(dtype)
        replay = (record * (1 + rng.standard_normal(count) * rtol)).astype(dtype)
    else:
        record = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
        replay = np.where(rng.random(count) < 0.3, record[::-1], record)
    files, result = [SCRATCH / "record", SCRATCH / "replay"], SCRATCH / "raw"
    record.tofile(files[0]), replay.tofile(files[1])
    kernlens("diff", *files, "--type", name, "-o", result)
    got = pl.read_parquet(result / "divergence_buffers.parquet").row(0, named=True)

    # Python's own integers never wrap.
    x, y = (a.astype(np.float64 if is_float else object) for a in (record, replay))
    error, differs = abs(y - x), x != y
    relative = np.where(x != 0, error.astype(float) / np.where(x != 0, abs(x), 1).astype(float), 0)
    want = dict(
        differing_elements=differs.sum(), first_index=differs.argmax(), max_abs=float(error.max()), max_abs_index=error.argmax(),
        max_rel=relative.max(), max_rel_index=relative.argmax(), out_of_tolerance=(error > (rtol or 0) * abs(x)).sum(),
        min_error=float((y - x)[differs].min()), max_error=float((y - x)[differs].max()),
        max_abs_integer=None if is_float else error.max())
    assert {key: got[key] for key in want} == want, (name, got, want)

    (SCRATCH / "values.parquet").write_bytes(kernlens("export", result, "--as", "buffer"))
    exported = pl.read_parquet(SCRATCH / "values.parquet")
    assert exported["input"].null_count() == count
    for column, values in ("record", record), ("replay", replay), ("element_index", np.arange(count)):
        values = values.astype(np.float32) if values.dtype == np.float16 else values
        np.testing.assert_array_equal(exported[column].to_numpy(), values, strict=True)
    return result


check_every_table()
check_samples()
check_counter_dumps()
for bits in 8, 16, 32, 64:
    check_against_numpy(f"i{bits}", f"int{bits}", None)
    check_against_numpy(f"u{bits}", f"uint{bits}", None)
for bits, tolerance in (16, 1e-3), (32, 1e-5), (64, 1e-7):
    raw = check_against_numpy(f"f{bits}", f"float{bits}", tolerance)
check_tables(raw)  # most of its tables are empty
print("DuckDB, pandas, Polars and NumPy agree")
