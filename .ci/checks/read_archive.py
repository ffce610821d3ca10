#!/usr/bin/env python3
"""Restore a campaign by docs/archive-format.md alone: read_archive.py ARCHIVE NAME DIR.

It shares no code with kernlens, decompresses with the zstd program, and asserts what the page promises.
"""
import hashlib
import json
import os
import pathlib
import struct
import subprocess
import sys
import urllib.parse
import zlib

DIFFERENCE, PLANES = 1, 2


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def unzstd(data, window):
    return subprocess.run(["zstd", "-dcq", f"--memory={window}"], input=data, stdout=subprocess.PIPE, check=True).stdout


def read_pack(archive, name):
    data = (archive / "packs" / name[:2] / f"{name}.pack").read_bytes()
    assert sha256(data) == name and data[:8] == b"KLPACK1\n"
    count, crc = struct.unpack("<II", data[-8:])
    table, at = data[-8 - 12 * count:-8], 8
    assert zlib.crc32(table) == crc
    for prefix, offset in struct.iter_unpack("<8sI", table):
        chunk_id, flags, size, stored = struct.unpack_from("<32sBII", data, at)
        assert offset == at and chunk_id[:8] == prefix and flags < 4
        base = data[at + 41:at + 73] if flags & DIFFERENCE else b""
        at += 41 + len(base) + stored
        yield chunk_id.hex(), (flags, size, base.hex(), data[at - stored:at])
    assert at == len(data) - 8 - len(table)


def read_chunk(records, chunk_id, as_base=False):
    flags, size, base, payload = next(r for r in records[chunk_id] if not (as_base and r[0] & DIFFERENCE))
    data = unzstd(payload, 1 << 20)
    assert len(data) == size
    if flags & PLANES:
        n, planes, data = size // 8, data, bytearray(data)
        for p in range(8):
            data[p:8 * n:8] = planes[p * n:(p + 1) * n]
    if flags & DIFFERENCE:
        data = (int.from_bytes(data, "little") ^ int.from_bytes(read_chunk(records, base, True), "little")).to_bytes(size, "little")
    assert sha256(data) == chunk_id
    return bytes(data)


def restore(archive, name, target):
    assert json.loads((archive / "kernlens-archive.json").read_text()) == {"format": "kernlens-archive", "version": 1}
    folder = archive / "campaigns" / name
    sums = {path: digest for digest, path in (line.split("  ") for line in (folder / "SHA256SUMS").read_text().splitlines())}
    assert sums == {str(p.relative_to(folder)): sha256(p.read_bytes()) for p in folder.rglob("*") if p.is_file() and p.name != "SHA256SUMS"}
    assert sums["files-1.zst"] == sums["files-2.zst"]
    campaign, records = json.loads((folder / "campaign.json").read_text()), {}
    for pack in campaign["packs"]:
        for chunk_id, record in read_pack(archive, pack):
            records.setdefault(chunk_id, []).append(record)

    made, sizes = [], []
    for line in unzstd((folder / "files-1.zst").read_bytes(), 8 << 20).decode("ascii").splitlines():
        kind, mode, _, _, seconds, nanoseconds, path, *rest = line.split(" ")
        path = os.path.normpath(os.path.join(os.fsencode(target), urllib.parse.unquote_to_bytes(path)))
        if kind == "d":
            os.mkdir(path)
        elif kind == "l":
            os.symlink(urllib.parse.unquote_to_bytes(*rest), path)
        else:
            data = b"".join(read_chunk(records, chunk.split(":")[0]) for chunk in rest)
            assert len(data) == sum(int(chunk.split(":")[1]) for chunk in rest)
            sizes.append(len(data))
            if kind == "o":
                continue
            with open(path, "xb") as file:
                file.write(data)
        made.append((path, kind, int(mode, 8), int(seconds) * 10**9 + int(nanoseconds)))
    for path, kind, mode, time in reversed(made):
        os.utime(path, ns=(time, time), follow_symlinks=False)
        if kind != "l":
            os.chmod(path, mode)
    assert (len(sizes), sum(sizes)) == (campaign["files"], campaign["bytes"])
    print(f"{name}: {len(sizes)} files; flags seen:", *sorted({r[0] for copies in records.values() for r in copies}))


if __name__ == "__main__":
    restore(pathlib.Path(sys.argv[1]), sys.argv[2], sys.argv[3])
