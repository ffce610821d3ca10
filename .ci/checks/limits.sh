#!/usr/bin/env bash
set -euo pipefail
"$PYTHON" .ci/checks/limits.py "$KERNLENS_BINARY" "$SCRATCH"
