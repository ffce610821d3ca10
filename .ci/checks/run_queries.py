"""Run each SQL and Python block of a page, in order, in the current folder: run_queries.py PAGE.

A query must return rows, and a Python block must not raise.
"""
import pathlib
import re
import sys

import duckdb

blocks = re.findall(r"^```(sql|python)\n(.*?)^```", pathlib.Path(sys.argv[1]).read_text(), re.M | re.S)
assert blocks, "the page has no queries"
for language, code in blocks:
    if language == "python":
        exec(code, {})
    elif (rows := duckdb.sql(code)) is not None:
        assert rows.shape[0] > 0, f"no rows from:\n{code}"
        rows.limit(4).show(max_width=160)
print(len(blocks), "blocks ran")
