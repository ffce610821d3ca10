#!/usr/bin/env bash
# The database comes as a Go module, so that a machine with only a module proxy has it too.
set -euo pipefail
version=v1.11.0
govulncheck=$TOOLS/govulncheck-$version/govulncheck
[[ -x $govulncheck ]] || GOBIN=${govulncheck%/*} go install "golang.org/x/vuln/cmd/govulncheck@$version"
if ! database=$(cd "$SCRATCH" && go mod download -json golang.org/x/vulndb@latest | sed -n 's/^\t"Dir": "\(.*\)",$/\1/p'); then
	echo "SKIPPED: the vulnerability database cannot be had here"
	exit 0
fi
"$govulncheck" -db "file://$database/data/osv" ./cmd/kernlens >"$SCRATCH/found" || (($? == 3))
grep -v '^ *#' "$SCRATCH/found"
# The standard library's are cured by building with a newer Go, which is the builder's choice. A module's are ours to cure.
! grep -q '^  Module: ' "$SCRATCH/found"
