"""Counter dumps."""
NEEDED_COLUMNS = {
    "wide": ["ID", "Kernel Name", "smsp__inst_executed.sum", "gpu__time_duration.sum",
             "smsp__thread_inst_executed_per_inst_executed.ratio", "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"],
    "long": ["Dispatch_Id", "Agent_Id", "Grid_Size", "Kernel_Name", "Workgroup_Size", "Counter_Name", "Counter_Value",
             "Start_Timestamp", "End_Timestamp"],
}


def run(bench):
    bench.make("channels")
    bench.against("`analyze -o`, 250 MB from GTPin", bench.ours("analyze channels -o result"), ("Polars", bench.peer("channels channels/simdprof_hlif.txt peer.parquet"), 3))
    bench.others["`export --as simdprof`, 250 MB"] = bench.ours("export result --as simdprof")
    bench.make("channels", "larger", scale=10)
    bench.others["`analyze -o`, 2.5 GB from GTPin"] = bench.ours("analyze larger -o result")
    bench.make("tables")
    for shape, needed in NEEDED_COLUMNS.items():
        bench.against(f"`analyze -o`, a {shape} CSV of 200 MB", bench.ours(f"analyze tables/{shape}.csv -o result"),
                ("Polars, only reading", bench.peer(f"columns tables/{shape}.csv", *needed), 1))
    bench.api("AnalyzeChannels")
