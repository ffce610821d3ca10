#!/usr/bin/env bash
# Our reading of the real llvm-mca's JSON against its text, on loops, CPUs and flags that testdata does not have.
set -euo pipefail
if ! command -v llvm-mca-22 >/dev/null; then
	sudo=$([[ $EUID = 0 ]] || echo sudo)
	$sudo apt-get update -qq
	$sudo apt-get install -y -qq llvm-22
fi
project=$PWD
cd "$SCRATCH"
"$PYTHON" "$project/.ci/checks/mca.py" "$KERNLENS_BINARY"

echo "the demo's report is what llvm-mca makes of the demo's loop"
demo=$project/pipeline/demo
llvm-mca-22 -mtriple=x86_64-unknown-linux-gnu -mcpu=skylake -bottleneck-analysis "$demo/smooth.asm" | diff - "$demo/campaign/stencil/smooth.mca.txt"
