"""What the tests of `precompile` share. They use a stand-in, and need no CUDA toolkit."""

import json
import shlex
import struct
import sys
from pathlib import Path

from harness import ToolTest, ptx

STAND_IN = Path(__file__).with_name("stand_in.py")
STORE = "st.global.u32 [0], 1;"


def source(target, word="", version=(8, 0), options=None):
    """An entry of PTX for a target such as 80 or "90a", with `word` in a comment."""
    arch, suffix = int(str(target).rstrip("af")), str(target).lstrip("0123456789")
    text = ptx(arch, version, body=f"// {word}\n{STORE}")
    header = bytearray(text[:64])
    payload = text[64:].replace(b"\n.address", suffix.encode() + b"\n.address", 1) + bytes(8)
    payload = payload[: len(payload) // 8 * 8]
    if options is not None:
        struct.pack_into("<I", header, 0x14, 64)
        header += (
            struct.pack("<II", 72, len(options)) + options.encode() + bytes(8 - len(options) % 8)
        )
    struct.pack_into("<IQ", header, 4, len(header), len(payload))
    struct.pack_into("<Q", header, 0x28, 0x11 | {"": 0, "a": 1 << 20, "f": 1 << 21}[suffix])
    return bytes(header) + payload


class PrecompileTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / ".temporary"
        self.temporary.mkdir()
        self.env.update(TMPDIR=str(self.temporary), HOME=str(self.folder / ".home"))
        self.ptxas = self.toolkit("12.9")

    def toolkit(self, release, folder=None, names=("ptxas", "nvlink")):
        """Installs stand-ins, and returns the path of the first."""
        folder = folder or f".cuda-{release}/bin"
        for name in names:
            command = [sys.executable, "-S", STAND_IN, name, release, self.folder / ".calls"]
            script = f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n'
            self.write(f"{folder}/{name}", script).chmod(0o755)
        return self.folder / folder / names[0]

    def calls(self):
        """Those since it was last asked."""
        log = self.folder / ".calls"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [json.loads(line) for line in lines]

    def precompile(self, path, *options, gpu="H100", status=0):
        """In place, unless the options say otherwise. Returns the whole report."""
        place = () if {"-o", "--dry-run"} & set(options) else ("--in-place",)
        named = ("--ptxas", self.ptxas) if self.ptxas else ()
        return self.json("precompile", path, "--gpu", gpu, *place, *named, *options, status=status)

    def images(self, path):
        files = self.json("list", "--deep", path)["files"]
        return [found["images"] for file in files for found in file["fatbins"]]

    def targets(self, path):
        return [" ".join(image["target"] for image in images) for images in self.images(path)]

    def answer(self, path, gpu, *options):
        return self.json("list", path, "--gpu", gpu, *options)["files"][0]["verdicts"][0]

    def read(self, name):
        return (self.folder / name).read_bytes()
