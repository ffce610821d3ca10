"""compare and history, on the results of analysing one campaign again and again with other times in its reports."""
import datetime
import random
import subprocess


def analyse_nights(bench, kind, scale, outputs):
    """Times have 3% noise. From the middle night on, one kernel in 500 is 30% slower."""
    bench.make("records", kind, scale)
    rng, reports = random.Random(bench.seed), {}
    for path in sorted((bench.work / kind).glob("*/report.txt")):
        reports[path] = [line.split(", ") for line in path.read_text().splitlines()]
    slowed = {row[0] for rows in reports.values() for row in rows[4:-1] if rng.random() < 0.002}
    for night, output in enumerate(outputs):
        for path, rows in reports.items():
            timed = [[file, kernel, str(round(int(ns) * rng.gauss(1, 0.03) * (1.3 if file in slowed and 2 * night >= len(outputs) else 1))), count]
                     for file, kernel, ns, count in rows[4:-1]]
            path.write_text("".join(", ".join(row) + "\n" for row in rows[:4] + timed + rows[-1:]))
        date = str(datetime.date(2026, 1, 1) + datetime.timedelta(night))
        subprocess.run([bench.binary, "analyze", kind, "--run", date, "--date", date, "-o", output], cwd=bench.work, check=True, stdout=subprocess.DEVNULL)


def make(bench):
    for folder in "base", "new", "year":
        (bench.work / folder).mkdir()
    analyse_nights(bench, "large", 1, [f"{side}/{i}" for side in ("base", "new") for i in range(10)])
    analyse_nights(bench, "small", 0.1, [f"year/{i:03}" for i in range(365)])
    subprocess.run(["sync"], check=True)


def run(bench):
    make(bench)
    bench.against("`compare -o`, 10 runs a side of 20,000 kernels", bench.ours("compare --base base --new new -o changes"),
                  ("Polars and SciPy", bench.peer("compare base new peer.parquet"), 2))
    bench.against("`history`, 365 runs of 2,000 kernels", bench.ours("history year"),
                  ("DuckDB, only scanning the same columns", bench.peer("scan year"), 0.33))
    bench.others["`history -o`, 365 runs of 2,000 kernels"] = bench.ours("history year -o trends")
    bench.api("Compare|History")
