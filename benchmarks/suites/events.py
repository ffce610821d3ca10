"""Offload logs."""
SAMPLES = {"info.log": "LIBOMPTARGET_INFO lines", "mixed.log": "callbacks and INFO lines", "timed.log": "callbacks with times and hashes"}


def run(bench):
    bench.make("events")
    bench.against("`analyze -o`, 250 MB of OMPT callbacks", bench.ours("analyze events -o result"),
                  ("Polars, only the data operations", bench.peer("events events/ompt.log peer.parquet"), 2))
    bench.others["`export --as trace`, 468,000 events"] = bench.ours("export result --as trace")
    for sample, lines in SAMPLES.items():
        text = (bench.project / "testdata/events/enter_exit_update" / sample).read_bytes()
        (bench.work / "runs.log").write_bytes(text * (250_000_000 // len(text)))
        bench.others[f"`analyze -o`, 250 MB of {lines}"] = bench.ours("analyze runs.log -o result")
    bench.make("events", "larger", scale=10)
    bench.others["`analyze -o`, 2.5 GB of OMPT callbacks"] = bench.ours("analyze larger -o result", runs=3)
    bench.api("AnalyzeEvents|ExportTrace")
