#!/usr/bin/env bash
# The p-values, adjusted p-values, medians, intervals and verdicts of compare against SciPy's.
set -euo pipefail
"$PYTHON" .ci/checks/compare_with_scipy.py "$KERNLENS_BINARY" "$SCRATCH"
