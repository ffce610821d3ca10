#!/usr/bin/env bash
# examples/nightly.sh over three weeks, and then every query of docs/notebooks.md on what it stored.
set -euo pipefail
project=$PWD samples=$PWD/testdata
cd "$SCRATCH"
mkdir bin captures
ln -s "$KERNLENS_BINARY" bin/kernlens
export PATH=$PWD/bin:$PATH GITHUB_STEP_SUMMARY=$PWD/job.md

# night DAY EXIT_CODE COMPILER [FLAG...]
night() {
	local status=0
	NIGHT=2026-03-$1 "$project/examples/nightly.sh" captures "the store" --label "compiler=$3" "${@:4}" >log 2>&1 || status=$?
	[[ $status = "$2" ]] || { cat log; echo "night $1 exited with $status, not $2"; exit 1; }
}
# failures REPORT CASES holds the failed cases of a JUnit report, as another XML parser reads them, to a list.
failures() {
	"$PYTHON" - "the store/reports/$1.xml" "$2" <<'PYTHON'
import sys, xml.etree.ElementTree as xml
failed = [f"{case.get('classname')} {case.get('name')}" for case in xml.parse(sys.argv[1]).iterfind(".//testcase[failure]")]
assert ", ".join(failed) == sys.argv[2], failed
PYTHON
}

cp -r "$samples"/record/v23-{pipeline,histogram-bug,stencil-fma} "$samples/sycl/accessors" "$project/pipeline/demo/campaign/gemm" captures
cp "$samples/events/loop_transfers/timed.log" "$samples/mca/dot_chain/v22.json" captures
histogram=$(echo captures/v23-histogram-bug/*.replay_output)
rm captures/v23-histogram-bug/replay.log
cp "$histogram" wrong
touch captures/*/*

echo "quiet nights pass, and the night on which a replay goes wrong and a kernel slows down fails"
for day in {01..16}; do
	exit_code=0 compiler=22 ns=5110
	cp "${histogram%replay_output}record_output" "$histogram"
	if ((10#$day >= 9)); then
		exit_code=1 compiler=23 ns=6640
		cp wrong "$histogram"
	fi
	sed -i -E "s/(main_l37), [0-9]+/\1, $((ns + 10#$day * 37 % 100))/" captures/v23-pipeline/report.txt
	night "$day" $exit_code $compiler
	case $day in
	08) failures analyze "" && failures compare "" ;;
	09) failures analyze "replay.v23-histogram-bug main:14" && failures compare "verdict.v23-histogram-bug main:14" ;;
	10) failures compare "" ;;
	esac
done
grep -q 'FAIL: 1 of 7 comparisons diverged' job.md
kernlens report "the store/history" --format json | "$PYTHON" -c '
import json, sys
steps = sorted((step["kernel_key"], step["metric"], step["run_name"]) for step in json.load(sys.stdin)["change_points"])
assert steps == [("main:14", "verdict", "2026-03-09"), ("main:37", "time_ns", "2026-03-09")], steps'

echo "every documented query runs and finds something"
(cd "the store" && "$PYTHON" "$project/.ci/checks/run_queries.py" "$project/docs/notebooks.md")

echo "a night that is run again is still compared with the one before, and a missing replay fails"
cp "${histogram%replay_output}record_output" "$histogram"
night 16 0 23
rm captures/v23-stencil-fma/{*.replay_output,replay.log}
night 16 1 23
failures analyze "replay.v23-stencil-fma smooth:3"
failures compare "verdict.v23-stencil-fma smooth:3"

echo "a regression after a night that lacked its input fails, unless the settings file allows it"
cp "$samples/record/v23-stencil-fma"/* captures/v23-stencil-fma
touch captures/*/* "the store/nights/2026-03-16.log"
cp "$samples/events/well_mapped/emi.log" captures/late.log
night 17 0 23
rm captures/late.log
night 18 0 23
cp "$samples/events/loop_transfers/timed.log" captures/late.log
night 19 1 23
failures compare "" && failures history "run run"
echo 'rules: [{folder: ".", known_failure: true}]' >settings.yaml
night 19 0 23 --config settings.yaml

echo "recordings that vanish are no pass, and a damaged night is named in the summary"
rm -r captures/v23-pipeline
night 20 3 23
: >"the store/nights/2026-03-20/divergence.parquet"
night 21 2 23
grep -q 'compare could not run' "the store/reports/summary.md"

echo "a night that cannot run leaves no report to publish"
rm -r captures
night 22 2 23
[[ -z $(ls "the store/reports") ]]
