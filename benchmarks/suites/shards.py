"""What sharding and merging add to a single run."""
import subprocess

SHARDS = 100


def run(bench):
    for kind in ("campaign", "records", "channels"):
        bench.make(kind)
        shard = f"analyze {kind} --run night --shard {{0}}/{SHARDS} -o {kind}.shards/{{0}}".format
        for i in range(SHARDS):
            subprocess.run([bench.binary, *shard(i).split()], cwd=bench.work, check=True, capture_output=True)
        bench.others[f"`{kind}`, a single run"] = bench.ours(f"analyze {kind} -o result")
        bench.others[f"`{kind}`, the first of {SHARDS} shards"] = bench.ours(shard(0))
        bench.others[f"`{kind}`, listing and dividing"] = bench.ours(f"slurm {kind} --shards {SHARDS} -o new --print")
        bench.others[f"`{kind}`, merging {SHARDS} shards"] = bench.ours(f"merge {kind}.shards -o result")
    bench.api("PlanRecords|MergeRecords")
