#!/usr/bin/env bash
# Builds a static tarball for each platform, and their checksums: scripts/release.sh [DIR]
set -euo pipefail
out=$(mkdir -p "${1:-dist}" && cd "${1:-dist}" && pwd)
cd "$(dirname "$0")/.."
export CGO_ENABLED=0
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

go build -trimpath -o "$stage/kernlens" ./cmd/kernlens
version=$("$stage/kernlens" --version | awk '{print $3}')

for platform in linux-amd64 linux-arm64 darwin-arm64; do
	name=kernlens-$version-$platform
	root=$stage/$name
	mkdir -p "$root/completions" "$root/licenses/go"
	for shell in bash zsh fish; do
		"$stage/kernlens" completion $shell >"$root/completions/kernlens.$shell"
	done
	cp -R README.md CHANGELOG.md LICENSE docs "$root"
	cp "$(go env GOROOT)/LICENSE" "$root/licenses/go"

	export GOOS=${platform%-*} GOARCH=${platform#*-}
	go build -trimpath -ldflags='-s -w' -o "$root/kernlens" ./cmd/kernlens
	# The binary holds its libraries, whose licences ask to go with it.
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/kernlens | sort -u |
		while read -r module folder; do
			mkdir -p "$root/licenses/$module"
			find "$folder" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cp {} "$root/licenses/$module" \;
		done
	unset GOOS GOARCH

	tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
done
cd "$out"
$(command -v sha256sum || echo shasum -a 256) kernlens-"$version"-*.tar.gz | tee SHA256SUMS
