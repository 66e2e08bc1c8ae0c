#!/usr/bin/env python3
"""Measures time and memory on an input, and on one ten times as large: on a file like
libtorch_cuda.so, on failing cubins, on an environment of failing libraries, and on a package that
is slimmed.

Usage: test/robust/scale.py FATINSPECT [size|files|doctor|slim]

The files take up to 1 GB in $TMPDIR. It needs GNU time.
"""

import base64
import hashlib
import json
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

IMAGES = Path(__file__).resolve().parents[2] / "cubin/driver-truth/images"
ARCHS = (75, 80, 90, 100, 120)
ENTRIES = 3835  # as in PyTorch 2.10's libtorch_cuda.so, which has 630 MB
ENTRY_SIZE = 164_280
FATBIN_SIZE = 16 + len(ARCHS) * ENTRY_SIZE
START = 4096
CHECK = ["check", "--gpu", "T4"]
Commands = Sequence[list[str]]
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


def measure(
    tool: str, command: list[str], path: Path, status: int = 0, runs: int = 3
) -> tuple[float, float]:
    """The least of some runs, in seconds of processor time and in MB of resident memory."""
    figures = []
    for _ in range(runs):
        start = processor_seconds()
        done = subprocess.run(
            ["time", "-f", "%M", tool, *command, path],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            stdin=subprocess.DEVNULL,
        )
        if done.returncode != status:
            sys.exit(f"{command}: exit status {done.returncode}: {done.stderr.decode()}")
        figures.append((processor_seconds() - start, int(done.stderr.split()[-1]) * 1024 / 1e6))
    return min(figures)


def write_cubins(folder: Path, count: int) -> None:
    cubin = (IMAGES / "cubin_90_124.cubin").read_bytes()
    for number in range(count):
        path = folder / str(number // 1000) / f"k{number}.cubin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cubin)


def write_environment(folder: Path, count: int) -> None:
    """Installed packages of ten libraries each. All lack the GPU, and a library that they need."""
    site = folder / "lib/python3.12/site-packages"
    site.mkdir(parents=True)
    source = f'.section .nv_fatbin,"a"\n.incbin "{IMAGES / "cubin_90.fatbin"}"\n'
    link = ["cc", "-shared", "-nostdlib", "-Wl,-z,noexecstack,-z,noseparate-code,--no-as-needed"]
    needed, built = folder / "needed", folder / "built"
    subprocess.run(
        [*link, "-Wl,-soname,libcublas.so.12", "-xc", "/dev/null", "-o", needed], check=True
    )
    subprocess.run(
        [*link, needed, "-xassembler", "-", "-o", built], input=source.encode(), check=True
    )
    for number in range(count // 10):
        names = [f"p{number}/lib{number}_{each}.so" for each in range(10)]
        (site / f"p{number}").mkdir()
        (site / f"p{number}-1.0.dist-info").mkdir()
        (site / f"p{number}-1.0.dist-info/RECORD").write_text("".join(f"{n},,\n" for n in names))
        for name in names:
            (site / name).write_bytes(built.read_bytes())


def write_package(folder: Path, count: int) -> None:
    """One installed package, all of whose libraries lose an image."""
    (folder / "p").mkdir(parents=True)
    (folder / "p-1.0.dist-info").mkdir()
    fatbins = [(IMAGES / f"cubin_{arch}.fatbin").read_bytes()[16:] for arch in (*ARCHS, *ARCHS)]
    body = b"".join(fatbins)
    (folder / "code").write_bytes(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body)
    source = b'.section .nv_fatbin,"a"\n.incbin "code"\n'
    link = ["cc", "-shared", "-nostdlib", "-Wl,-z,noexecstack", "-xassembler", "-", "-o", "code.so"]
    subprocess.run(link, input=source, check=True, cwd=folder)
    library = (folder / "code.so").read_bytes()
    digest = base64.urlsafe_b64encode(hashlib.sha256(library).digest()).decode().rstrip("=")
    for name in ("code", "code.so"):
        (folder / name).unlink()
    with (folder / "p-1.0.dist-info/RECORD").open("w") as record:
        for number in range(count):
            (folder / f"p/lib{number}.so").write_bytes(library)
            print(f"p/lib{number}.so,sha256={digest},{len(library)}", file=record)


def compare_slimming(count: int) -> None:
    """Each run needs an input that is not slimmed yet."""
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_package(folder / "package", factor * count)
            wheel = Path(shutil.make_archive(f"{name}/p", "zip", folder / "package"))
            wheel = wheel.rename(folder / "p-1.0-py3-none-any.whl")
            for target, path in (
                ("-o" + name + "/out/", wheel),
                ("--in-place", folder / "package"),
            ):
                seconds, size = measure(sys.argv[1], ["slim", "-gH100", target], path, runs=1)
                what = (
                    f"slim {target[:2] if path == wheel else target} of {factor * count} libraries"
                )
                print(f"  {what:50}{seconds:8.3f} s{size:8.1f} MB", flush=True)


def write_large_library(path: Path, entries: int) -> None:
    write_library(path, entries // len(ARCHS))
    check_listing(sys.argv[1], path, entries // len(ARCHS))


def compare(
    title: str, write: Callable[[Path, int], None], count: int, commands: Commands, status: int
) -> None:
    results = []
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "input")
            write(path, factor * count)
            results.append(
                [
                    measure(sys.argv[1], [word.format(path) for word in command], path, status)
                    for command in commands
                ]
            )
    print(f"{count} and {10 * count} {title}")
    for command, small, large in zip(commands, *results):
        figures = "".join(f"{seconds:8.3f} s{size:8.1f} MB" for seconds, size in (small, large))
        print(f"  {' '.join(command):50}{figures}{large[0] / small[0]:6.1f}x", flush=True)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = sys.argv[2:] or ["size", "files", "doctor", "slim"]
    if "size" in parts:
        compare("entries", write_large_library, ENTRIES, COMMANDS, 0)
    if "files" in parts:
        formats = ([], ["--json"], ["--junit", "-"], ["--markdown", "-"])
        compare("failing cubins", write_cubins, 10_000, [[*CHECK, *each] for each in formats], 1)
        others = [[*CHECK, "--write-baseline", "{}.b"], [*CHECK, "--baseline", "{}.b"]]
        others += [["--gpu", "T4"], ["diff", "--gpu", "H100", "{}"]]
        compare("failing cubins", write_cubins, 10_000, others, 0)
    if "doctor" in parts:
        doctor = ["doctor", "--gpu", "T4"]
        compare("failing libraries", write_environment, 10_000, [doctor, [*doctor, "--json"]], 1)
    if "slim" in parts:
        compare_slimming(1000)


if __name__ == "__main__":
    main()
