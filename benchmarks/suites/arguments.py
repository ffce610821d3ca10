"""SYCL binaries of 500 MB, which the system's cc links from made-up images and the runtime's structures."""
import random
import struct
import subprocess


def instruction(opcode, *operands):
    return struct.pack(f"<{len(operands) + 1}I", opcode | (len(operands) + 1) << 16, *operands)


def module(name, live, body):
    """SPIR-V with one kernel, whose parameters are arrays of bytes passed by value."""
    text = name.encode().ljust(len(name) // 4 * 4 + 4, b"\0")
    ids = range(10, 10 + 4 * len(live), 4)
    return b"".join([
        struct.pack("<5I", 0x07230203, 0x10400, 0, 999, 0), instruction(14, 2, 2), instruction(15, 6, 1, *struct.unpack(f"<{len(text) // 4}I", text)),
        *(instruction(71, i + 3, 38, 2) for i in ids), instruction(21, 2, 8, 0),
        *(instruction(43, 2, i, size) + instruction(28, i + 1, 2, i) + instruction(32, i + 2, 7, i + 1) for i, size in zip(ids, live)),
        instruction(54, 0, 1, 0, 0), *(instruction(55, i + 2, i + 3) for i in ids), body, instruction(56)])


def link(path, kernels, code_bytes, data_bytes, rng):
    # Instruction lengths vary about as they do in the compiler's output.
    body = b"".join(instruction(61, *rng.choices(range(999), k=rng.choice([1, 2, 3, 4, 4, 5, 5, 6]))) for _ in range(code_bytes // kernels // 19))
    images, rows, rest = [], [], []
    with open(f"{path}.code", "wb") as code:
        for k in range(kernels):
            name = f"Kernel{k}"
            name, sizes = f"_ZTS{len(name)}{name}", rng.choices([1, 4, 4, 8, 8, 8, 16, 24, 48], k=rng.randrange(2, 20))
            dead = [rng.random() < 0.4 for _ in sizes]
            start = code.tell()
            code.write(module(name, [size for size, is_dead in zip(sizes, dead) if not is_dead], body))
            rows += [f".long 1, {size}, {sum(sizes[:i])}" for i, size in enumerate(sizes)]
            images.append(f".short 2, 4, 0, 0\n.quad target, 0, 0, 0, 0, code + {start}, code + {code.tell()}, e{k}, e{k} + 32, s{k}, s{k} + 24")
            rest.append(f"e{k}: .quad 0, n{k}, 0, 0\ns{k}: .quad set, p{k}, p{k} + 32\np{k}: .quad n{k}, m{k}, 2, {8 + (len(sizes) + 7) // 8}\n"
                        f'm{k}: .quad {len(sizes)}, {sum(d << i for i, d in enumerate(dead))}\nn{k}: .asciz "{name}"\n.balign 8')
    with open(f"{path}.data", "wb") as data:
        data.writelines(rng.randbytes(10**6) for _ in range(data_bytes // 10**6))
    source = [".section __CLANG_OFFLOAD_BUNDLE__sycl-spir64, \"a\"", f'code: .incbin "{path}.code"',
              ".section .rodata", f'.incbin "{path}.data"', 'target: .asciz "spir64"', 'set: .asciz "SYCL/kernel param opt"', ".balign 16", ".quad -1, -1",
              *rows, ".long 15, -987654321, -987654321",
              ".section .data.rel.ro", ".balign 8", f".short 1, {kernels}, 0, 0", ".quad images, 0, 0", "images:", *images, *rest, ""]
    subprocess.run(["cc", "-shared", "-nostdlib", "-Wa,--noexecstack", "-x", "assembler", "-", "-o", path], input="\n".join(source), text=True, check=True)
    subprocess.run(["rm", f"{path}.code", f"{path}.data"], check=True)


def make(work, seed):
    rng = random.Random(seed)
    link(work / "code.so", 5000, 500 * 10**6, 0, rng)
    link(work / "data.so", 5000, 20 * 10**6, 480 * 10**6, rng)
    link(work / "many.so", 50_000, 200 * 10**6, 0, rng)
    link(work / "few.so", 5000, 20 * 10**6, 0, rng)
    subprocess.run(["sync"], check=True)


def run(bench):
    make(bench.work, bench.seed)
    for name, what in ("data.so", "mostly data"), ("code.so", "all SPIR-V"):
        bench.against(f"`analyze`, a SYCL binary of 500 MB and 5,000 kernels, {what}", bench.ours(f"analyze {name}"),
                      ("`cat`", bench.measure(["cat", name])[0], 0.33))
    bench.others["`analyze -o`, 5,000 SYCL kernels in 20 MB"] = bench.ours("analyze few.so -o result")
    bench.others["`analyze -o`, 50,000 SYCL kernels in 200 MB"] = bench.ours("analyze many.so -o result")
    bench.others["`export --as sycl-props`, those 50,000"] = bench.ours("export result --as sycl-props")
    bench.api("AnalyzeSycl")
