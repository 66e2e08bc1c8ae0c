#!/usr/bin/env python3
"""Compares fatinspect with cuobjdump on real libraries, which the test suite cannot ship.

usage: compare.py FATINSPECT CUOBJDUMP CHECK[,CHECK...] FILE...

CHECK is images, resources, listings or extraction. Exits with 1 on any difference.
"""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Tools = tuple[str, str]
Sides = tuple[Counter[Any], Counter[Any]]

USAGE = re.compile(
    r" Function (\S+):\n  REG:(\d+) STACK:(\w+) SHARED:(\d+) LOCAL:(\d+) (.*)\n|arch = sm_(\d+)"
)


def output(*command: str, cwd: str | None = None) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True, cwd=cwd).stdout


def registered(tool: str, command: str, path: str) -> Iterator[dict[str, Any]]:
    for fatbin in json.loads(output(tool, command, "--json", path))["files"][0]["fatbins"]:
        if fatbin["role"] == "registered":
            yield from fatbin["images"]


def number(target: str) -> int:
    return int(re.sub(r"\D", "", target))


def images(tools: Tools, path: str) -> Sides:
    """cuobjdump leaves the f off a family target, so both sides do here."""
    ours = [(i["kind"], i["target"].split("_")[1]) for i in registered(tools[0], "list", path)]
    theirs = re.findall(r"sm_(\w+)\.(cubin|ptx)$", output(tools[1], "-lelf", "-lptx", path), re.M)
    return (
        Counter((n, kind, arch.rstrip("f")) for n, (kind, arch) in enumerate(ours)),
        Counter((n, kind, arch.rstrip("f")) for n, (arch, kind) in enumerate(theirs)),
    )


def resources(tools: Tools, path: str) -> Sides:
    keys = ("name", "registers", "stack", "shared", "local", "constant")
    ours = Counter(
        (number(image["target"]), *(kernel[key] for key in keys))
        for image in registered(tools[0], "kernels", path)
        if image["kind"] == "cubin"
        for kernel in image["kernels"]
    )
    theirs: Counter[Any] = Counter()
    arch = 0
    for name, regs, stack, shared, local, rest, new_arch in USAGE.findall(
        output(tools[1], "-res-usage", path)
    ):
        if new_arch:
            arch = int(new_arch)
        elif "CONSTANT[0]" in rest:  # device functions have no parameter bank
            constant = sum(map(int, re.findall(r"CONSTANT\[\d+\]:(\d+)", rest)))
            known_stack = int(stack) if stack.isdigit() else None
            theirs[arch, name, int(regs), known_stack, int(shared), int(local), constant] += 1
    return ours, theirs


def listings(tools: Tools, path: str) -> Sides:
    modes = ([], ["-lelf"], ["-lptx"], ["-all"], ["-all", "-lelf"], ["-arch", "sm_90", "-lelf"])

    def lines(*command: str) -> Counter[Any]:
        runs = (subprocess.run([*command, *m, path], capture_output=True) for m in modes)
        return Counter(
            (mode, run.returncode, n, line)
            for mode, run in enumerate(runs)
            for n, line in enumerate(run.stdout.split(b"\n"))
        )

    return lines(tools[0], "cuobjdump"), lines(tools[1])


def extraction(tools: Tools, path: str) -> Sides:
    def files(*command: str) -> Counter[Any]:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [*command, "-xelf", "all", "-xptx", "all", path], capture_output=True, cwd=folder
            )
            return Counter(
                (file.name, hashlib.sha256(file.read_bytes()).hexdigest())
                for file in Path(folder).iterdir()
            )

    return files(tools[0], "cuobjdump"), files(tools[1])


CHECKS: dict[str, Callable[[Tools, str], Sides]] = {
    check.__name__: check for check in (images, resources, listings, extraction)
}


def main() -> int:
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    tools = (str(Path(sys.argv[1]).absolute()), str(Path(sys.argv[2]).absolute()))
    failed = False
    for path in sys.argv[4:]:
        for name in sys.argv[3].split(","):
            label = f"{Path(path).name}, {name}:"
            try:
                ours, theirs = CHECKS[name](tools, str(Path(path).absolute()))
            except subprocess.CalledProcessError as refusal:
                print(label, Path(refusal.cmd[0]).name, "refuses it")
                failed |= refusal.cmd[0] == tools[0]
                continue
            print(label, ours.total(), "equal" if ours == theirs else f"against {theirs.total()}")
            for side, rest in (("ours", ours - theirs), ("theirs", theirs - ours)):
                for item in sorted(rest, key=str)[:3]:
                    print(f"  only {side}: {item}")
            failed |= ours != theirs
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
