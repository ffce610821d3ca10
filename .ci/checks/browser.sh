#!/usr/bin/env bash
# The HTML report in headless Chromium.
set -euo pipefail
if ! command -v chromium >/dev/null; then
	sudo=$([[ $EUID = 0 ]] || echo sudo)
	$sudo apt-get update -qq
	$sudo apt-get install -y -qq chromium
fi
go test ./pipeline/browsertest -browser -v -timeout 20m
