#!/usr/bin/env python3
"""Measures the stub heuristic against a disassembler, on a seeded sample of a library's fatbins.

usage: stubs.py FATINSPECT NVDISASM LIBRARY ARCH OTHER_ARCH FATBINS

By the disassembly, a kernel is a stub if no instruction of it writes shared or global memory for
ARCH, and one does for OTHER_ARCH. Half of the sample is drawn from the fatbins in which fatinspect
flags a stub, and half from the rest.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter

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


def main() -> int:
    if len(sys.argv) != 7:
        sys.exit(__doc__)
    tool, disassembler, library, arch, other, count = sys.argv[1:]
    listing = json.loads(output(tool, "kernels", "--json", "--gpu", arch, library))
    strata: tuple[list[tuple[str, str, dict[str, bool]]], ...] = ([], [])
    for number, fatbin in enumerate(listing["files"][0]["fatbins"]):
        places = {image["target"]: n for n, image in enumerate(fatbin["images"])}
        if (
            arch in places
            and other in places
            and fatbin["images"][places[other]]["size"] < LARGEST_IMAGE
        ):
            flags = {
                k["name"]: k["stub"] for k in fatbin["images"][places[arch]].get("kernels", [])
            }
            if flags:
                names = (f"{number}.{places[arch]}", f"{number}.{places[other]}")
                strata[any(flags.values())].append((*names, flags))

    tally: Counter[tuple[bool, bool]] = Counter()
    chooser = random.Random(1)
    for stratum in strata:
        for here, there, flags in chooser.sample(stratum, min(int(count) // 2, len(stratum))):
            writes = [
                writes_by_kernel(tool, disassembler, library, image) for image in (here, there)
            ]
            for name, flagged in flags.items():
                tally[flagged, not writes[0][name] and writes[1].get(name, False)] += 1
    print(
        f"{tally.total()} kernels: {tally[True, True]} stubs found, {tally[False, True]} missed, {tally[True, False]} flagged wrongly"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
