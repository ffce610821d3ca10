"""What sharding and merging add to a single run."""
import subprocess

SHARDS = 100
PROJECTED_BYTES = 10e12
NODE_READ_RATE = 1e9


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
    project(bench)
    bench.api("PlanRecords|MergeRecords")


def project(bench):
    """Scales `campaign` up by its bytes, and the listing and the merge by the files of `records`. Queueing is left out."""
    def sizes(kind):
        return [path.stat().st_size for path in (bench.work / kind).rglob("*") if path.is_file()]

    def seconds(kind, step):
        return bench.others[f"`{kind}`, {step}"][0]

    campaign, merging = sizes("campaign"), f"merging {SHARDS} shards"
    campaigns = PROJECTED_BYTES / sum(campaign)
    records = campaigns * len(campaign) / len(sizes("records"))
    overhead = records * (seconds("records", "listing and dividing") + seconds("records", merging))
    cached = campaigns * seconds("campaign", "a single run") / SHARDS
    peak = bench.others[f"`records`, {merging}"][1]
    name = f"projection, not measured: 10 TB like `campaign` on {SHARDS} such nodes"
    bench.others[f"{name}, from memory"] = cached + overhead, peak
    bench.others[f"{name}, each reading 1 GB/s"] = max(cached, PROJECTED_BYTES / SHARDS / NODE_READ_RATE) + overhead, peak
