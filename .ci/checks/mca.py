"""Runs llvm-mca-22 with and without -json, and holds kernlens's tables and export to the text.

Each loop is built so that its limit is known. Usage: mca.py KERNLENS, in an empty folder.
"""
import json
import math
import pathlib
import re
import subprocess
import sys

import duckdb

KERNLENS = sys.argv[1]
X86, ARM, GPU = "-mtriple=x86_64 -mcpu=", "-mtriple=aarch64 -mcpu=", "-mtriple=amdgcn-amd-amdhsa -mcpu="
DIVIDES = "vdivpd %ymm0, %ymm1, %ymm2; vdivpd %ymm0, %ymm1, %ymm3; addq $1, %rax"
CHASE = "addq 8(%rdi), %rax; movq (%rdi), %rdi; testq %rdi, %rdi"
HISTOGRAM = "movzbl (%rsi,%rax), %ecx; incl (%rdi,%rcx,4); incq %rax"
DOT = "vmovsd (%rdi,%rax,8), %xmm1; vfmadd231sd (%rsi,%rax,8), %xmm1, %xmm0; incq %rax; cmpq %rax, %rdx"
WIDE = "vpaddd %xmm0, %xmm1, %xmm2; leaq 1(%rsi), %rax; movq (%rdi), %rbx; movl $1, %ecx; " * 3
GPU_LOAD = "global_load_dword v1, v[2:3], off; s_waitcnt vmcnt(0); v_add_f32 v1, v1, v4"

# name: flags, loop, verdict, limited_by, limiting instructions
LOOPS = {
    "divider": (X86 + "skylake", DIVIDES, "resource_bound", "SKLFPDivider", [0, 1]),
    "divider_jaguar": (X86 + "btver2", DIVIDES, "resource_bound", "JFPM", [0, 1]),
    "stores": (X86 + "znver4", "vmovups %ymm0, (%rdi); vmovups %ymm0, 32(%rdi); vmovups %ymm0, 64(%rdi)", "resource_bound", "Zn4FPSt", [0, 1, 2]),
    "chase": (X86 + "znver4", CHASE, "register_bound", "%rdi", [1]),
    "chase_intel": (X86 + "icelake-server -output-asm-variant=1", CHASE, "register_bound", "rdi", [1]),
    "dot": (X86 + "sapphirerapids", DOT, "register_bound", "%xmm0", [1]),
    "short_chain": (X86 + "haswell -iterations=30", "imulq %rbx, %rax", "register_bound", "%rax", [0]),
    "histogram": (X86 + "skylake -noalias=false", HISTOGRAM, "memory_bound", None, None),
    "spill": (X86 + "znver3 -noalias=false", "movq %rax, (%rsp); movq (%rsp), %rax; incq %rcx", "memory_bound", None, [0, 1]),
    "two_rounds": (X86 + "skylake", "vmulsd %xmm0, %xmm2, %xmm3; vaddsd %xmm1, %xmm2, %xmm0; vmovapd %xmm3, %xmm1; decq %rdi", "register_bound", None, [0, 1, 2]),
    "narrow": (X86 + "skylake -dispatch=2", WIDE, "dispatch_bound", "width", []),
    "load_queue": (X86 + "skylake -lqueue=1", "movq (%rdi), %rax; movq 8(%rdi), %rbx", "dispatch_bound", "LQ", []),
    "hash_arm": (ARM + "neoverse-v2", "ldrb w9, [x8], #1; eor x9, x0, x9; mul x0, x9, x10", "register_bound", "x0", [1, 2]),
    "horner_arm": (ARM + "apple-m1", "ldr d2, [x0], #8; fmadd d1, d1, d0, d2; subs x1, x1, #1", "register_bound", "d1", [1]),
    "in_order_arm": (ARM + "cortex-a55", "fadd d0, d0, d1; add x0, x0, #1", "register_bound", "d0", [0]),
    "riscv": ("-mtriple=riscv64 -mcpu=sifive-p670", "ld a2, 8(a0); ld a0, 0(a0); add a1, a1, a2", "register_bound", "a0", [1]),
    "power": ("-mtriple=powerpc64le -mcpu=pwr9", "mulld 3, 3, 4; addi 5, 5, 1", "register_bound", None, [0]),
    "z": ("-mtriple=s390x -mcpu=z15", "adbr %f0, %f2; aghi %r2, 1", "register_bound", None, [0]),
    "cdna3": (GPU + "gfx942", GPU_LOAD, "not_analysed", "USH", [0]),
    "rdna3": (GPU + "gfx1100", GPU_LOAD, "not_analysed", "RAT", [0]),
}
# Each of these changes what the report has, or how its text is laid out.
LAYOUTS = [
    "-all-views -all-stats", "-show-encoding", "-show-barriers", "-show-encoding -show-barriers", "-instruction-info=false",
    "-resource-pressure=false", "-summary-view=false", "-timeline-max-iterations=3", "-iterations=1", "-iterations=20000",
    "-instruction-tables", "-instruction-tables=full", "-instruction-tables=full -show-encoding -show-barriers",
]
LAYOUT_LOOP = f"# LLVM-MCA-BEGIN a - b\n{DOT}\n# LLVM-MCA-END\n# LLVM-MCA-BEGIN\n{HISTOGRAM}; mfence; lfence; nop\n# LLVM-MCA-END"
SHARES = {"pressure_share": "Cycles with backend pressure increase", "resource_share": "Resource Pressure", "data_share": "Data Dependencies:",
          "register_share": "Register Dependencies", "memory_share": "Memory Dependencies"}
failures = []


def expect(what, got, want):
    if got != want:
        failures.append(f"{what}:\n  got  {got}\n  want {want}")


def simulate(name, flags, loop):
    for suffix, form in ((".json", ["-json"]), (".txt", [])):
        command = ["llvm-mca-22", "-bottleneck-analysis", "-dispatch-stats", "-timeline", "-timeline-max-cycles=0", *flags.split(), *form]
        done = subprocess.run(command, input=loop.replace("; ", "\n") + "\n", text=True, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        pathlib.Path("reports", name + suffix).write_text(done.stdout)


def select(table, columns, source, rest=""):
    return duckdb.execute(f"select {columns} from 'result/{table}.parquet' where source = ? {rest}", [source]).fetchall()


def printed(value, decimals):
    """As llvm-mca prints it, with halves rounded up."""
    return None if value is None else f"{math.floor(value * 10**decimals + 0.5) / 10**decimals:.{decimals}f}"


def check_against_text(source, text):
    def found(table, column, scale, decimals):
        return [printed(v * scale, decimals) for v, in select(table, column, source, f"and {column} is not null")]

    for column, label in SHARES.items():
        expect(f"{source} {column}", found("bottlenecks", column, 100, 2), re.findall(rf"{label} +\[ ([\d.]+)%", text))
    expect(f"{source} busy", found("busy_resources", "share", 100, 2), re.findall(r"^  - \S+  \[ ([\d.]+)%", text, re.M))
    expect(f"{source} ipc", found("bottlenecks", "ipc", 1, 2), re.findall(r"^IPC: +(\S+)", text, re.M))
    expect(f"{source} limit", found("bottlenecks", "block_rthroughput", 1, 1), re.findall(r"^Block RThroughput: (\S+)", text, re.M))
    arrows = re.findall(r"^ \+----> (\d+)\..*## (\w+) (?:interference:  (\S+))?", text, re.M)
    expect(f"{source} edges", select("critical_edges", "to_instruction, kind, resource", source),
           [(int(to), kind.lower(), resource or None) for to, kind, resource in arrows])
    waits = re.findall(r"^\d+\. +\d+ +[\d.]+ +([\d.]+) +[\d.]+ ", text, re.M)
    expect(f"{source} waits", found("region_instructions", "resource_wait", 1, 1), waits)


def check_forms_agree(name):
    for table, columns in {
        "bottlenecks": "region, name, instructions, iterations, total_uops, verdict, limited_by, analysis, columns('^stall_'), columns('_share$')",
        "critical_edges": "region, step, from_instruction, to_instruction, loop_carried, from_id, to_id",
        "region_instructions": "region, instruction, trim(assembly), limiting, uops, latency, may_load, may_store, side_effects, executions",
        "busy_resources": "region, resource, share",
        "resource_pressure": "region, instruction, resource, floor(cycles * 100 + 0.5)",
    }.items():
        rest = "and cycles >= 0.005" if table == "resource_pressure" else ""
        expect(f"{name} {table}", select(table, columns, name + ".json", rest), select(table, columns, name + ".txt", rest))


def check_export(name):
    report = pathlib.Path("reports", name + ".json").read_text()
    exported = subprocess.run([KERNLENS, "export", "result", "--as", "mca-json", "--source", name + ".json"], check=True, stdout=subprocess.PIPE)
    expect(f"{name} export", json.loads(exported.stdout), json.loads(report[report.index("{\n"):]))


pathlib.Path("reports").mkdir()
for name, (flags, loop, *_) in LOOPS.items():
    simulate(name, flags, loop)
for flags in LAYOUTS:
    simulate("layout" + flags.replace(" ", ""), f"{X86}skylake {flags}", LAYOUT_LOOP)
subprocess.run([KERNLENS, "analyze", "reports", "-o", "result"], stdout=subprocess.DEVNULL)
expect("errors", duckdb.sql("select source, line, message from 'result/diagnostics.parquet' where severity = 'error'").fetchall(), [])

for path in sorted(pathlib.Path("reports").glob("*.txt")):
    for source in (path.name, path.stem + ".json"):
        check_against_text(source, path.read_text())
    check_forms_agree(path.stem)
    check_export(path.stem)
for name, (_, _, verdict, limited_by, limiting) in LOOPS.items():
    expect(f"{name} verdict", select("bottlenecks", "verdict, limited_by", name + ".json"), [(verdict, limited_by)])
    if limiting is not None:
        expect(f"{name} limiting", [i for i, in select("region_instructions", "instruction", name + ".json", "and limiting")], limiting)
if failures:
    sys.exit("\n".join(failures))
print(f"{len(LOOPS)} loops and {len(LAYOUTS)} layouts: JSON, text and export agree")
