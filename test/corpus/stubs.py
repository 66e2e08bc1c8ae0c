#!/usr/bin/env python3
"""Measures the stub heuristic against a disassembler, on a seeded sample of a library's fatbins.

usage: stubs.py FATINSPECT NVDISASM LIBRARY ARCH FATBINS

By the disassembly, a kernel is a stub if no instruction of it writes shared or global memory for
ARCH, and one does for another arch. Half of the sample is drawn from the fatbins in which
fatinspect flags a stub, and half from the rest.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from typing import Any

WRITES = re.compile(r"\b(ST|STG|STS|STSM|ATOM[GS]?|REDG?|SUST|LDGSTS|UTMA[A-Z]+|UBLK[A-Z]+)[. ]")
LARGEST_IMAGE = 3_000_000  # the disassembler is slow


def output(*command: str) -> bytes:
    return subprocess.run(command, capture_output=True, check=True).stdout


def writes_by_kernel(tool: str, disassembler: str, library: str, image: str) -> dict[str, bool]:
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(output(tool, "extract", "--stdout", "--image", image, library))
        cubin.flush()
        text = output(disassembler, "--print-code", "--no-dataflow", cubin.name).decode()
    parts = re.split(r"^\s*\.section\s+\.text\.([^,]+),", text, flags=re.M)[1:]
    return {
        name: bool(WRITES.search(body)) for name, body in zip(parts[::2], parts[1::2], strict=True)
    }


def true_stubs(tools: tuple[str, str, str], number: int, fatbin: Any) -> set[str]:
    chosen = fatbin["verdicts"][0]["image"]
    here = writes_by_kernel(*tools, f"{number}.{chosen}")
    inert = {name for name, writes in here.items() if not writes}
    stubs: set[str] = set()
    for index, image in enumerate(fatbin["images"]):
        if inert - stubs and index != chosen and image["kind"] == "cubin":
            there = writes_by_kernel(*tools, f"{number}.{index}")
            stubs |= {name for name in inert if there.get(name)}
    return stubs


def main() -> int:
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    tool, disassembler, library, arch, count = sys.argv[1:]
    listing = json.loads(output(tool, "kernels", "--json", "--gpu", arch, library))
    strata: tuple[list[tuple[int, Any, dict[str, bool]]], ...] = ([], [])
    for number, fatbin in enumerate(listing["files"][0]["fatbins"]):
        verdict = fatbin["verdicts"][0]
        if verdict["verdict"] == "native" and all(
            i["size"] < LARGEST_IMAGE for i in fatbin["images"]
        ):
            flags = {k["name"]: k["stub"] for k in fatbin["images"][verdict["image"]]["kernels"]}
            if flags:
                strata[any(flags.values())].append((number, fatbin, flags))

    tally: Counter[tuple[bool, bool]] = Counter()
    chooser = random.Random(1)
    for stratum in strata:
        for number, fatbin, flags in chooser.sample(stratum, min(int(count) // 2, len(stratum))):
            stubs = true_stubs((tool, disassembler, library), number, fatbin)
            tally.update((flagged, name in stubs) for name, flagged in flags.items())
    found, missed, wrong = tally[True, True], tally[False, True], tally[True, False]
    print(f"{tally.total()} kernels: {found} stubs found, {missed} missed, {wrong} flagged wrongly")
    return 0


if __name__ == "__main__":
    sys.exit(main())
