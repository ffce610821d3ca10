#!/usr/bin/env bash
# A nightly job: checks tonight's captures, says what changed since the night before, and finds the steps so far.
#
#   nightly.sh CAPTURES STORE [FLAG OF ANALYZE...]
#   nightly.sh captures /data/kernlens --label compiler="$(clang -dumpversion)"
#
# STORE/nights keeps a result folder for each night. STORE/reports gets tonight's reports, for CI to publish.
# Set NIGHT=2026-03-14 to fill in an earlier night. The exit code is the worst of the steps': 2, then 1, then 3.
set -euo pipefail
trap 'exit 2' ERR
if (($# < 2)); then
	echo "usage: $0 CAPTURES STORE [FLAG OF ANALYZE...]" >&2
	exit 2
fi
captures=$1 store=$2
shift 2
night=${NIGHT:-$(date -u +%F)}
tonight=$store/nights/$night reports=$store/reports

# A kernel that was never replayed, or that has vanished, must not look like one that passed.
export KERNLENS_REQUIRE_REPLAY=${KERNLENS_REQUIRE_REPLAY:-true}
# History fails on a step tonight, which compare misses if last night lacked the input. Set 5 or so to fail on slower times too.
export KERNLENS_FAIL_WITHIN=${KERNLENS_FAIL_WITHIN:-1}

# A settings file is for all three commands.
previous=
for flag; do
	if [[ $previous = --config || $flag = --config=* ]]; then export KERNLENS_CONFIG=${flag#--config=}; fi
	previous=$flag
done

# An earlier night's reports must not be published as tonight's.
mkdir -p "$store/nights" "$reports"
rm -f "$reports"/{analyze,compare,history}.{xml,html} "$reports/summary.md"

# step COMMAND RESULT ARG... runs a command and renders its result. A failed check does not stop the job.
worst=0
step() {
	local command=$1 result=$2 status=0
	shift 2
	kernlens "$command" "$@" -o "$result" || status=$?
	case $status in
	0) ;;
	1) ((worst == 2)) || worst=1 ;;
	3) ((worst != 0)) || worst=3 ;;
	*)
		[[ $command != analyze ]] || exit 2
		printf '## ❌ kernlens %s could not run\n\nThe log of the job says why.\n\n' "$command" >>"$reports/summary.md"
		worst=2
		return
		;;
	esac
	kernlens report "$result" --format html >"$reports/$command.html" || exit 2
	kernlens report "$result" --format markdown >>"$reports/summary.md" || exit 2
	kernlens report "$result" --format junit >"$reports/$command.xml" || exit 2
}

step analyze "$tonight" "$captures" --run "$night" --date "$night" "$@"

before=
for result in "$store"/nights/*; do
	if [[ $result < $tonight && -f $result/manifest.json ]]; then before=$result; fi
done
if [[ $before ]]; then
	# One night a side settles the exact metrics. Times need more, so history is what finds their steps.
	step compare "$store/changes" --base "$before" --new "$tonight"
	step history "$store/history" "$store/nights"
fi

if [[ ${GITHUB_STEP_SUMMARY:-} ]]; then
	cat "$reports/summary.md" >>"$GITHUB_STEP_SUMMARY"
fi
exit $worst
