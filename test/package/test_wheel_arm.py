"""Builds the wheel for aarch64, and runs it under qemu-user."""

import re

import old_system
from outside import run


class OldArm(old_system.OnOldSystem):
    arch = "aarch64"

    def test_it_suits_kernels_with_64_kib_pages_as_on_gh200(self):
        binaries = [*self.root.glob("venv/bin/fatinspect*"), *self.root.glob("venv/lib/**/*.so")]
        self.assertEqual(len(binaries), 4)
        headers = run("readelf", "--segments", "--wide", *binaries)
        self.assertEqual(set(re.findall(r"(?m)^ +LOAD .* (\S+)$", headers)), {"0x10000"})
