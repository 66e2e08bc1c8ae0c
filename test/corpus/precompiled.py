#!/usr/bin/env python3
"""Compares the machine code that `precompile` makes with that which a library ships.

usage: precompiled.py FATINSPECT LIBRARY ARCH PTXAS [COUNT]

It takes a seeded sample of the fatbins that have PTX and a cubin for ARCH (such as 80), removes all
but that PTX, and precompiles it. PTXAS must be the release that built the library.
"""

import json
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

PTX, CUBIN = 1, 2
SAMPLED_SIZES = range(10_000, 3_000_000)


def entries(data: bytes, start: int) -> Iterator[tuple[int, int, bytes]]:
    """The kind, arch and bytes of each entry of the fatbin at `start`."""
    at, end = start + 16, start + 16 + struct.unpack_from("<Q", data, start + 8)[0]
    while at < end:
        kind, header, payload, arch = struct.unpack_from("<H2xIQ12xI", data, at)
        yield kind, arch, data[at : at + header + payload]
        at += header + payload


def machine_code(cubin: bytes) -> dict[bytes, bytes]:
    """The instructions and constants, by the names of their sections."""
    table, count, names = struct.unpack_from("<Q12xHH", cubin, 0x28)
    rows = [struct.unpack_from("<I20xQQ", cubin, table + 64 * i) for i in range(count)]
    sections = {
        cubin[rows[names][1] + name : cubin.index(0, rows[names][1] + name)]: cubin[at : at + size]
        for name, at, size in rows
    }
    return {k: v for k, v in sections.items() if k.startswith((b".text.", b".nv.constant"))}


def main(tool: str, library: str, arch: str, ptxas: str, count: str = "12") -> int:
    data = Path(library).read_bytes()
    (listed,) = json.loads(subprocess.check_output([tool, "list", "--json", library]))["files"]
    pairs = []
    for found in listed["fatbins"]:
        sizes = [image["size"] for image in found["images"] if image["kind"] == "ptx"]
        if found["role"] == "registered" and sizes and max(sizes) in SAMPLED_SIZES:
            own = {
                kind: raw for kind, its, raw in entries(data, found["offset"]) if its == int(arch)
            }
            pairs += [own] if own.keys() == {PTX, CUBIN} else []
    sample = random.Random(1).sample(pairs, min(int(count), len(pairs)))

    def cubins(folder: Path, kind: int) -> list[dict[bytes, bytes]]:
        path = folder / f"{kind}.fatbin"
        starts = (struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(pair[kind])) for pair in sample)
        path.write_bytes(b"".join(a + b[kind] for a, b in zip(starts, sample, strict=True)))
        commands = [["extract", path, "--kind=cubin", "-o", folder / str(kind)]]
        if kind == PTX:
            commands.insert(
                0, ["precompile", path, f"--gpu={arch}", "--in-place", "--ptxas", ptxas]
            )
        for command in commands:
            subprocess.run([tool, *map(str, command)], check=True, stdout=subprocess.DEVNULL)
        files = sorted(
            (folder / str(kind)).iterdir(), key=lambda file: int(file.name.split(".")[2])
        )
        return [machine_code(file.read_bytes()) for file in files]

    with tempfile.TemporaryDirectory() as name:
        made, shipped = cubins(Path(name), PTX), cubins(Path(name), CUBIN)
    same = sum(a == b for a, b in zip(made, shipped, strict=True))
    functions = sum(section.startswith(b".text.") for code in shipped for section in code)
    print(f"{same} of {len(sample)} cubins, with {functions} functions, have the shipped code")
    return int(not sample or same < len(sample))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 4 else __doc__)
