#!/usr/bin/env bash
# Runs every fuzz target in turn: scripts/fuzz.sh [TIME_EACH] [PACKAGE...]
# A failing input is saved under the package's testdata/fuzz, where go test then replays it.
set -euo pipefail
cd "$(dirname "$0")/.."
time_each=${1:-2m}
shift || true
failed=0
for package in $(go list "${@:-./...}"); do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz'); do
		echo "== $package $target"
		go test "$package" -run '^$' -fuzz "^$target\$" -fuzztime "$time_each" -fuzzminimizetime 1s | tail -n 20 || failed=1
	done
done
exit $failed
