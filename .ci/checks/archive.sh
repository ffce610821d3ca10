#!/usr/bin/env bash
# The archive against its specification, against DuckDB, and under strace: the order of its syncs, and a kill at each step.
set -euo pipefail
project=$PWD
if ! command -v zstd >/dev/null || ! command -v strace >/dev/null; then
	sudo=$([[ $EUID = 0 ]] || echo sudo)
	$sudo apt-get update -qq
	$sudo apt-get install -y -qq zstd strace
fi
cd "$SCRATCH"
archive() { "$KERNLENS_BINARY" archive "$@"; }
read_archive() { "$PYTHON" "$project/.ci/checks/read_archive.py" "$@"; }
describe() { (cd "$1" && find . -printf '%p %y %m %T@ %l\n' | LC_ALL=C sort); }
same() { diff -r --no-dereference "$1" "$2" && diff <(describe "$1") <(describe "$2"); }

echo "a reader written from docs/archive-format.md restores what was added"
cp -r "$project/testdata/record" captures
"$PYTHON" - <<'PYTHON'
import numpy as np
record = np.random.default_rng(1).standard_normal(100_003, dtype=np.float32)
record.tofile("captures/k.record_output")
(record.view(np.int32) + np.arange(record.size, dtype=np.int32) % 3).tofile("captures/k.replay_output")
PYTHON
echo text >captures/$'caf\xe9 %41+\n'
mkdir -m 750 captures/void
ln -s 'no where' captures/link
archive add A captures --name one
read_archive A one python | grep 'flags seen: 0 1 2 3'
same captures python
for name in demo odd; do
	read_archive "$project/testdata/archive-v1" $name python-$name
	archive restore "$project/testdata/archive-v1" $name -o go-$name
	same python-$name go-$name
done

echo "everything is synced before it is given its name"
head -c 1M /dev/urandom >captures/noise
strace -f -y -qq -e trace=fsync,/^rename -e signal=none -o trace "$KERNLENS_BINARY" archive add "$PWD/A" captures --name two
"$PYTHON" - <<'PYTHON'
import json, os, pathlib, re
synced, archive = set(), os.path.realpath("A")
for line in open("trace"):
    if found := re.search(r"fsync\(\d+<(.*?)>", line):
        synced.add(found[1])
    elif found := re.search(r'rename.*?"(.*?)".*?"(.*?)"', line):
        old, new = map(os.path.realpath, found.groups())
        synced.discard(os.path.dirname(new))
        if new.startswith(archive + "/packs/"):
            assert old in synced, line
        elif new == archive + "/campaigns/two":
            needed = {old, archive + "/packs"} | {str(p).replace(new, old) for p in pathlib.Path(new).rglob("*")}
            needed |= {f"{archive}/packs/{pack[:2]}" for pack in json.load(open(new + "/campaign.json"))["packs"]}
            assert needed <= synced, needed - synced
            print(len(needed), "files and folders were synced before the campaign appeared")
assert needed and archive + "/campaigns" in synced
PYTHON

echo "a kill at each step of the commit loses nothing, and a retry succeeds"
# A step is the first such call on a path: publishing the packs, showing the campaign, and syncing that.
kills=0
for step in fsync:packs /^rename:campaigns/NAME fsync:campaigns; do
	name=killed-$((++kills))
	path=${step#*:}
	head -c 1M /dev/urandom >captures/noise
	status=0
	strace -f -qq -o /dev/null -P "$PWD/A/${path/NAME/$name}" -e inject="${step%%:*}:signal=KILL" \
		"$KERNLENS_BINARY" archive add "$PWD/A" captures --name $name || status=$?
	[[ $status = 137 ]]
	archive verify A
	[[ $step = fsync:campaigns ]] || archive add A captures --name $name
	archive restore A $name -o $name
	same captures $name
done

echo "DuckDB reads the results of all campaigns"
"$PYTHON" -c "
import duckdb
runs = duckdb.sql(\"SELECT DISTINCT run FROM 'A/campaigns/*/result/divergence.parquet' ORDER BY run\").fetchall()
assert runs == [('killed-1',), ('killed-2',), ('killed-3',), ('one',), ('two',)], runs"
