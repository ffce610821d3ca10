#!/usr/bin/env bash
# Both ways to install give a command that runs the demo outside the checkout.
set -euo pipefail
runs_the_demo() { (cd / && "$1" --version && "$1" demo | cmp - "$SCRATCH/demo.txt"); }
"$KERNLENS_BINARY" demo >"$SCRATCH/demo.txt"

git clone -q "file://$PWD" "$SCRATCH/clone"
cd "$SCRATCH/clone"
GOBIN=$SCRATCH/bin go install ./cmd/kernlens
scripts/release.sh "$SCRATCH/dist"
here=$(go env GOOS)-$(go env GOARCH)
cd "$SCRATCH"
rm -rf clone

runs_the_demo "$SCRATCH/bin/kernlens"
(cd dist && sha256sum --quiet -c SHA256SUMS)
tar -xzf dist/*-"$here".tar.gz
released=$(echo "$SCRATCH"/kernlens-*-"$here")
runs_the_demo "$released/kernlens"
bash -n "$released/completions/kernlens.bash"
if ldd "$released/kernlens" >/dev/null 2>&1; then
	echo "the released binary is not static" >&2
	exit 1
fi
