"""llvm-mca reports."""


def run(bench):
    bench.make("mca")
    bench.against("`analyze -o`, 10,000 llvm-mca reports", bench.ours("analyze mca -o result"), ("Polars", bench.peer("mca mca peer.parquet"), 3))
    bench.others["`export --as mca-json`, one report of 10,000"] = bench.ours("export result --as mca-json --source loop009999.json")
    bench.make("mca", "larger", scale=10)
    bench.others["`analyze -o`, 100,000 llvm-mca reports"] = bench.ours("analyze larger -o result", runs=3)
    bench.api("AnalyzeMCA")
