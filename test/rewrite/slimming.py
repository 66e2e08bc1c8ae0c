"""What the tests of `slim` share."""

import base64
import hashlib
import random
import shutil
import unittest

from harness import ToolTest, cubin, fatbin, ptx


def bulky(arch, size=20000, seed=0, kernels=("probe",)):
    """PTX that is large enough to be worth a cut."""
    noise = random.Random(seed).randbytes(size // 2).hex()
    return ptx(arch, (8, 0), kernels, body=f"// {noise}\nst.global.u32 [0], 1;")


def needs(*programs):
    return unittest.skipUnless(all(map(shutil.which, programs)), f"needs {' and '.join(programs)}")


def record_line(name, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}"


class SlimTest(ToolTest):
    CODE = fatbin(cubin(80), bulky(80), cubin(90))

    def slim(self, path, *options, gpu="H100", status=0):
        """Returns what became of the input."""
        gpus = ("--gpu", gpu) if gpu else ()
        return self.json("slim", path, *gpus, *options, status=status)["input"]

    def read(self, name):
        return (self.folder / name).read_bytes()

    def targets(self, path):
        """For each fatbin of each file."""
        return [
            " ".join(image["target"] for image in found["images"])
            for file in self.json("list", "--deep", path)["files"]
            for found in file["fatbins"]
        ]

    def snapshot(self, name="."):
        """All that lies below a folder: the bytes of files, and the targets of links."""
        top = self.folder / name
        return {
            str(path.relative_to(top)): path.readlink() if path.is_symlink() else path.read_bytes()
            for path in top.rglob("*")
            if path.is_symlink() or path.is_file()
        }
