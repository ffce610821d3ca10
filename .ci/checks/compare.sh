#!/usr/bin/env bash
# The p-values, adjusted p-values, medians, intervals and verdicts of compare against SciPy's.
set -euo pipefail
python=$PYTHON
if ! "$python" -c 'import scipy' 2>/dev/null; then
	python=$TOOLS/scipy/bin/python
	[[ -x $python ]] || "$(command -v micromamba || command -v conda)" create -y -q -p "$TOOLS/scipy" -c conda-forge python=3.12 scipy pyarrow
fi
"$python" .ci/checks/compare_with_scipy.py "$KERNLENS_BINARY" "$SCRATCH"
