#!/usr/bin/env python3
"""Measures time and memory on a file like libtorch_cuda.so, and on one ten times as large.

Usage: test/robust/scale.py FATINSPECT

The files are sparse, and take about 350 MB in $TMPDIR. It needs GNU time.
"""

import json
import resource
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

IMAGES = Path(__file__).resolve().parents[2] / "cubin/driver-truth/images"
ARCHS = (75, 80, 90, 100, 120)
ENTRIES = 3835  # as in PyTorch 2.10's libtorch_cuda.so, which has 630 MB
ENTRY_SIZE = 164_280
FATBIN_SIZE = 16 + len(ARCHS) * ENTRY_SIZE
START = 4096
COMMANDS = (
    ["list"],
    ["check", "--gpu", "sm_90"],
    ["check", "--gpu", "sm_90", "--deep"],
    ["kernels"],
    ["size"],
)


def padded_entry(arch: int) -> bytes:
    """A real entry, whose header claims the hole that will follow it as padding."""
    entry = bytearray((IMAGES / f"cubin_{arch}.fatbin").read_bytes()[16:])
    (header_size,) = struct.unpack_from("<I", entry, 4)
    struct.pack_into("<Q", entry, 8, ENTRY_SIZE - header_size)
    return bytes(entry)


def section(name: int, kind: int, offset: int, size: int) -> bytes:
    return struct.pack("<IIQQQQIIQQ", name, kind, 0, 0, offset, size, 0, 0, 8, 0)


def write_library(path: Path, fatbin_count: int) -> None:
    names = b"\0.nv_fatbin\0.shstrtab\0"
    entries = [padded_entry(arch) for arch in ARCHS]
    end = START + fatbin_count * FATBIN_SIZE
    with path.open("wb") as file:
        file.write(b"\x7fELF\2\1\1".ljust(16, b"\0"))
        file.write(struct.pack("<HHIQQQIHHHHHH", 3, 62, 1, 0, 0, end, 0, 64, 56, 0, 64, 3, 2))
        file.write(names)
        for offset in range(START, end, FATBIN_SIZE):
            file.seek(offset)
            file.write(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, FATBIN_SIZE - 16))
            for index, entry in enumerate(entries):
                file.seek(offset + 16 + index * ENTRY_SIZE)
                file.write(entry)
        file.seek(end)
        file.write(bytes(64) + section(1, 1, START, end - START) + section(12, 3, 64, len(names)))


def check_listing(tool: str, path: Path, fatbin_count: int) -> None:
    listing = json.loads(subprocess.check_output([tool, "list", "--json", path]))
    found = [(each["offset"], len(each["images"])) for each in listing["files"][0]["fatbins"]]
    if found != [(START + i * FATBIN_SIZE, len(ARCHS)) for i in range(fatbin_count)]:
        sys.exit(f"{path}: the listing is not what was written")


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(tool: str, command: list[str], path: Path) -> tuple[float, float]:
    """The least of three runs, in seconds of processor time and in MB of resident memory."""
    runs = []
    for _ in range(3):
        start = processor_seconds()
        done = subprocess.run(
            ["time", "-f", "%M", tool, *command, path],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=True,
        )
        runs.append((processor_seconds() - start, int(done.stderr.split()[-1]) * 1024 / 1e6))
    return min(runs)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    tool = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        for factor in (1, 10):
            path = Path(folder, f"times-{factor}.so")
            fatbin_count = factor * ENTRIES // len(ARCHS)
            write_library(path, fatbin_count)
            check_listing(tool, path, fatbin_count)
            print(f"{path.stat().st_size / 1e9:.2f} GB, {factor * ENTRIES} entries")
            for command in COMMANDS:
                seconds, megabytes = measure(tool, command, path)
                print(f"  {' '.join(command):26}{seconds:8.3f} s{megabytes:8.1f} MB", flush=True)


if __name__ == "__main__":
    main()
