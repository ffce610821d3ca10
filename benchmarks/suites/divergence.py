"""Snapshots and recordings."""
import subprocess


def run(bench):
    bench.make("snapshots")
    pair = "snapshots/ref.f32 snapshots/{}.f32".format
    cmp_seconds, _ = bench.measure(["cmp", *pair("same").split()])
    bench.against("`diff --type f32`, 1 GiB, identical", bench.ours("diff --type f32 " + pair("same")),
            ("`cmp`", cmp_seconds, 5), ("NumPy", bench.peer("diff " + pair("same")), 2))
    bench.against("the same, sparse errors", bench.ours("diff --type f32 " + pair("sparse")), ("NumPy", bench.peer("diff " + pair("sparse")), 2))
    bench.against("the same, noise in every block", bench.ours("diff --type f32 " + pair("dense")), ("NumPy", bench.peer("diff " + pair("dense")), 6))
    bench.others |= {f"the noisy pair as `{kind}`": bench.ours(f"diff --type {kind} " + pair("dense")) for kind in ("f64", "f16", "i64", "i32", "u8")}
    bench.others["the noisy pair with `--rtol 0`, so that most elements fail"] = bench.ours("diff --type f32 --rtol 0 " + pair("dense"))
    bench.others["the noisy pair with `--jobs 64`"] = bench.ours("diff --type f32 --jobs 64 " + pair("dense"))
    bench.make("campaign")
    bench.against("`analyze`, 3 GiB typed from DWARF", bench.ours("analyze campaign"), ("that `cmp`, on 2 GiB", cmp_seconds, 2))
    bench.others["`export --as buffer`, 8.4 million `f64`"] = bench.ours("export campaign/step1 --as buffer --buffer out")
    bench.make("records")
    bench.against("`analyze -o`, 20,000 kernels", bench.ours("analyze records -o result"), ("Python and Polars", bench.peer("records records peer.parquet"), 2))
    bench.others["`report`, 20,000 kernels"] = bench.ours("report result")
    bench.others["`report --format json`, 20,000 kernels"] = bench.ours("report result --format json")
    (bench.work / "again").mkdir()
    subprocess.run("cp -al records/. again", shell=True, cwd=bench.work, check=True)
    bench.others["`diff -o`, two trees of 20,000 kernels"] = bench.ours("diff records again -o result")
    bench.others["`analyze -o`, one small capture"] = bench.ours(f"analyze {bench.project}/testdata/record/v23-stencil-fma -o result")
    bench.others["`--version`"] = bench.ours("--version")
    bench.api("DiffNoise|AnalyzeCampaign|AnalyzeRecords|AnalyzeSmall")
