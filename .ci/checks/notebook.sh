#!/usr/bin/env bash
# Runs examples/notebook.ipynb from top to bottom.
set -euo pipefail
python=$TOOLS/notebook/bin/python
if ! "$python" -c 'import duckdb, ipykernel, matplotlib, nbclient, pandas, pyarrow' 2>/dev/null; then
	conda=$(command -v micromamba || command -v conda) || { echo "install micromamba or conda first" >&2; exit 1; }
	rm -rf "$TOOLS/notebook"
	"$conda" create -y -q -p "$TOOLS/notebook" -c conda-forge python=3.12 ipykernel matplotlib-base nbclient pandas pyarrow python-duckdb
fi
ln -s "$KERNLENS_BINARY" "$SCRATCH/kernlens"
PATH=$SCRATCH:${python%/*}:$PATH "$python" - examples/notebook.ipynb "$SCRATCH/executed.ipynb" <<'PYTHON'
import sys
import nbclient, nbformat

notebook = nbclient.execute(nbformat.read(sys.argv[1], as_version=4), timeout=300)
nbformat.write(notebook, sys.argv[2])
outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
text = "\n".join(output.get("text/plain", "") for output in outputs)
# The demo's histogram has 394 in this bin, and its replay 393.
assert any("bins[3]" in line and "394" in line and "393" in line for line in text.splitlines()), text
assert sum("image/png" in output for output in outputs) == 3
PYTHON
