"""The archive. Needs restic and zstd."""
import os
import subprocess


def run(bench):
    os.environ.update(RESTIC_PASSWORD="benchmark", RESTIC_CACHE_DIR=str(bench.work / "restic-cache"))
    subprocess.run(["restic", "init", "-q", "-r", "no-snapshots"], cwd=bench.work, check=True)
    for kind, name, target in (("campaign", "3 GiB", 2), ("records", "100,200 files", 1)):
        bench.make(kind)
        compare(bench, kind, name, target)
    bench.api("ArchiveAdd|ArchiveRestore")


def compare(bench, kind, name, target):
    def mib(path):
        return int(subprocess.run(["du", "-sb", path], cwd=bench.work, check=True, stdout=subprocess.PIPE).stdout.split()[0]) / 2**20

    def timed(line, prepare):
        return bench.measure(["sh", "-c", line], prepare=prepare + "; sync", runs=3)[0]

    def ours(line, prepare):
        return bench.ours("archive " + line, prepare=prepare + "; sync", runs=3)

    restic = timed(f"restic -q -r restic backup {kind}", "rm -rf restic restic-cache; cp -r no-snapshots restic")
    tar = timed(f"tar c {kind} | zstd -q -T2 -3 --long=30 -o tar.zst", "rm -f tar.zst")
    add = ours(f"add archive {kind} --name first", "rm -rf archive")
    bench.against(f"`archive add`, {name}, to {mib('archive'):.0f} MiB", add,
                  (f"`restic backup`, to {mib('restic'):.0f} MiB", restic, target),
                  (f"`tar` and `zstd -T2 -3 --long=30`, to {mib('tar.zst'):.0f} MiB", tar, target))
    bench.against(f"`archive restore`, {name}", ours("restore archive first -o restored", "rm -rf restored"),
                  ("`restic restore`", timed("restic -q -r restic restore latest -t restored", "rm -rf restored"), target))
    bench.others[f"`archive verify`, {name}"] = ours("verify archive", "rm -rf restored")
    bench.others[f"`archive copy`, {name}"] = ours("copy archive copy first", "rm -rf copy")
    before = mib("archive")
    again = ours(f"add archive {kind} --name again", "rm -rf archive/campaigns/again archive/catalog/again")
    bench.others[f"`archive add` of the same {name} again, which adds {mib('archive') / before - 1:.1%}"] = again
