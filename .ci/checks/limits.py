"""Inputs far past the limits, under a cap on memory and time: limits.py KERNLENS SCRATCH, from the project's root.

Each must end with a message, and never with a pass, a crash or the cap.
"""
import pathlib
import resource
import shutil
import subprocess
import sys

KERNLENS, WORK = sys.argv[1], pathlib.Path(sys.argv[2]) / "input"
CAP_BYTES, CAP_SECONDS, SIZE = 768 << 20, 60, 200 << 20
RECORDING = pathlib.Path("testdata/record/v23-saxpy-match")
STEM = next(RECORDING.glob("*.image")).stem

# The file, its start, what it then repeats, and what the message says.
CASES = {
    "a long descriptor": (STEM + ".json", '{"Name":"', "k", "16777216"),
    "endless globals": (STEM + ".globals", "\xff\xff\xff\x7f", "\x01", "no end"),
    "one line of a report": ("report.txt", "=== Kernel Record Report ===\n", "x", "report"),
    "an endless report": ("report.txt", "=== Kernel Record Report ===\nTotal Instances: 1\n", "1_2.json, k, 1, 1\n", "500000"),
    "one line of a GTPin dump": ("dump.txt", "Channels (SIMD operations) executed by kernels/BBLs\n====\n", "1 ", ""),
    "one row of a CSV": ("dump.csv", '"ID","Kernel Name","smsp__inst_executed.sum"\n', '"1",', ""),
    "one cell of a CSV": ("dump.csv", '"ID","Kernel Name","smsp__inst_executed.sum"\n"', "k", ""),
    "one property": ("a.prop", "[SYCL/kernel param opt]\nk=2|", "A", ""),
    "a deep IR type": ("a.ll", "define spir_kernel void @_ZTS1K(ptr byval(", "{ ", ""),
    "an endless header": ("a.h", "// This is auto-generated SYCL integration header.\nconst kernel_param_desc_t kernel_signatures[] = {\n//--- _ZTS1K\n",
                          "{ kernel_param_kind_t::kind_std_layout, 4, 0 },\n", ""),
    "one callback": ("run.log", "Callback DataOp: target_id=1 host_op_id=1 ", "src=0x1 ", ""),
    "regions that never end": ("run.log", "", "Callback Target: target_id=1 kind=1 endpoint=1 device_num=0 code=0x1\n", ""),
    "deep JSON": ("a.json", '{"CodeRegions":', "[", ""),
    "a long JSON string": ("a.json", '{"CodeRegions":[{"Name":"', "k", "1 MiB"),
    "endless instructions": ("a.json", '{"CodeRegions":[{"Instructions":[', '"nop",', "128 MiB"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))


failed = False
for name, (file, start, repeated, says) in CASES.items():
    shutil.copytree(RECORDING, WORK)
    (WORK / file).write_bytes((start + repeated * (SIZE // len(repeated))).encode("latin-1"))
    done = subprocess.run([KERNLENS, "analyze", WORK / file, "--jobs", "2"], capture_output=True, text=True, preexec_fn=cap, timeout=CAP_SECONDS)
    shutil.rmtree(WORK)
    message = next((line for line in done.stderr.splitlines() if f"{file}:" in line and " error: " in line), "")
    fine = done.returncode in (2, 3) and "goroutine " not in done.stderr and message and len(message) < 1000 and says in message
    print("ok  " if fine else "FAIL", f"{name}: exit {done.returncode}:", (message or done.stderr)[:200], flush=True)
    failed |= not fine
sys.exit(failed)
