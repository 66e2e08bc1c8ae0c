"""Packages for the tests of inputs."""

import io
import os
import struct
import tarfile
import unittest
import zipfile

from harness import ToolTest, cubin, fatbin, ptx

PACKAGES = unittest.skipIf(os.environ["FATINSPECT_PACKAGES"] == "false", "no libarchive")


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as package:
        for name, data in members.items():
            package.writestr(name, data)
    return out.getvalue()


def tar_of(members):
    """A member is its bytes, or the type and the target of a link."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as package:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(data, tuple):
                info.type, info.linkname = data
                data = b""
            info.size = len(data)
            package.addfile(info, io.BytesIO(data))
    return out.getvalue()


def zstd_of(data):
    """A frame of raw blocks."""
    out = b"\x28\xb5\x2f\xfd\x00\x58"
    for at in range(0, len(data), 65536):
        block = data[at : at + 65536]
        out += struct.pack("<I", len(block) << 3 | (at + 65536 >= len(data)))[:3] + block
    return out


class InputTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.code = self.library("built.so", fatbin(cubin(80), ptx(80))).read_bytes()
        self.old = self.library("old.so", fatbin(cubin(75))).read_bytes()
        self.members = {"pkg/a.py": b"pass\n", "pkg/lib.so": self.code, "pkg/é.ptx": ptx(75)[64:]}

    def statuses(self, *args, **options):
        files = self.json("list", *args, **options)["files"]
        return [(file["path"], file["status"]) for file in files]
