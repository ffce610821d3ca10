"""Each report format, on results of 20,000 kernels."""
import subprocess

FORMATS = ("text", "markdown", "junit", "json", "html")


def run(bench):
    bench.make("records")
    for line in ("analyze records -o analysis", "analyze records -o again", "compare --base analysis --new again -o comparison"):
        subprocess.run([bench.binary, *line.split()], cwd=bench.work, check=True, capture_output=True)
    for result in ("analysis", "comparison"):
        for name in FORMATS:
            line = f"report {result} --format {name}"
            size = len(subprocess.run([bench.binary, *line.split()], cwd=bench.work, check=True, capture_output=True).stdout)
            bench.others[f"`report --format {name}`, {result} of 20,000 kernels ({size / 1e3:,.0f} kB)"] = bench.ours(line)
    bench.api("Report")
